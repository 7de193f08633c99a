//! `hint`. It must name an index that exists, as in MongoDB, but each shard still chooses its own plan.

use std::sync::Arc;

use stipple_document::{Code, Doc, Error, Kind, Result, Value, order};

use crate::cluster::Collection;
use crate::request::Request;

/// Checks the hints of one command.
pub struct Hints<'a> {
    request: &'a Request<'a>,
    /// Fetched for the first hint, because cached routes stay valid when indexes change.
    collection: Option<Option<Arc<Collection>>>,
}

/// Checks the `hint` among the command's own fields.
pub async fn check(request: &Request<'_>) -> Result<()> {
    Hints::new(request).refusal(request.fields.get("hint")).await?.map_or(Ok(()), Err)
}

impl<'a> Hints<'a> {
    pub fn new(request: &'a Request<'a>) -> Hints<'a> {
        Hints { request, collection: None }
    }

    /// Why the statement with this hint must fail. An error fails the whole command.
    pub async fn refusal(&mut self, hint: Option<Value<'_>>) -> Result<Option<Error>> {
        let Some(hint) = hint else { return Ok(None) };
        match hint.as_doc().map(|key| key.fields().next()) {
            None if hint.kind != Kind::String => {
                return Err(Error::new(Code::FailedToParse, format!("a hint is a string or an object, not {hint}")));
            }
            Some(None) => return Ok(None),
            Some(Some(("$natural", direction))) => {
                let is_forward = direction.to_i64() == Some(1);
                return Ok((!is_forward).then(|| Error::unsupported(format_args!("the hint {hint}"))));
            }
            _ => {}
        }
        if self.collection.is_none() {
            let namespace = self.request.namespace()?;
            self.collection = Some(Box::pin(self.request.router.cluster.fresh(&namespace)).await?);
        }
        let Some(Some(collection)) = &self.collection else { return Ok(None) };
        let names = |index: Doc| match hint.as_doc() {
            Some(key) => {
                index.get("key").and_then(Value::as_doc).is_some_and(|own| order::compare_docs(own, key).is_eq())
            }
            None => index.get("name").and_then(Value::as_str) == hint.as_str(),
        };
        let exists = collection.routes.collection.indexes.iter().any(|index| names(Doc::trusted(index)));
        let unknown = || format!("hint provided does not correspond to an existing index: {hint}");
        Ok((!exists).then(|| Error::new(Code::BadValue, unknown())))
    }
}
