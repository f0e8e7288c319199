//! The style sheet and the script, and the policy that lets a browser load nothing else.

use std::sync::LazyLock;

use aws_lc_rs::digest::{SHA256, digest};
use axum::Router;
use axum::http::header;
use axum::routing::get;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use xxhash_rust::xxh3::xxh3_64;

pub struct Asset {
    /// It changes with the content, so a browser may keep that for good.
    pub path: String,
    pub content: &'static str,
    media_type: &'static str,
}

pub static STYLE: LazyLock<Asset> = LazyLock::new(|| {
    let content = concat!(
        include_str!("assets/base.css"),
        include_str!("assets/frame.css"),
        include_str!("assets/widgets.css"),
        include_str!("assets/forms.css"),
    );
    Asset::new("css", "text/css; charset=utf-8", content)
});

pub static SCRIPT: LazyLock<Asset> =
    LazyLock::new(|| Asset::new("js", "text/javascript; charset=utf-8", include_str!("assets/console.js")));

/// The hash is for the sign-in page, which has the style within it so that no asset need be public.
pub static POLICY: LazyLock<String> = LazyLock::new(|| {
    let style = BASE64_STANDARD.encode(digest(&SHA256, STYLE.content.as_bytes()));
    format!(
        "default-src 'none'; script-src 'self'; style-src 'self' 'sha256-{style}'; img-src data:; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    )
});

impl Asset {
    fn new(extension: &str, media_type: &'static str, content: &'static str) -> Self {
        Self {
            path: format!("/assets/{:016x}.{extension}", xxh3_64(content.as_bytes())),
            content,
            media_type,
        }
    }
}

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    [&*STYLE, &*SCRIPT].into_iter().fold(Router::new(), |router, Asset { path, content, media_type }| {
        let headers = [
            (header::CONTENT_TYPE, *media_type),
            (header::CACHE_CONTROL, "private, max-age=31536000, immutable"),
        ];
        router.route(path, get((headers, *content)))
    })
}
