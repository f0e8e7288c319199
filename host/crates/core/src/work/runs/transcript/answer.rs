//! What a model answered, and what its tools answered in turn.

use serde::{Deserialize, Serialize};
use wakeline_base::ids::{ActionId, WaitId};
use wakeline_base::json::Document;

/// One response from the model.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Answer {
    /// The text that the model wrote, which may be empty.
    pub text: String,
    /// The tools that the model asked to call, in its order.
    pub calls: Vec<ToolCall>,
    /// The answer as the endpoint sent it, for the run's later requests. A final answer needs none.
    #[serde(default)]
    pub raw: Option<RawAnswer>,
    /// Whether the model was cut off before it finished, in which case none of the answer is used.
    pub is_cut_short: bool,
}

/// An answer in its API's own form. Endpoints need it back whole, since it holds their signatures and
/// reasoning.
#[derive(Clone, Serialize, Deserialize)]
pub struct RawAnswer {
    /// Anthropic's content blocks, the output items of a response, or the one message of a chat completion.
    pub items: Vec<Document>,
    /// The identity digest of the model that wrote it. No other model can read it.
    pub model: u128,
    /// The digest of the prompt that it answers, if its API binds reasoning to that.
    pub prompt_digest: Option<u128>,
}

/// A model's request to call one tool, with the call's progress.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ToolCall {
    /// The model's id for the call, which the result must quote.
    pub id: String,
    /// The name of the tool that the model asked for.
    pub name: String,
    /// The arguments as the model wrote them, which may not be valid JSON.
    pub arguments: String,
    /// The wait that the call made, whose outcome will be its result.
    pub wait: Option<WaitId>,
    /// The action whose approval the wait is for. Its record will be the result instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_action: Option<ActionId>,
    /// What the tool answered, once it has.
    pub result: Option<ToolResult>,
}

/// What a tool answered, to be shown to the model.
#[derive(Clone, Serialize, Deserialize)]
pub struct ToolResult {
    /// The tool's output, or its error.
    pub content: Document,
    /// Whether the call failed.
    pub is_error: bool,
    /// Whether the content may hold text that others wrote.
    pub is_from_outside: bool,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_answer_that_0_1_0_stored_reads_with_its_calls_and_nothing_to_hand_back() {
        let result = json!({ "content": "{\"sent\":true}", "is_error": false, "is_from_outside": false });
        let stored = json!({
            "text": "On it.",
            "calls": [{ "id": "a", "name": "whoami", "arguments": "{}", "wait": null, "result": result }],
            "thoughts": ["{\"type\":\"thinking\",\"thinking\":\"\",\"signature\":\"stale\"}"],
            "is_cut_short": false,
        });

        let answer: Answer = wakeline_store::decode(&wakeline_store::encode(&stored)).unwrap();

        assert!(answer.raw.is_none() && answer.text == "On it.");
        assert_eq!(answer.calls[0].result.as_ref().unwrap().content.text(), r#"{"sent":true}"#);
    }
}
