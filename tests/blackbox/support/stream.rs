//! Server-sent events, read as they are on the wire: a stock parser drops a message with no data.

use reqwest::Response;
use serde_json::Value;

use super::{Call, in_time};

pub struct Stream {
    response: Response,
    unread: Vec<u8>,
    /// The cursor that the first message gave.
    pub start: String,
}

#[derive(Debug, Default, PartialEq)]
pub struct Message {
    pub id: String,
    pub event: String,
    pub data: Value,
}

impl Call {
    /// Returns once the stream has said where it starts, so that it misses nothing sent after.
    pub async fn stream(self) -> Stream {
        let mut stream = self.any_stream().await;
        let first = stream.next().await.expect("a first message");
        assert!(!first.id.is_empty() && first.data.is_null(), "{first:?} is not a position alone");
        Stream { start: first.id, ..stream }
    }

    pub(super) async fn any_stream(self) -> Stream {
        let response = self.send().await.unwrap();
        assert_eq!(response.status(), 200, "{}", response.text().await.unwrap());
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Stream { response, unread: Vec::new(), start: String::new() }
    }
}

impl Stream {
    /// None once the server has ended the stream in good order.
    pub async fn next(&mut self) -> Option<Message> {
        loop {
            let Some(end) = self.unread.windows(2).position(|pair| pair == b"\n\n") else {
                self.unread.extend(in_time("a message", self.response.chunk()).await.unwrap()?);
                continue;
            };
            let message = parse(&String::from_utf8(self.unread.drain(..end + 2).collect()).unwrap());
            // Comments keep the connection alive, and say nothing.
            if message != Message::default() {
                return Some(message);
            }
        }
    }

    pub async fn envelope(&mut self) -> Value {
        let message = self.next().await.expect("the stream goes on");
        assert_eq!(message.data["meta"]["cursor"], message.id, "{message:?}");
        message.data
    }
}

fn parse(block: &str) -> Message {
    let field = |name: &str| {
        let values = block.lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        values.map(str::trim_start).collect::<Vec<_>>().join("\n")
    };
    let data = match field("data").as_str() {
        "" => Value::Null,
        json => serde_json::from_str(json).unwrap(),
    };
    Message { id: field("id"), event: field("event"), data }
}
