//! The API, called from within the process. Whoever comes this way meets every check that a client does.

use axum::Router;
use axum::extract::Request;
use axum::response::Response;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;

pub struct Inside(pub(super) Router);

impl Inside {
    pub async fn send(&self, request: Request) -> Response {
        let Ok(response) = TowerToHyperService::new(self.0.clone()).call(request).await;
        response
    }
}
