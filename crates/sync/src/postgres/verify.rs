//! Verifying a table. The source's rows go into a temporary table, and PostgreSQL joins the two, so neither has to fit in
//! memory.

use std::pin::pin;

use futures_util::TryStreamExt;
use stipple_document::Doc;

use super::connect::quoted;
use super::rows::RowEncoder;
use super::schema::{self, list};
use super::{PUTS, REMOVALS, Table, copy};
use crate::convert::Type;
use crate::offset::Plan;
use crate::source::Source;
use crate::verify::{Report, compare_json, expect};
use crate::{Difference, Result};

impl Table {
    pub async fn verify(&mut self, source: &Source, plan: &Plan, report: Report<'_>) -> Result<u64> {
        let columns = schema::read(&self.client, &self.name, plan).await?;
        let postgis = schema::postgis(&self.client).await?.unwrap_or_default();
        self.stage(plan, "PRESERVE ROWS").await?;
        let (encoder, transaction) = (RowEncoder::new(plan, columns.clone()), self.client.transaction().await?);
        let (mut cursor, mut documents) = (source.read(plan, Doc::EMPTY).await?, 0);
        while let Some(reply) = cursor.next().await? {
            let (rows, count) = expect(&encoder, reply.documents(), report);
            documents += count;
            copy(&transaction, PUTS, &rows.puts.into()).await?;
            copy(&transaction, REMOVALS, &rows.removals.into()).await?;
        }
        transaction.batch_execute(&format!("ANALYZE {PUTS}, {REMOVALS}")).await?;

        let (names, key) = (schema::names(plan), schema::key_names(plan));
        let shared = format!(
            "SELECT {}::text, count(*) FROM {PUTS} s GROUP BY {} HAVING count(*) > 1",
            list(&key[..1], |column| format!("s.{column}"), ""),
            list(&key, |column| format!("s.{column}"), ", "),
        );
        for row in transaction.query(&shared, &[]).await? {
            let (id, count): (&str, i64) = (row.try_get(0)?, row.try_get(1)?);
            let cause = format!("{count} documents of the source have this key, and so share one row");
            report(Difference::Misfit { key: format!("_id {id}"), cause });
        }

        let (mut tests, mut texts) = (Vec::new(), [Vec::new(), Vec::new()]);
        for (name, column) in names.iter().map(|name| quoted(name)).zip(&columns) {
            // The operators of PostGIS may be off the search path, and have not always compared more than boxes.
            let (compared, shown) = match column.kind {
                Type::Geometry => ("::bytea", format!("{postgis}.ST_AsEWKT")),
                _ => ("", String::new()),
            };
            tests.push(format!("(s.{name}{compared} IS DISTINCT FROM t.{name}{compared})"));
            texts[0].push(format!("{shown}(s.{name})::text"));
            texts[1].push(format!("{shown}(t.{name})::text"));
        }
        let query = format!(
            "SELECT ARRAY[{}], ARRAY[{}], ARRAY[{}] FROM {PUTS} s FULL JOIN \
             (SELECT * FROM {} t WHERE NOT EXISTS (SELECT FROM {REMOVALS} s WHERE {is_same})) t ON {is_same} WHERE {}",
            tests.join(", "),
            texts[0].join(", "),
            texts[1].join(", "),
            self.name,
            tests.join(" OR "),
            is_same = list(&key, |column| format!("s.{column} = t.{column}"), " AND "),
        );
        let mut rows = pin!(transaction.query_raw(&query, [0; 0]).await?);
        while let Some(row) = rows.try_next().await? {
            let (differs, source, target): (Vec<bool>, Vec<Option<String>>, Vec<Option<String>>) =
                (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?);
            let key = format!("_id {}", source[0].as_ref().or(target[0].as_ref()).map_or("", String::as_str));
            match (&source[0], &target[0]) {
                (None, _) => report(Difference::Extra { key }),
                (_, None) => report(Difference::Missing { key }),
                _ => {
                    for place in (0..names.len()).filter(|place| differs[*place]) {
                        let (name, source, target) =
                            (names[place].clone(), source[place].clone(), target[place].clone());
                        match (columns[place].kind, &source, &target) {
                            (Type::Json, Some(source), Some(target)) => {
                                compare_json(&key, &name, [source, target].map(|text| text.as_bytes()), report);
                            }
                            _ => report(Difference::Field { key: key.clone(), name, source, target }),
                        }
                    }
                }
            }
        }
        Ok(documents)
    }
}
