//! What a collection asks of a new document beyond fitting its layout: its validator, and its partial and unique
//! indexes. Most collections have no rules, and their writes do not come here.

use std::collections::BTreeMap;
use std::sync::Arc;

use stipple_document::{Code, Doc, DocBuf, Error, IndexSpec, Result, Value, Writer};
use stipple_query::filter::explain;
use stipple_query::{Filter, Scope};
use stipple_store::Layout;

use crate::Shard;
use crate::change::id_of;
use crate::standing::Standing;
use crate::unique::UniqueIndex;

/// An account repeats parts of the document, and a batch may have many.
const ACCOUNT_BYTES_MAX: usize = 64 << 10;

/// By collection, with the version of its definition. It is emptied every second, which keeps `$$NOW` fresh.
pub type ParsedRules = BTreeMap<u64, (u64, Arc<Rules>)>;

pub struct Rules {
    validator: Option<Validator>,
    /// The partial indexes that can refuse a document, each with its filter.
    partial: Vec<(IndexSpec, Filter)>,
    pub unique: Vec<UniqueIndex>,
}

struct Validator {
    source: DocBuf,
    filter: Filter,
    scope: Scope,
    namespace: String,
    /// A document that was not valid may stay so.
    is_moderate: bool,
    refuses: bool,
    logs: bool,
}

impl Shard {
    /// `layout` is that of the standing.
    #[inline]
    pub(crate) fn rules(&self, standing: &Standing, layout: &Layout) -> Result<Option<Arc<Rules>>> {
        let has_rules = |index: &IndexSpec| index.is_partial || index.refuses_duplicates;
        if standing.definition.options.is_empty() && !layout.indexes().iter().any(has_rules) {
            return Ok(None);
        }
        let (id, version) = (standing.definition.id, standing.definition.version);
        if let Some((_, rules)) = self.parsed_rules.lock().get(&id).filter(|(known, _)| *known == version) {
            return Ok(Some(rules.clone()));
        }
        let scope = Scope::at(self.host.clock.wall().as_millis() as i64, 0);
        let rules = Arc::new(Rules::parse(standing, layout, &scope)?);
        self.parsed_rules.lock().insert(id, (version, rules.clone()));
        Ok(Some(rules))
    }
}

impl Rules {
    fn parse(standing: &Standing, layout: &Layout, scope: &Scope) -> Result<Rules> {
        let (options, namespace) = (Doc::or_empty(&standing.definition.options), &standing.definition.namespace);
        let [level, action] =
            ["validationLevel", "validationAction"].map(|name| options.get(name).and_then(Value::as_str));
        let validator = match options.get("validator").and_then(Value::as_doc).filter(|_| level != Some("off")) {
            Some(source) => Some(Validator {
                source: source.to_buf(),
                filter: Filter::parse_validator(source, scope)?,
                scope: scope.clone(),
                namespace: namespace.clone(),
                is_moderate: level == Some("moderate"),
                refuses: action != Some("warn"),
                logs: matches!(action, Some("warn" | "errorAndLog")),
            }),
            None => None,
        };
        let partial = layout.indexes().iter().filter(|index| index.is_partial && index.is_restrictive());
        let partial = partial.map(|index| Ok((index.clone(), partial_filter(index)?))).collect::<Result<_>>()?;
        let unique = layout.indexes().iter().filter(|index| index.needs_duplicate_check());
        let unique = unique.map(|index| UniqueIndex::new(index, namespace)).collect::<Result<_>>()?;
        Ok(Rules { validator, partial, unique })
    }

    #[inline]
    pub fn unique_of(rules: &Option<Arc<Rules>>) -> &[UniqueIndex] {
        rules.as_ref().map_or(&[], |rules| &rules.unique)
    }

    /// Whether [`Rules::check`] can refuse a document.
    pub fn has_checks(&self, bypasses_validation: bool) -> bool {
        !self.partial.is_empty() || self.validator.is_some() && !bypasses_validation
    }

    /// The rules that need no other document. `before` is the one that an update replaces. Unless `explains`, an error
    /// may lack its details.
    pub fn check(&self, before: Option<Doc>, after: Doc, bypasses_validation: bool, explains: bool) -> Result<()> {
        if let Some(validator) = self.validator.as_ref().filter(|_| !bypasses_validation) {
            validator.check(before, after, explains)?;
        }
        self.partial
            .iter()
            .try_for_each(|(index, filter)| if filter.matches(after)? { index.check(after) } else { Ok(()) })
    }
}

/// Takes every document that the index must be able to hold. [`Filter::of_members`] would leave out bad locations.
pub fn partial_filter(index: &IndexSpec) -> Result<Filter> {
    Filter::parse(index.partial_filter().unwrap_or(Doc::EMPTY), &Scope::EMPTY)
}

impl Validator {
    fn check(&self, before: Option<Doc>, after: Doc, explains: bool) -> Result<()> {
        // As in MongoDB, a document on which an expression fails is not valid.
        let is_valid = |doc| match self.filter.matches(doc) {
            Err(error) if error.code != Code::Interrupted => Ok(false),
            outcome => outcome,
        };
        if is_valid(after)? || self.is_moderate && !before.map_or(Ok(true), is_valid)? {
            return Ok(());
        }
        if self.logs {
            tracing::warn!("the document with _id {} fails the validator of {}", id_of(after), self.namespace);
        }
        let error = Error::new(Code::DocumentValidationFailure, "Document failed validation");
        match (self.refuses, explains) {
            (false, _) => Ok(()),
            (true, false) => Err(error),
            (true, true) => Err(error.with_details(self.account(after))),
        }
    }

    fn account(&self, doc: Doc) -> DocBuf {
        let mut details = Writer::new();
        details.open_doc("errInfo").put("failingDocumentId", id_of(doc));
        match explain(self.source.as_doc(), doc, &self.scope) {
            Ok(account) if account.as_bytes().len() <= ACCOUNT_BYTES_MAX => details.put("details", account),
            _ => details.put("details", Doc::EMPTY).put("truncated", true),
        };
        details.close();
        details.finish()
    }
}
