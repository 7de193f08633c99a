//! Values that come from neither the document nor the request: `$meta`, `$rand` and `$currentDate`.

use stipple_document::{Code, Doc, Error, Path, Result, Value, ValueBuf, bail};

use super::{Call, Computed, Expr, Prepared, Random, Scope};

/// The start of a document holds its `_id`, which is enough to tell it from those of other shards.
const SALT_BYTES_MAX: usize = 64;

/// The field in which a nearest search notes its distance and its location, if a later stage asks for them. It is
/// dropped after the last that does. It also names the variable that says that there is such a field.
pub(crate) const NOTES: &str = "$geoNear";
pub(crate) const NOTED: [&str; 2] = ["geoNearDistance", "geoNearPoint"];

/// A search of the bytes is enough: to take notes that nobody reads changes no result.
pub(crate) fn may_read_notes(given: Doc) -> bool {
    NOTED.iter().any(|name| memchr::memmem::find(given.as_bytes(), name.as_bytes()).is_some())
}

pub(crate) fn has_notes(scope: &Scope) -> bool {
    scope.find(NOTES).is_some()
}

/// Reads the argument of `$meta`.
pub(crate) fn parse(given: Value, scope: &Scope) -> Result<Expr> {
    match given.as_str() {
        Some(name) if NOTED.contains(&name) && has_notes(scope) => {
            Ok(Expr::Field(Path::new(format!("{NOTES}.{name}"))))
        }
        Some(_) if !scope.is_reachable() => Ok(Expr::Missing),
        Some(name) if NOTED.contains(&name) => {
            bail!(40218, "$meta '{name}' needs a $geoNear, $near or $nearSphere before it")
        }
        Some(name @ ("textScore" | "searchScore" | "vectorSearchScore" | "score" | "scoreDetails")) => {
            bail!(40218, "$meta '{name}' is not available: text and vector searches are not supported")
        }
        Some(name @ ("recordId" | "sortKey")) => Err(Error::unsupported(format_args!("$meta '{name}'"))),
        // No stage here sets these.
        Some("indexKey" | "randVal" | "searchHighlights" | "searchScoreDetails" | "searchSequenceToken") => {
            Ok(Expr::Missing)
        }
        Some(name) => bail!(17308, "$meta does not know '{name}'"),
        None => bail!(17307, "$meta needs a string, not {given}"),
    }
}

pub(super) fn parse_random(name: &str, given: Value, scope: &Scope) -> Result<Vec<Expr>> {
    check_no_arguments(name, given, Code(3040501))?;
    Ok(vec![Expr::Prepared(Prepared::new(scope.random()?))])
}

/// It is `$$NOW`, so that every shard and every retry of a write sees one time.
pub(super) fn parse_current_date(given: Value, scope: &Scope) -> Result<Expr> {
    check_no_arguments("$currentDate", given, Code(9428201))?;
    Ok(Expr::Literal(ValueBuf::date(scope.now()?)))
}

fn check_no_arguments(name: &str, given: Value, code: Code) -> Result<()> {
    match given.as_container() {
        Some(arguments) if arguments.is_empty() => Ok(()),
        Some(_) => Err(Error::new(code, format!("{name} takes no arguments, unlike {given}"))),
        None => bail!(10065, "{name} takes an empty document, not {given}"),
    }
}

pub(super) fn random(call: Call<'_>) -> Result<Computed<'_>> {
    let (random, root) = (call.prepared::<Random>().expect("parsing made the source"), call.context.root.as_bytes());
    Ok(Computed::owned(random.fraction(&root[..root.len().min(SALT_BYTES_MAX)])))
}
