//! The web console. It is a client of the API within the process, so it has no rule of access of its own.
//!
//! Pages are made here, with everything escaped. Scripts keep them fresh and send their forms.

mod assets;
mod context;
mod layout;
mod names;
mod pages;
mod sign_in;
mod widgets;

use std::sync::Arc;

use axum::http::{HeaderValue, header};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Router, middleware};
use wakeline_base::crypto::MasterKey;
use wakeline_core::engine::Engine;

use crate::http::LocalClient;

pub(crate) struct Console {
    pub(crate) api: LocalClient,
    pub(crate) engine: Engine,
    pub(crate) master_key: Arc<MasterKey>,
}

impl Console {
    pub(crate) fn router(self) -> Router {
        let console = Arc::new(self);
        pages::routes()
            .merge(assets::routes())
            .route_layer(middleware::from_fn_with_state(console.clone(), sign_in::require))
            .route(sign_in::PATH, get(sign_in::show_form).post(sign_in::submit_form))
            .route("/sign-out", post(sign_in::sign_out))
            .route_layer(middleware::map_response(add_security_headers))
            .with_state(console)
    }
}

async fn add_security_headers(mut response: Response) -> Response {
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, assets::POLICY.as_str()),
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
