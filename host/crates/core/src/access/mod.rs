//! Who is calling, and what they may see and do.

pub mod accounts;
pub mod agents;
mod audience;
mod bootstrap;
mod caller;
mod credential;
mod directory;
pub mod grants;
mod handover;
pub mod keys;
pub mod runtime;
pub mod sign_ins;
mod viewer;

use wakeline_base::error::Result;
use wakeline_base::ids::{AgentId, PrincipalId};

pub use self::audience::{Audience, AudienceSpec};
pub use self::bootstrap::{InstallAdminKey, InstallFirstAdminKey, PinMasterKey, is_set_up};
pub use self::caller::Caller;
pub use self::credential::{Credential, Running};
pub(crate) use self::directory::DirectoryRecord;
pub use self::directory::{Directory, Records};
pub(crate) use self::handover::hand_over_integration;
pub use self::viewer::{Envelope, Receipt, Viewer};
use crate::consumers::{routines, waits};
use crate::engine::Context;
use crate::work::runs;

/// After a change to what one agent, or anyone, may use: stops all that rested on what was lost.
pub(crate) fn reconsider(cx: &mut Context, agent: Option<AgentId>) -> Result<()> {
    routines::pause_unauthorized(cx, agent)?;
    runs::skip_unauthorized(cx, agent)?;
    waits::cancel_unauthorized(cx, agent.map(PrincipalId::Agent))
}
