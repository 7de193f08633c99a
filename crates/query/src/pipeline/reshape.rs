//! Stages that make a new document of each by an expression: `$replaceRoot`, `$replaceWith` and `$redact`.

use stipple_document::{Code, Doc, DocBuf, Kind, Result, Value, ValueBuf, Writer, bail};

use super::options::{ABSENT, document, settings};
use crate::expr::check_depth;
use crate::{Expr, Scope};

pub(super) fn parse_replace_root(given: Value, scope: &Scope) -> Result<Expr> {
    let options = document("$replaceRoot", given, 40229)?;
    let [root] = settings("$replaceRoot", options, ["newRoot"], Code::IDLUnknownField)?;
    Expr::parse(root.required(root.given, ABSENT)?, scope)
}

pub(super) fn replace(root: &Expr, doc: Doc) -> Result<DocBuf> {
    Ok(as_root(root.evaluate(doc)?.value())?.to_buf())
}

/// A value that is to be a whole document.
pub(super) fn as_root(value: Option<Value<'_>>) -> Result<Doc<'_>> {
    let Some(root) = value.and_then(Value::as_doc) else {
        let kind = value.map_or("missing", |value| value.kind.name());
        bail!(40228, "a value that replaces a document must be an object, but its type is {kind}");
    };
    check_depth(root.as_value()).map(|()| root)
}

/// `$redact`. Its expression has one local, the document or inner document that it judges.
#[derive(Debug)]
pub(super) struct Redaction(Expr);

impl Redaction {
    pub fn parse(given: Value, scope: &Scope) -> Result<Redaction> {
        let verdicts = [("KEEP", "keep"), ("PRUNE", "prune"), ("DESCEND", "descend")];
        let verdicts = verdicts.map(|(name, word)| (name, ValueBuf::from(word)));
        let scope = scope.with_constants(verdicts.iter().map(|(name, word)| (*name, Some(word.as_value()))));
        Expr::parse(given, &scope.with_locals(["CURRENT"])).map(Redaction)
    }

    /// Nothing if the whole document is pruned.
    pub fn apply(&self, doc: Doc) -> Result<Option<DocBuf>> {
        self.judge(doc, doc)
    }

    fn judge(&self, root: Doc, current: Doc) -> Result<Option<DocBuf>> {
        let verdict = self.0.evaluate_with(root, current.as_value())?;
        match verdict.as_value().as_str() {
            Some("keep") => Ok(Some(current.to_buf())),
            Some("prune") => Ok(None),
            Some("descend") => self.descend(root, current.as_value()).map(Some),
            _ => bail!(17053, "$redact needs $$KEEP, $$PRUNE or $$DESCEND, not {}", verdict.as_value()),
        }
    }

    /// What is left of a document's fields, or an array's elements.
    fn descend(&self, root: Doc, container: Value) -> Result<DocBuf> {
        let mut out = Writer::new();
        for (name, value) in Doc::trusted(container.bytes) {
            let left = match value.kind {
                Kind::Document => match self.judge(root, Doc::trusted(value.bytes))? {
                    None => continue,
                    left => left,
                },
                Kind::Array => Some(self.descend(root, value)?),
                _ => None,
            };
            let value = left.as_ref().map_or(value, |left| Value::new(value.kind, left.as_bytes()));
            if container.kind == Kind::Array {
                out.push(value)
            } else {
                out.put(name, value)
            };
        }
        Ok(out.finish())
    }
}
