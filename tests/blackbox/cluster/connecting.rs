//! What a node needs in order to start.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_node_needs_the_clusters_master_key() {
    let postgres = Postgres::start();
    let node = || node_at(postgres.url());
    assert!(
        node()
            .without("WAKELINE_MASTER_KEY")
            .refusal_to_start()
            .await
            .contains("the same WAKELINE_MASTER_KEY")
    );
    let first = node().start().await;

    let refusal = node().with("WAKELINE_MASTER_KEY", &"ab".repeat(32)).refusal_to_start().await;

    assert!(refusal.contains("not the master key"), "{refusal}");
    first.assert_serving().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn reads_share_the_connections_that_the_database_can_spare() {
    let postgres = Postgres::start();
    sql(
        &postgres.url(),
        "CREATE ROLE app LOGIN CONNECTION LIMIT 5; CREATE SCHEMA wakeline AUTHORIZATION app",
    );
    let node = node_at(postgres.url().replace("postgres@", "app@")).start().await;

    let reads = (0..24).map(|_| node.admin.get("/v1/events").into_future());

    futures_util::future::join_all(reads).await.iter().for_each(|answer| _ = answer.ok());
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_newer_schema_is_refused() {
    let postgres = Postgres::start();
    node_at(postgres.url()).start().await;
    sql(&postgres.url(), "INSERT INTO wakeline.migrations SELECT max(version) + 1 FROM wakeline.migrations");

    assert!(node_at(postgres.url()).refusal_to_start().await.contains("use a newer release"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_node_stops_writing_once_a_newer_one_has_changed_the_format() {
    let postgres = Postgres::start();
    let node = node_at(postgres.url()).start().await;

    sql(
        &postgres.url(),
        r"UPDATE wakeline.rows SET value = '\x7f', checksum = NULL WHERE position('format' in key) = 1",
    );

    node.admin.post("/v1/signals/go", json!({})).await.refused(503).code("unknown_format");
    assert_eq!(node.admin.get("/readyz").await.status, 503);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_role_that_owns_only_the_schema_is_enough_and_its_password_is_never_shown() {
    let postgres = Postgres::start();
    sql(&postgres.url(), "CREATE ROLE app LOGIN; CREATE SCHEMA wakeline AUTHORIZATION app");
    let url = |database| format!("postgres://app:hunter2@127.0.0.1:{}/{database}", postgres.port);
    let node_in = |database| Setup::on(Store::embedded()).with("WAKELINE_DATABASE_URL", &url(database));

    let (node, refusal) = (node_in("postgres").start().await, node_in("absent").refusal_to_start().await);

    node.assert_serving().await;
    assert!(refusal.contains(r#""absent" does not exist"#), "{refusal}");
    assert!(!refusal.contains("hunter2") && !node.log().contains("hunter2"));
}

#[tokio::test]
async fn a_password_is_refused_as_an_argument_since_any_process_can_read_that() {
    let refusal = node_at("postgres://app:hunter2@%2Fno%2Fsuch%2Ffolder/app".into()).refusal_to_start().await;

    assert!(refusal.contains("WAKELINE_DATABASE_URL") && !refusal.contains("hunter2"), "{refusal}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn tls_is_used_where_it_is_offered_and_verified_where_that_is_asked() {
    let (postgres, [ours, another]) = (Postgres::start(), [Authority::new(), Authority::new()]);
    let node = |query: &str| node_at(format!("{}?{query}", postgres.url().replace("127.0.0.1", "localhost")));
    assert!(node("sslmode=require").refusal_to_start().await.contains("TLS"));
    let file = |name| postgres.data_folder().join(name);
    fs::write(file("another.crt"), another.0.cert.pem()).unwrap();
    fs::write(file("server.crt"), ours.0.cert.pem()).unwrap();
    fs::write(file("server.key"), ours.0.signing_key.serialize_pem()).unwrap();
    fs::set_permissions(file("server.key"), fs::Permissions::from_mode(0o600)).unwrap();
    fs::write(file("pg_hba.conf"), "hostssl all all 127.0.0.1/32 trust").unwrap();
    postgres.stop("fast");
    postgres.start_again(&["ssl=on"]);
    let trusting = |name| node(&format!("sslmode=verify-full&sslrootcert={}", file(name).display()));

    node("").start().await.assert_serving().await;
    trusting("server.crt").start().await.assert_serving().await;
    assert!(trusting("another.crt").refusal_to_start().await.contains("certificate"));
}
