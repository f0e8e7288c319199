//! The headers of a GitHub webhook.

use aws_lc_rs::hmac;

pub const DELIVERY_HEADER: &str = "X-GitHub-Delivery";
pub const SIGNATURE_HEADER: &str = "X-Hub-Signature-256";

/// All but the delivery id, which is new for each request.
pub fn signed_headers(secret: &str, event: &str, body: &[u8]) -> Vec<(&'static str, String)> {
    let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), body);
    vec![
        ("Content-Type", "application/json".into()),
        ("X-GitHub-Event", event.into()),
        (SIGNATURE_HEADER, format!("sha256={}", hex::encode(signature))),
    ]
}
