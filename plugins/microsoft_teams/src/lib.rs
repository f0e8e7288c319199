//! Microsoft Teams: a bot's activities, outgoing webhooks, and messages sent as the bot.

mod activity;
mod answer;
mod audience;
mod buttons;
mod connector;
mod credentials;
mod kind;
mod manifest;
mod receive;
mod roster;
mod send;
mod sender;
mod targeted;

use wakeline_sdk::{
    ActionError, Adapter, Integration, Manifest, Message, Rejection, Request, Translation, Value,
};

struct Teams;

wakeline_sdk::export!(Teams);

impl Adapter for Teams {
    fn describe() -> Manifest {
        manifest::describe()
    }

    fn translate(integration: &Integration, request: &Request) -> Result<Translation, Rejection> {
        receive::translate(integration, request)
    }

    fn act(integration: &Integration, name: &str, input: Value) -> Result<Value, ActionError> {
        match name {
            "send_message" => send::send_message(integration, input),
            _ => Err(ActionError::InvalidInput(format!("there is no action `{name}`"))),
        }
    }

    fn reply(integration: &Integration, message: &Message) -> Result<Value, ActionError> {
        send::reply(integration, message)
    }
}
