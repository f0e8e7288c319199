//! Lists what a salvage removes along with the records that it lost.

use wakeline_base::error::Result;

use crate::events::log;
use crate::intake::integrations;
use crate::salvage::Orphans;
use crate::work::runs;

/// Returns the names of the events that it removed.
pub(crate) fn drop_orphans(orphans: &Orphans) -> Result<Vec<String>> {
    let events = log::drop_incomplete(orphans)?;
    integrations::drop_keys_of_lost_events(orphans)?;
    runs::unlist_lost(orphans)?;
    Ok(events)
}
