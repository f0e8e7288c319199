use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::Resource;
use super::integrations::INTEGRATIONS;
use super::pages::Paging;
use crate::input;
use crate::output::say_json;
use crate::terminal::Terminal;

const ACTIONS: Resource = Resource {
    noun: "action",
    collection: "actions",
    columns: &["id", "created_at", "integration_id", "name", "principal_id", "status"],
    naming: None,
};

#[derive(Subcommand)]
pub enum Verb {
    /// Do something at a provider, and print the output; `plugin get PROVIDER` lists what can be done
    Call {
        integration: String,
        name: String,
        /// A JSON object, or @PATH for a file, or - for standard input
        #[arg(value_name = "JSON", default_value = "{}")]
        input: String,
        /// With the same key, a repeat gives the first result and does nothing more
        #[arg(long, value_name = "KEY")]
        idempotency_key: Option<String>,
        /// Act as this session's agent
        #[arg(long, visible_alias = "session", value_name = "SESSION")]
        session_id: Option<String>,
    },
    /// List the actions that were called
    List {
        /// Only this integration's
        #[arg(long, visible_alias = "integration", value_name = "INTEGRATION")]
        integration_id: Option<String>,
        /// Only this run's
        #[arg(long, visible_alias = "run", value_name = "RUN")]
        run_id: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show what came of an action
    Get { id: String },
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Call { integration, name, input, idempotency_key, session_id } => {
                let route =
                    ["integrations", &INTEGRATIONS.id(terminal, &integration).await?, "actions", &name];
                let mut request = terminal.client.post(&route).query(&[("session_id", session_id)]);
                if let Some(key) = idempotency_key {
                    request = request.once(&key);
                }
                let action = request.json_text(input::text(&input)?).send().await?;
                say_json(&if terminal.json { action } else { action.field("output") })
            }
            Self::List { integration_id, run_id, paging } => {
                ACTIONS
                    .list(terminal, &json!({ "integration_id": integration_id, "run_id": run_id }), paging)
                    .await
            }
            Self::Get { id } => ACTIONS.get(terminal, &id).await,
        }
    }
}
