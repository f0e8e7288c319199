//! A provider's API, on loopback.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::http::{HeaderMap, HeaderName, Method, StatusCode, Uri};
use axum::serve::Listener;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use super::eventually;

/// Answers 404 to what it has not been told of. Stopped on drop.
pub struct Mock {
    /// With no `/` at its end.
    pub url: String,
    state: Arc<Mutex<State>>,
    _server: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct State {
    /// By the start of a path. The last that fits is used.
    scripts: Vec<(String, Vec<Reply>)>,
    seen: Vec<Seen>,
}

#[derive(Clone, Default)]
pub struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    body: String,
    /// It is not sent until this is opened.
    gate: Option<Arc<Notify>>,
    echoes: bool,
}

/// A request that came.
#[derive(Clone, Debug)]
pub struct Seen {
    pub method: Method,
    /// With its query.
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl Mock {
    pub async fn start() -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        Self::serving(format!("http://{}", listener.local_addr().unwrap()), listener)
    }

    pub(super) fn serving(url: String, listener: impl Listener<Addr = SocketAddr>) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let router = Router::new().fallback(async move |method, uri: Uri, headers, body: Bytes| {
            let body: String = String::from_utf8_lossy(&body).into();
            let reply =
                shared.lock().take(Seen { method, path: uri.to_string(), headers, body: body.clone() });
            if let Some(gate) = &reply.gate {
                gate.notified().await;
            }
            (reply.status, reply.headers, if reply.echoes { body } else { reply.body })
        });
        let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { url, state, _server: AbortOnDropHandle::new(server) }
    }

    /// From now on, answers what starts with `path` with each reply in turn, and then keeps to the last.
    pub fn on(&self, path: &str, replies: impl IntoIterator<Item = Reply>) {
        self.state.lock().scripts.push((path.into(), replies.into_iter().collect()));
    }

    /// The requests so far whose path starts so.
    pub fn seen(&self, path: &str) -> Vec<Seen> {
        self.state.lock().seen.iter().filter(|seen| seen.path.starts_with(path)).cloned().collect()
    }

    /// The same, once there are at least so many.
    pub async fn until_seen(&self, path: &str, count: usize) -> Vec<Seen> {
        eventually("a request", async || Some(self.seen(path)).filter(|seen| seen.len() >= count)).await
    }
}

impl State {
    fn take(&mut self, request: Seen) -> Reply {
        let script = self.scripts.iter_mut().rfind(|(path, _)| request.path.starts_with(path));
        self.seen.push(request);
        match script {
            Some((_, replies)) if replies.len() > 1 => replies.remove(0),
            Some((_, replies)) => replies[0].clone(),
            None => Reply::json(404, Value::Null),
        }
    }
}

impl Reply {
    pub fn json(status: u16, body: Value) -> Self {
        let reply = Self { status: status.try_into().unwrap(), body: body.to_string(), ..Self::default() };
        reply.header("content-type", "application/json")
    }

    pub fn ok(body: Value) -> Self {
        Self::json(200, body)
    }

    /// With the request's own body.
    pub fn echo() -> Self {
        Self { echoes: true, ..Self::default() }
    }

    pub fn never() -> Self {
        Self::default().behind(&Arc::default())
    }

    /// Sent once for each `notify_one`.
    pub fn behind(self, gate: &Arc<Notify>) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(HeaderName::from_static(name), value.parse().unwrap());
        self
    }
}

impl Seen {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}
