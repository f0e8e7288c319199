//! How long an adapter takes from the start of its upload to having answered a webhook.

use std::time::Instant;

use anyhow::Result;

use crate::{
    figures::{Figures, Metric, quantile},
    http,
    payload::Payload,
    subjects::wakeline::Wakeline,
};

const COMPONENT: &[u8] = include_bytes!("../../../../host/crates/sandbox/adapters/github.wasm");
const UPLOADS: u8 = 10;

pub async fn measure(wakeline: &Wakeline, payload: &Payload) -> Result<Figures> {
    let mut times_ms = Vec::new();
    for upload in 0..UPLOADS {
        // A custom section of three bytes, named `n`, makes it one that no cache has seen.
        let component = [COMPONENT, &[0, 3, 1, b'n', upload]].concat();
        let started = Instant::now();
        http::bytes(wakeline.upload(component)).await?;
        http::bytes(wakeline.webhook(payload.bytes.clone())).await?;
        times_ms.push(started.elapsed().as_secs_f64() * 1e3);
    }
    Ok(Figures::from([
        (Metric::P50Ms, quantile(&mut times_ms, 0.5)),
        (Metric::SlowestMs, quantile(&mut times_ms, 1.0)),
    ]))
}
