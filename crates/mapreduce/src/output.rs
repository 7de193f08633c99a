//! The `out` option: where the results go.

use stipple_document::{Error, Result, Value, bail};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    /// In the reply.
    Inline,
    /// In a collection of `database`, or else of the command's own database.
    Collection { mode: Mode, database: Option<String>, collection: String },
}

/// What becomes of the documents that the output collection already holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// They all go.
    Replace,
    /// A result overwrites the document with its `_id`.
    Merge,
    /// A result is combined with the document with its `_id`, by [`crate::Job::reduce_into`].
    Reduce,
}

impl Output {
    pub(crate) fn parse(out: Value) -> Result<Output> {
        if let Some(collection) = out.as_str() {
            return Ok(Output::Collection { mode: Mode::Replace, database: None, collection: collection.to_owned() });
        }
        let Some(options) = out.as_doc() else { bail!(BadValue, "'out' must be a string or an object") };
        if let Some(inline) = options.get("inline") {
            if inline.to_i64() != Some(1) || options.iter().count() > 1 {
                bail!(BadValue, "inline output must be written as {{inline: 1}}");
            }
            return Ok(Output::Inline);
        }
        let (mut target, mut database) = (None, None);
        for (name, value) in options.fields() {
            let text = || -> Result<String> {
                let Some(text) = value.as_str() else { bail!(BadValue, "'out.{name}' must be a string") };
                Ok(text.to_owned())
            };
            match name {
                "replace" | "merge" | "reduce" if target.is_some() => {
                    bail!(BadValue, "'out' takes only one of 'replace', 'merge' and 'reduce'")
                }
                "replace" => target = Some((Mode::Replace, text()?)),
                "merge" => target = Some((Mode::Merge, text()?)),
                "reduce" => target = Some((Mode::Reduce, text()?)),
                "db" => database = Some(text()?),
                "sharded" if value.is_truthy() => return Err(Error::unsupported("'out.sharded'")),
                "nonAtomic" if !value.is_truthy() => bail!(BadValue, "'out.nonAtomic' can only be true"),
                "sharded" | "nonAtomic" => {}
                _ => bail!(BadValue, "'out.{name}' is an unknown field"),
            }
        }
        let Some((mode, collection)) = target else {
            bail!(BadValue, "'out' needs 'inline', 'replace', 'merge' or 'reduce'")
        };
        Ok(Output::Collection { mode, database, collection })
    }
}
