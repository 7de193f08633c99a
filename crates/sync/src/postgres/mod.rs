//! A table as the target. Each batch is one transaction, which also moves the offset, so every change applies once.
//!
//! The offset is a row of `stipple_sync`, in the table's schema. An advisory lock keeps a second sync away, and a write
//! commits only if that row is as this sync left it.

mod bound;
mod connect;
mod infer;
mod rows;
mod schema;
mod verify;

use std::pin::pin;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use futures_util::SinkExt;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Transaction};
use xxhash_rust::xxh3::xxh3_64;

pub use connect::Address;
use connect::quoted;
use rows::{RowEncoder, Rows};
use schema::list;

use crate::changes::Overlap;
use crate::job::{Sink, Write};
use crate::offset::{Offset, Plan};
use crate::source::Source;
use crate::{Error, Result, fail};

const COPY_HEADER: &[u8] = b"PGCOPY\n\xFF\r\n\0\0\0\0\0\0\0\0\0";
const COPY_TRAILER: &[u8] = &[0xFF, 0xFF];
/// The server starts on a message only when it has all of it.
const COPY_MESSAGE_BYTES: usize = 256 << 10;
/// The temporary tables through which changes go.
const PUTS: &str = "pg_temp.stipple_puts";
const REMOVALS: &str = "pg_temp.stipple_removals";
/// A `regclass` follows a table through a rename or a dump, and does not pass to a new table of the same name.
const OFFSET_COLUMNS: &str = "target regclass PRIMARY KEY, source text NOT NULL, copying boolean NOT NULL, \
                              as_of timestamptz, batches bigint NOT NULL, state bytea NOT NULL";
/// The temporary tables have no statistics, and a poor plan would scan the whole target for each batch.
const PLANNER_SETTINGS: &str = "SET enable_hashjoin = off; SET enable_mergejoin = off; SET jit = off";

pub struct Table {
    client: Client,
    /// This and `offsets` are SQL.
    name: String,
    offsets: String,
    /// How many writes the stored offset has seen.
    batches: i64,
}

impl Table {
    pub async fn connect(address: &Address) -> Result<Table> {
        let client = address.connect().await?;
        let current: Option<String> = client.query_one("SELECT current_schema()::text", &[]).await?.get(0);
        let Some(schema) = address.schema.as_ref().or(current.as_ref()).map(|schema| quoted(schema)) else {
            fail!("PostgreSQL's search_path has no schema; give --table SCHEMA.NAME")
        };
        let (name, offsets) = (format!("{schema}.{}", quoted(&address.table)), format!("{schema}.\"stipple_sync\""));
        if name == offsets {
            fail!("the table stipple_sync is reserved for offsets");
        }
        Ok(Table { client, name, offsets, batches: 0 })
    }

    /// Connects as the table's only writer.
    pub async fn claim(address: &Address) -> Result<Table> {
        let table = Table::connect(address).await?;
        // The server may take a moment to notice that an earlier sync was killed.
        let lock = format!("SET LOCAL lock_timeout = '3s'; SELECT pg_advisory_lock({})", lock_number(&table.name));
        match table.client.batch_execute(&lock).await {
            Err(error) if error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE) => {
                // After a broken connection, the holder may be this sync's own earlier session.
                let may_pass = address.was_claimed.load(Relaxed);
                return Err(Error::new(may_pass, format!("another sync is writing {}", table.name)));
            }
            outcome => outcome?,
        }
        address.was_claimed.store(true, Relaxed);
        Ok(table)
    }

    /// Makes the temporary tables, with the types of the target's columns.
    async fn stage(&self, plan: &Plan, on_commit: &str) -> Result<()> {
        let (all, key) = (schema::names(plan), schema::key_names(plan));
        let statements =
            [(PUTS, list(&all, |it| it, ", ")), (REMOVALS, list(&key, |it| it, ", "))].map(|(to, names)| {
                format!(
                    "CREATE TEMP TABLE {to} ON COMMIT {on_commit} AS SELECT {names} FROM {} WITH NO DATA;",
                    self.name
                )
            });
        Ok(self.client.batch_execute(&statements.concat()).await?)
    }
}

impl Sink for Table {
    type Encoder = RowEncoder;

    async fn stored(&mut self) -> Result<Option<Vec<u8>>> {
        if !schema::exists(&self.client, &self.offsets).await? {
            return Ok(None);
        }
        let query = format!("SELECT state, batches FROM {} WHERE target = to_regclass($1)", self.offsets);
        let row = self.client.query_opt(&query, &[&self.name]).await?;
        self.batches = row.as_ref().map_or(Ok(0), |row| row.try_get(1))?;
        Ok(row.map(|row| row.try_get(0)).transpose()?)
    }

    async fn begin(&mut self, source: &Source, offset: &mut Offset) -> Result<()> {
        let columns = infer::columns(source, offset).await?;
        let Table { client, name, offsets, .. } = self;
        let transaction = client.transaction().await?;
        // Syncs to other tables may be making the table of offsets, or the extension, at the same moment.
        transaction.execute("SELECT pg_advisory_xact_lock($1)", &[&lock_number("stipple_sync")]).await?;
        if !schema::exists(&transaction, offsets).await? {
            transaction.batch_execute(&format!("CREATE TABLE {offsets} ({OFFSET_COLUMNS})")).await?;
        }
        let forget_dropped = format!("DELETE FROM {offsets} WHERE target::oid NOT IN (SELECT oid FROM pg_class)");
        transaction.batch_execute(&forget_dropped).await?;
        if transaction.execute(&format!("DELETE FROM {offsets} WHERE target = to_regclass($1)"), &[name]).await? > 0 {
            transaction.batch_execute(&format!("TRUNCATE {name}")).await?;
        } else if schema::exists(&transaction, name).await?
            && transaction.query_opt(&format!("SELECT 1 FROM {name} LIMIT 1"), &[]).await?.is_some()
        {
            fail!("{name} has rows that no sync wrote; empty it, or name another table with --table");
        }
        let Offset { plan, position } = offset;
        plan.id_type = Some(schema::make(&transaction, name, plan, columns).await?[0].kind);
        let insert = format!("INSERT INTO {offsets} VALUES ($1::text::regclass, $2, $3, NULL, 0, $4)");
        let state = Offset::encode(plan, position).into_bytes();
        transaction.execute(&insert, &[name, &plan.origin.namespace, &position.pending.is_some(), &state]).await?;
        transaction.commit().await?;
        self.batches = 0;
        Ok(())
    }

    async fn prepare(&mut self, Offset { plan, .. }: &Offset) -> Result<RowEncoder> {
        let columns = schema::read(&self.client, &self.name, plan).await?;
        self.stage(plan, "DELETE ROWS").await?;
        self.client.batch_execute(PLANNER_SETTINGS).await?;
        Ok(RowEncoder::new(plan, columns))
    }

    async fn write(&mut self, plan: &Plan, Write { rows, overlap, position, as_of }: Write<Rows>) -> Result<()> {
        let Table { client, name, offsets, batches } = self;
        let (puts, removals) = (Bytes::from(rows.puts), Bytes::from(rows.removals));
        let (all, key) = (schema::names(plan), schema::key_names(plan));
        let mut transaction = client.transaction().await?;
        if !removals.is_empty() {
            copy(&transaction, REMOVALS, &removals).await?;
            let is_same = list(&key, |column| format!("t.{column} = r.{column}"), " AND ");
            transaction.batch_execute(&format!("DELETE FROM {name} t USING {REMOVALS} r WHERE {is_same}")).await?;
        }
        let names = list(&all, |column| column, ", ");
        let columns = format!("{name} ({names})");
        let is_copied = match overlap {
            _ if puts.is_empty() => true,
            Overlap::Never => copy(&transaction, &columns, &puts).await.map(|()| true)?,
            // Only many rows repay the savepoint.
            Overlap::Seldom if puts.len() > COPY_MESSAGE_BYTES => {
                let attempt = transaction.transaction().await?;
                match copy(&attempt, &columns, &puts).await {
                    Err(error) if error.code() == Some(&SqlState::UNIQUE_VIOLATION) => {
                        attempt.rollback().await.map(|()| false)?
                    }
                    Err(error) => return Err(error.into()),
                    Ok(()) => attempt.commit().await.map(|()| true)?,
                }
            }
            Overlap::Seldom | Overlap::Likely => false,
        };
        if !is_copied {
            copy(&transaction, PUTS, &puts).await?;
            let others: Vec<_> = all.iter().filter(|column| !key.contains(&column.as_str())).collect();
            let action = match list(&others, |column| format!("{column} = excluded.{column}"), ", ") {
                none if none.is_empty() => "NOTHING".to_owned(),
                assignments => format!("UPDATE SET {assignments}"),
            };
            let key = list(&key, |column| column, ", ");
            let merge =
                format!("INSERT INTO {name} AS t ({names}) SELECT * FROM {PUTS} ON CONFLICT ({key}) DO {action}");
            transaction.batch_execute(&merge).await?;
        }
        let update = format!(
            "UPDATE {offsets} SET state = $1, copying = $2, as_of = coalesce($3, as_of), batches = batches + 1 \
             WHERE target = to_regclass($4) AND batches = $5"
        );
        let (state, as_of) = (Offset::encode(plan, &position).into_bytes(), as_of.map(|time| time.to_system_time()));
        if transaction.execute(&update, &[&state, &position.pending.is_some(), &as_of, name, batches]).await? != 1 {
            fail!("{name} or its row in {offsets} was dropped, or another sync is writing it");
        }
        transaction.commit().await?;
        *batches += 1;
        Ok(())
    }
}

fn lock_number(name: &str) -> i64 {
    (xxh3_64(name.as_bytes()) >> 1).cast_signed()
}

async fn copy(transaction: &Transaction<'_>, into: &str, rows: &Bytes) -> Result<(), tokio_postgres::Error> {
    let mut sink = pin!(transaction.copy_in(&format!("COPY {into} FROM STDIN (FORMAT binary)")).await?);
    sink.feed(Bytes::from_static(COPY_HEADER)).await?;
    for piece in rows.chunks(COPY_MESSAGE_BYTES) {
        sink.feed(rows.slice_ref(piece)).await?;
    }
    sink.feed(Bytes::from_static(COPY_TRAILER)).await?;
    sink.finish().await.map(drop)
}
