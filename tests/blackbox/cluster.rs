//! Several nodes on a PostgreSQL of the test's own. `tests/postgres/run` runs these.

mod connecting;
mod faults;
mod sharing;
mod sources;
mod tls;
mod upgrade;

use crate::support::*;

struct Cluster {
    nodes: [Server; 3],
    postgres: Postgres,
}

fn node_at(url: String) -> Setup {
    Setup::on(Store::at(url)).allowing_private_targets()
}

impl Cluster {
    async fn start() -> Self {
        let postgres = Postgres::start();
        Self::with_first_at(postgres.port, postgres).await
    }

    /// All at once, on an empty database.
    async fn with_first_at(port: u16, postgres: Postgres) -> Self {
        let start = |port| node_at(Postgres::url_at(port)).start();
        let nodes = tokio::join!(start(port), start(postgres.port), start(postgres.port)).into();
        Self { nodes, postgres }
    }

    fn admins(&self) -> [Client; 3] {
        self.nodes.each_ref().map(|node| node.admin.clone())
    }
}

async fn until_readiness_is(status: u16, node: &Client) {
    eventually("readiness to change", async || (node.get("/readyz").await.status == status).then_some(()))
        .await;
}
