//! Where a pipeline's documents come from, and the names of the collections that it touches.

use stipple_document::{Code, Doc, DocBuf, Error, Result, Value, bail, namespace};

use super::aggregate::Draft;
use super::options::document;
use super::reshape::as_root;
use crate::Expr;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CollectionName {
    /// Nothing stands for the command's own.
    pub database: Option<Box<str>>,
    pub collection: Box<str>,
}

#[derive(Debug, Default)]
pub(super) enum Origin {
    #[default]
    Collection,
    /// `$documents`, with the expression that gives them.
    Documents(Expr),
    /// A stage whose documents the router makes, with its options.
    Report(&'static str, DocBuf),
}

impl CollectionName {
    /// The router holds the other rules for names.
    pub(super) fn new(database: Option<&str>, collection: &str) -> Result<CollectionName> {
        namespace::check_collection(collection)?;
        Ok(CollectionName { database: database.map(Box::from), collection: collection.into() })
    }
}

pub(super) fn parse_report(name: &'static str, given: Value, code: i32, draft: &mut Draft) -> Result<()> {
    draft.origin = Origin::Report(name, document(name, given, code)?.to_buf());
    Ok(())
}

pub(super) fn parse_documents(given: Value, draft: &mut Draft) -> Result<()> {
    if given.as_doc().is_some_and(Doc::is_empty) {
        bail!(51270, "$documents needs an array, not an empty document");
    }
    draft.origin = Origin::Documents(Expr::parse(given, draft.scope)?);
    Ok(())
}

/// The documents of `$documents`, end to end.
pub(super) fn listed_documents(list: &Expr) -> Result<Vec<u8>> {
    let list = list.evaluate(Doc::EMPTY)?;
    let refusal = || Error::new(Code(5858203), format!("$documents needs an array, not {}", list.or_null()));
    let mut documents = Vec::new();
    for element in list.or_null().as_array().ok_or_else(refusal)?.values() {
        documents.extend_from_slice(as_root(Some(element))?.as_bytes());
    }
    Ok(documents)
}
