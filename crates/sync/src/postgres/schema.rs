//! Making a table, and reading what it is like. The table decides its columns' types, so that its owner can alter them.

use tokio_postgres::{GenericClient, Transaction};

use super::bound::Bound;
use super::connect::{check_name, quoted};
use super::rows::Column;
use crate::convert::Type;
use crate::fields::{ID, REST, SHARD_KEY};
use crate::geometry::Shape;
use crate::offset::Plan;
use crate::{Error, Result, fail};

const COLUMNS: &str = "SELECT attname::text, typname::text, format_type(atttypid, atttypmod) \
    FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid \
    WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped";
const PRIMARY_KEY: &str = "SELECT attname::text \
    FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey) \
    WHERE indrelid = $1::text::regclass AND indisprimary ORDER BY attname COLLATE \"C\"";
const POSTGIS: &str = "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'postgis'";

pub fn key_names(plan: &Plan) -> Vec<&'static str> {
    if plan.identity().needs_shard_key() { vec![ID, SHARD_KEY] } else { vec![ID] }
}

/// The columns that follow those of the plan's fields.
fn own_columns(plan: &Plan) -> impl Iterator<Item = (String, Column)> {
    let own = [(plan.identity().needs_shard_key(), SHARD_KEY, Type::Bigint), (plan.fields.has_rest, REST, Type::Json)];
    own.into_iter().filter(|(has, ..)| *has).map(|(_, name, kind)| (name.to_owned(), Column::of(kind)))
}

/// In the order of a row.
pub fn names(plan: &Plan) -> Vec<String> {
    plan.columns().into_iter().map(|field| field.name).chain(own_columns(plan).map(|(name, _)| name)).collect()
}

pub fn list(names: &[impl AsRef<str>], each: impl Fn(String) -> String, between: &str) -> String {
    names.iter().map(|name| each(quoted(name.as_ref()))).collect::<Vec<_>>().join(between)
}

pub async fn exists(client: &impl GenericClient, table: &str) -> Result<bool> {
    Ok(client.query_one("SELECT to_regclass($1) IS NOT NULL", &[&table]).await?.get(0))
}

/// The schema of PostGIS, as SQL.
pub async fn postgis(client: &impl GenericClient) -> Result<Option<String>> {
    Ok(client.query_opt(POSTGIS, &[]).await?.map(|row| row.get(0)))
}

async fn geometry_type(transaction: &Transaction<'_>, column: &str) -> Result<String> {
    if postgis(transaction).await?.is_none() {
        match transaction.batch_execute("CREATE EXTENSION postgis").await.map_err(Error::from) {
            Err(Error::Lasting(cause)) => fail!(
                "the column {column} needs PostGIS, which sync cannot add ({cause}); \
                 run CREATE EXTENSION postgis, or give --fields '{column}:json,*'"
            ),
            outcome => outcome?,
        }
    }
    Ok(format!("{}.geometry", postgis(transaction).await?.unwrap_or_default()))
}

/// Makes the table, or adds to an empty one the columns that it lacks. It gives what [`read`] does.
pub async fn make(
    transaction: &Transaction<'_>,
    table: &str,
    plan: &Plan,
    columns: Vec<Column>,
) -> Result<Vec<Column>> {
    let is_new = !exists(transaction, table).await?;
    let present = if is_new { Vec::new() } else { transaction.query(COLUMNS, &[&table]).await? };
    let fields = plan.columns();
    let mut definitions = Vec::new();
    for (name, column) in fields.iter().map(|field| field.name.clone()).zip(columns).chain(own_columns(plan)) {
        check_name(&name)?;
        if let Some(row) = present.iter().find(|row| row.get::<_, &str>(0) == name) {
            let wanted = fields.iter().find(|field| field.name == name).and_then(|field| field.wanted);
            let (kind, has) = (Type::of_sql_name(row.get(1)), row.get::<_, &str>(2));
            if let Some(wanted) = wanted.filter(|wanted| kind.map(Type::sql_name) != Some(wanted.sql_name())) {
                fail!("the column {name} of {table} is {has}, not {}; alter it, or drop the table", wanted.name());
            }
            continue;
        }
        let sql = match column.kind {
            Type::Point | Type::Geometry => column.sql(&geometry_type(transaction, &name).await?),
            // Comparing bytes is much quicker than comparing in a language.
            Type::Text if name == ID => "text COLLATE \"C\"".to_owned(),
            _ => column.sql(""),
        };
        definitions.push(format!("{} {sql}", quoted(&name)));
    }
    let statements = if is_new {
        let key = list(&key_names(plan), |name| name, ", ");
        format!("CREATE TABLE {table} ({}, PRIMARY KEY ({key}))", definitions.join(", "))
    } else {
        definitions.iter().map(|definition| format!("ALTER TABLE {table} ADD COLUMN {definition};")).collect()
    };
    transaction.batch_execute(&statements).await?;
    read(transaction, table, plan).await
}

/// The columns that [`names`] lists. It fails unless sync can write them.
pub async fn read(client: &impl GenericClient, table: &str, plan: &Plan) -> Result<Vec<Column>> {
    let key: Vec<String> = client.query(PRIMARY_KEY, &[&table]).await?.iter().map(|row| row.get(0)).collect();
    if key != key_names(plan) {
        fail!("the primary key of {table} must be ({}); alter it, or drop the table", key_names(plan).join(", "));
    }
    let (present, mut columns) = (client.query(COLUMNS, &[&table]).await?, Vec::new());
    for name in names(plan) {
        let Some(row) = present.iter().find(|row| row.get::<_, &str>(0) == name) else {
            fail!("{table} has lost its column {name}; {}", crate::error::START_OVER)
        };
        let has: &str = row.get(2);
        let Some(column) = parse(row.get(1), has).filter(|column| can_be(&name, column.kind)) else {
            fail!("sync cannot write the type {has} to the column {name} of {table}")
        };
        columns.push(column);
    }
    if let Some(was) = plan.id_type.filter(|was| !keeps_ids(*was, columns[0].kind)) {
        fail!(
            "the column {ID} of {table} was {} when it was filled, so changes may no longer find their rows; {}",
            was.sql_name(),
            crate::error::START_OVER
        );
    }
    Ok(columns)
}

/// Whether PostgreSQL converts an `_id` to just what sync would write for it.
fn keeps_ids(was: Type, is: Type) -> bool {
    let is_whole = |kind| matches!(kind, Type::Smallint | Type::Integer | Type::Bigint);
    was == is || (is_whole(was) && (is_whole(is) || matches!(is, Type::Numeric | Type::Json)))
}

fn parse(type_name: &str, spelled: &str) -> Option<Column> {
    let kind = Type::of_sql_name(type_name)?;
    // A schema's name may have parentheses, and ends with a quote.
    let unqualified = spelled.rsplit('"').next()?;
    Some(match unqualified.split(['(', ')']).nth(1) {
        None => Column::of(kind),
        Some(modifiers) if kind == Type::Geometry => {
            Column { shape: Some(Shape::parse(modifiers)?), ..Column::of(kind) }
        }
        Some(modifiers) => Column { bound: Some(Bound::parse(kind, modifiers)?), ..Column::of(kind) },
    })
}

fn can_be(name: &str, kind: Type) -> bool {
    match name {
        // These could give two ids one form.
        ID => !matches!(kind, Type::Real | Type::Point | Type::Geometry),
        SHARD_KEY => kind == Type::Bigint,
        REST => kind == Type::Json,
        _ => true,
    }
}
