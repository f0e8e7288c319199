//! The schema in PostgreSQL, as numbered migrations. A migration that has been released never changes.

use wakeline_base::error::{Error, Result};

use super::connection::Connection;

const MIGRATIONS: [&str; 2] = ["
    CREATE TABLE wakeline.migrations (version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now());
    -- Payloads are compressed already, and are kept in their rows where they fit.
    CREATE TABLE wakeline.rows (key bytea PRIMARY KEY, value bytea NOT NULL)
        WITH (toast_tuple_target = 8160, autovacuum_vacuum_scale_factor = 0.02);
    ALTER TABLE wakeline.rows ALTER value SET STORAGE EXTERNAL", r"
    ALTER TABLE wakeline.rows ADD checksum bigint;
    -- This is the row of `checksums::UNCHECKED`, with nil for its value.
    INSERT INTO wakeline.rows SELECT '_unchecked'::bytea || '\x00'::bytea, '\xc0'::bytea
        WHERE EXISTS (SELECT FROM wakeline.rows)"];

/// Applies the pending migrations under the write lock, so nodes that start together do so one at a time.
pub(super) fn migrate(connection: &Connection) -> Result<()> {
    let ask = |query| connection.run(connection.client.query_one(query, &[]));
    connection.execute(super::TAKE_WRITE_LOCK)?;

    // Even with `IF NOT EXISTS`, `CREATE SCHEMA` needs a privilege that the schema's owner may lack.
    if ask("SELECT count(*) = 0 FROM pg_namespace WHERE nspname = 'wakeline'")?.get(0) {
        connection.execute("CREATE SCHEMA wakeline")?;
    }
    let is_new =
        "SELECT count(*) = 0 FROM pg_tables WHERE schemaname = 'wakeline' AND tablename = 'migrations'";
    let applied: i64 =
        if ask(is_new)?.get(0) { 0 } else { ask("SELECT count(*) FROM wakeline.migrations")?.get(0) };

    let Some(pending) = MIGRATIONS.get(applied as usize..) else {
        let known = MIGRATIONS.len();
        let message =
            format!("its schema has version {applied}, and this Wakeline knows {known}; use a newer release");
        return Err(Error::conflict("unknown_format", message));
    };
    for (version, migration) in (applied + 1..).zip(pending) {
        connection.execute(&format!("{migration}; INSERT INTO wakeline.migrations VALUES ({version})"))?;
    }
    connection.execute("COMMIT")
}
