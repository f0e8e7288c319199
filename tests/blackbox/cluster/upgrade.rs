//! The upgrade of a database that a release has left.

use std::time::Duration;

use crate::releases::{assert_whole, keeping_everything};
use crate::support::*;

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_database_of_format_1_gets_checksums_through_kills_and_then_shows_damage() {
    let (postgres, folder) = (Postgres::start(), repository().join("tests/releases/0.1.0"));
    let (url, setup) = (postgres.url(), keeping_everything(Store::at(postgres.url())));
    // A restore writes the rows as they were, so this leaves the database that the release had.
    setup.restore(&folder.join("backup")).await.output();
    let of_table = |table: &str| format!(r"position('{table}'::bytea || '\x00'::bytea IN key) = 1");
    sql(&url, "ALTER TABLE wakeline.rows DROP checksum; DELETE FROM wakeline.migrations WHERE version > 1");
    sql(&url, &format!(r"UPDATE wakeline.rows SET value = '\x01' WHERE {}", of_table("format")));
    sql(&url, &format!("DELETE FROM wakeline.rows WHERE {}", of_table("migration")));

    for millis in (0..400).step_by(40) {
        _ = tokio::time::timeout(Duration::from_millis(millis), setup.try_to_start()).await;
    }
    assert_whole(setup.start().await, &folder).await;
    assert_eq!(sql(&url, "SELECT count(*) FROM wakeline.rows WHERE checksum IS NULL"), "0");

    let server = keeping_everything(Store::at(url.clone())).start().await;
    sql(
        &url,
        &format!(
            "UPDATE wakeline.rows SET value = set_bit(value, 99, 1 - get_bit(value, 99)) WHERE {}",
            of_table("table_rows")
        ),
    );
    let table = server.admin.list("/v1/tables").await.remove(0);
    server.admin.get(format!("/v1/tables/{}/rows", table.id())).await.refused(500).code("store_damaged");
    server.run(&["backup", "all.backup"]).await.assert_failed(1, "table_rows/");
}
