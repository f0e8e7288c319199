//! Tests which sessions are erased with their agent.

use wakeline_base::ids::IntegrationId;

use super::*;
use crate::access::agents::DeleteAgent;
use crate::engine::Command;
use crate::testing::{MINUTE, Team};

#[derive(Clone)]
struct EnterChat(AgentId, u128, Room);

impl Command for EnterChat {
    type Output = Session;

    fn apply(self, cx: &mut Context) -> Result<Session> {
        Session::continued(cx, self.0, self.1, Place::Chat(self.2))
    }
}

#[tokio::test]
async fn deleting_an_agent_erases_its_private_chats_and_leaves_its_public_ones() {
    let team = Team::new().await;
    let mut sessions = Vec::new();
    for chat in 0..40 {
        let room = Room {
            integration: IntegrationId::MIN,
            conversation_id: chat.to_string(),
            is_public: chat % 4 == 0,
            outsiders_from: None,
        };
        sessions.push(team.engine.submit(EnterChat(team.agent, chat, room)).await.unwrap());
    }

    team.ask(DeleteAgent(team.agent)).await.unwrap();
    team.pass(MINUTE).await;
    team.pass(MINUTE).await;

    for session in sessions {
        assert_eq!(get(&*team.rows(), session.id).unwrap().is_none(), session.is_secret());
    }
}
