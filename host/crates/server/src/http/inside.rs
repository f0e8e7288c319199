//! The API, called from within the process. Whoever comes this way meets every check that a client does.

use axum::Router;
use axum::extract::Request;
use axum::response::Response;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;

pub(crate) struct Inside(pub(super) Router);

/// Marks a request that is part of another, or of a model's run, and so is neither counted nor throttled.
#[derive(Clone)]
pub(super) struct FromInside;

impl Inside {
    pub(crate) async fn send(&self, mut request: Request) -> Response {
        request.extensions_mut().insert(FromInside);
        let Ok(response) = TowerToHyperService::new(self.0.clone()).call(request).await;
        response
    }
}
