//! Replays a stored request through the adapter that serves its integration now.

use wakeline_base::error::Result;
use wakeline_core::events::log;
use wakeline_core::intake::integrations::deliveries::{Delivery, KeptBody};
use wakeline_core::intake::integrations::replay::Rerun;

use crate::{Adapters, Inbound};

impl Adapters {
    /// Translates a delivery's request again, and returns the outcome without recording it.
    pub async fn rerun(&self, mut delivery: Delivery) -> Result<Rerun> {
        let Some(kept) = delivery.request.take() else { return Rerun::without_request(&delivery) };
        let (body, event) = (kept.body.clone(), delivery.event_ids.first().copied());
        let body = self.engine.read(move |at| match body {
            KeptBody::Bytes(bytes) => bytes.unpack(),
            KeptBody::Payload => {
                let event = event.map(|id| log::get(&*at.rows, id)).transpose()?.flatten();
                event.ok_or_else(Rerun::not_kept)?.read_payload(&*at.rows)
            }
        });
        let inbound =
            Inbound::from_kept(kept, body.await?.into(), delivery.received_at, &self.runner.master_key)?;
        let translated = self.translate(delivery.integration, inbound).await?;
        Ok(Rerun::new(&delivery, translated.finding, translated.request.proofs))
    }
}
