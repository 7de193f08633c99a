//! Updates: a replacement, or operators on fields. Fields that no operator names keep their bytes and their order.
//!
//! Every result is a storable document with the `_id` that it had. Whether its shard key changed is the caller's check.

use stipple_document::{Doc, DocBuf, Error, Kind, Result, ShardKey, Value, ValueBuf, Writer, bail, order};

use crate::expr::arithmetic::Operation;
use crate::path_tree::{Node, PathTree};
use crate::{Filter, Scope, check_built_bytes, field_path};

/// The most nulls that may pad an array up to a position being set.
const PADDING_MAX: usize = 1_500_000;

#[derive(Clone, Debug)]
pub struct Update(Form);

#[derive(Clone, Debug)]
enum Form {
    Replacement(DocBuf),
    Operators(Changes),
}

type Changes = PathTree<(Operator, ValueBuf)>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operator {
    Set,
    Unset,
    Inc,
    Mul,
    Min,
    Max,
    SetOnInsert,
    /// How an upsert takes a value from its filter. No client can name it.
    SetIfMissing,
}

const OPERATORS: &[(&str, Operator)] = &[
    ("$set", Operator::Set),
    ("$unset", Operator::Unset),
    ("$inc", Operator::Inc),
    ("$mul", Operator::Mul),
    ("$min", Operator::Min),
    ("$max", Operator::Max),
    ("$setOnInsert", Operator::SetOnInsert),
];

/// MongoDB has these, so they are refused as unsupported instead of unknown.
const UNSUPPORTED: &[&str] = &["$addToSet", "$bit", "$currentDate", "$pop", "$pull", "$pullAll", "$push", "$rename"];

enum Edit {
    Keep,
    Remove,
    Put(ValueBuf),
}

impl Update {
    pub fn parse(given: Doc, _scope: &Scope) -> Result<Update> {
        if !given.iter().next().is_some_and(|(name, _)| name.starts_with(b"$")) {
            given.fields().try_for_each(|(name, _)| check_top_level_name(name))?;
            return Ok(Update(Form::Replacement(given.to_buf())));
        }
        let mut changes = Vec::new();
        for (name, fields) in given.fields() {
            let operator = match OPERATORS.iter().find(|(known, _)| *known == name) {
                Some(&(_, operator)) => operator,
                None if UNSUPPORTED.contains(&name) => {
                    return Err(Error::unsupported(format_args!("update operator {name}")));
                }
                None => bail!(FailedToParse, "unknown update operator: {name}"),
            };
            let Some(fields) = fields.as_doc() else {
                bail!(FailedToParse, "{name} needs a document of fields, not {fields}")
            };
            for (path, operand) in fields.fields() {
                if matches!(operator, Operator::Inc | Operator::Mul) && !operand.kind.is_number() {
                    bail!(TypeMismatch, "{name} of '{path}' needs a number, not {operand}");
                }
                changes.push((path, operator, operand));
            }
        }
        let conflict = |path: &str| bail!(ConflictingUpdateOperators, "updating '{path}' conflicts with another path");
        Ok(Update(Form::Operators(gather(changes, conflict)?)))
    }

    pub fn is_replacement(&self) -> bool {
        matches!(self.0, Form::Replacement(_))
    }

    /// The updated document, or nothing if its bytes would not change.
    pub fn apply(&self, doc: Doc) -> Result<Option<DocBuf>> {
        let updated = self.rewrite(doc, false)?;
        updated.filter(|updated| updated.as_doc() != doc).map(storable).transpose()
    }

    /// The document to insert when nothing matches, with `_id` first. Operators start from the values that the filter
    /// requires. A replacement takes only `_id` and the shard key from them.
    pub fn upsert(
        &self,
        filter: &Filter,
        shard_key: Option<&ShardKey>,
        new_id: impl FnOnce() -> ValueBuf,
    ) -> Result<DocBuf> {
        let required = |wanted: &dyn Fn(&str) -> bool, doc: Doc| {
            let equalities = filter.equalities().filter(|(path, _)| wanted(path.as_str()));
            let changes = equalities.map(|(path, value)| (path.as_str(), Operator::SetIfMissing, value)).collect();
            let conflict =
                |path: &str| bail!(NotSingleValueField, "the filter gives '{path}' more than one value to insert");
            Ok::<_, Error>(edit_document(&gather(changes, conflict)?, doc, true)?.unwrap_or_else(|| doc.to_buf()))
        };
        if self.is_replacement() && filter.equalities().any(|(path, _)| path.as_str().starts_with("_id.")) {
            bail!(111, "a replacement can be inserted only if its filter gives _id whole, not in parts");
        }
        let seed = required(&|path| !self.is_replacement() || path == "_id", Doc::EMPTY)?;
        let mut doc = self.rewrite(seed.as_doc(), true)?.unwrap_or(seed);
        if let Some(shard_key) = shard_key.filter(|_| self.is_replacement()) {
            doc = required(&|path| shard_key.fields().iter().any(|field| field.path.as_str() == path), doc.as_doc())?;
        }
        let id = doc.as_doc().id().map_or_else(new_id, Value::to_buf);
        stipple_document::check_id(id.as_value())?;
        storable(with_id_first(Some(id.as_value()), doc.as_doc()))
    }

    fn rewrite(&self, doc: Doc, inserting: bool) -> Result<Option<DocBuf>> {
        let id = doc.id();
        let (updated, id_is_kept) = match &self.0 {
            Form::Replacement(replacement) => {
                let new_id = replacement.as_doc().id();
                let id_is_kept = id.zip(new_id).is_none_or(|(old, new)| order::equal(old, new));
                (with_id_first(new_id.or(id), replacement.as_doc()), id_is_kept)
            }
            Form::Operators(changes) => {
                let Some(updated) = edit_document(changes, doc, inserting)? else { return Ok(None) };
                let id_is_kept = id.is_none() || updated.as_doc().id() == id;
                (updated, id_is_kept)
            }
        };
        if !id_is_kept {
            bail!(ImmutableField, "the update would change the immutable field '_id'");
        }
        Ok(Some(updated))
    }
}

fn storable(doc: DocBuf) -> Result<DocBuf> {
    Doc::storable(doc.as_bytes())?;
    Ok(doc)
}

fn with_id_first(id: Option<Value>, doc: Doc) -> DocBuf {
    let mut out = Writer::after(Vec::with_capacity(doc.as_bytes().len() + 32));
    let others = doc.iter().filter(|(name, _)| *name != b"_id");
    id.map(|id| (&b"_id"[..], id)).into_iter().chain(others).for_each(|(name, value)| _ = out.put(name, value));
    out.finish()
}

fn check_top_level_name(name: &str) -> Result<()> {
    if name.starts_with('$') {
        bail!(DollarPrefixedFieldName, "an update cannot write the top-level field '{name}', which starts with '$'");
    }
    Ok(())
}

/// Checks the paths, and orders them as MongoDB adds new fields: by name, and names that are numbers by value.
fn gather(mut changes: Vec<(&str, Operator, Value)>, conflict: impl Fn(&str) -> Result<()>) -> Result<Changes> {
    fn places(path: &str) -> impl Iterator<Item = (&str, usize)> {
        path.split('.').map(|part| field_path::position(part).map_or((part, 0), |position| ("0", position)))
    }
    changes.sort_by(|left, right| places(left.0).cmp(places(right.0)));
    let mut tree = PathTree::new();
    for (path, operator, operand) in changes {
        field_path::check_depth(path)?;
        for part in path.split('.') {
            if part.is_empty() {
                bail!(EmptyFieldName, "update path '{path}' has an empty field name");
            }
            if part == "$" || part.starts_with("$[") {
                return Err(Error::unsupported(format_args!("the positional operator {part} in '{path}'")));
            }
        }
        if operator != Operator::Unset {
            check_top_level_name(path)?;
        }
        if tree.insert(path, (operator, operand.to_buf())).is_err() {
            conflict(path)?;
        }
    }
    Ok(tree)
}

/// Nothing if no change applies.
fn edit_document(changes: &Changes, doc: Doc, inserting: bool) -> Result<Option<DocBuf>> {
    let (mut out, mut changed) = (Writer::after(Vec::with_capacity(doc.as_bytes().len() + 32)), false);
    changes.join(doc, |name, current, node| {
        let edit = node.map_or(Ok(Edit::Keep), |node| edit(node, name, current, inserting))?;
        changed |= !matches!(edit, Edit::Keep);
        match (edit, current) {
            (Edit::Put(value), _) => check_built_bytes(out.put(name, value).written_bytes())?,
            (Edit::Keep, Some(value)) => _ = out.put(name, value),
            _ => {}
        }
        Ok(())
    })?;
    Ok(changed.then(|| out.finish()))
}

/// Changes come in order of position. A removed element becomes null, so that the others keep their positions.
fn edit_array(changes: &Changes, name: &[u8], array: Doc, inserting: bool) -> Result<Edit> {
    let (mut out, mut elements, mut changed) = (Writer::new(), array.values().peekable(), false);
    let mut written = 0;
    for (part, node) in changes.children() {
        let Some(position) = field_path::position(part) else {
            if let Edit::Put(_) = edit(node, name, None, inserting)? {
                bail!(PathNotViable, "cannot create field '{part}' in the array '{}'", name.escape_ascii());
            }
            continue;
        };
        let Some(gap) = position.checked_sub(written) else {
            bail!(ConflictingUpdateOperators, "position {position} of '{}' is updated twice", name.escape_ascii());
        };
        elements.by_ref().take(gap).for_each(|element| {
            out.push(element);
            written += 1;
        });
        let current = elements.peek().copied();
        let value = match edit(node, name, current, inserting)? {
            Edit::Keep => continue,
            Edit::Remove => ValueBuf::NULL,
            Edit::Put(value) => value,
        };
        if position - written > PADDING_MAX {
            bail!(34, "cannot pad the array '{}' with more than {PADDING_MAX} nulls", name.escape_ascii());
        }
        (written..position).for_each(|_| _ = out.push(Value::NULL));
        check_built_bytes(out.push(value).written_bytes())?;
        elements.next();
        (written, changed) = (position + 1, true);
    }
    elements.for_each(|element| _ = out.push(element));
    Ok(if changed { Edit::Put(out.finish_array()) } else { Edit::Keep })
}

fn edit(node: &Node<(Operator, ValueBuf)>, name: &[u8], current: Option<Value>, inserting: bool) -> Result<Edit> {
    let changes = match node {
        Node::Leaf((operator, operand)) => return operator.edit(name, current, operand.as_value(), inserting),
        Node::Branch(changes) => changes,
    };
    if let Some(array) = current.and_then(Value::as_array) {
        return edit_array(changes, name, array, inserting);
    }
    match (edit_document(changes, current.and_then(Value::as_doc).unwrap_or(Doc::EMPTY), inserting)?, current) {
        (None, _) => Ok(Edit::Keep),
        (Some(_), Some(value)) if value.kind != Kind::Document => {
            bail!(PathNotViable, "cannot create a field in '{}', which holds {value}", name.escape_ascii())
        }
        (Some(doc), _) => Ok(Edit::Put(doc.into())),
    }
}

impl Operator {
    fn edit(self, name: &[u8], current: Option<Value>, operand: Value, inserting: bool) -> Result<Edit> {
        let combined = |operation: Operation, value: Value| {
            let (Some(left), Some(right)) = (value.as_number(), operand.as_number()) else {
                bail!(TypeMismatch, "cannot apply $inc or $mul to '{}', which holds {value}", name.escape_ascii());
            };
            match operation.checked(left, right) {
                Some(result) => Ok::<_, Error>(ValueBuf::from(result)),
                None => bail!(
                    BadValue,
                    "$inc or $mul by {operand} overflows '{}', which holds {value}",
                    name.escape_ascii()
                ),
            }
        };
        let value = match (self, current) {
            (Operator::Unset, Some(_)) => return Ok(Edit::Remove),
            (Operator::Unset, None) | (Operator::SetIfMissing, Some(_)) => return Ok(Edit::Keep),
            (Operator::SetOnInsert, _) if !inserting => return Ok(Edit::Keep),
            (Operator::Min, Some(value)) if order::compare(value, operand).is_le() => return Ok(Edit::Keep),
            (Operator::Max, Some(value)) if order::compare(value, operand).is_ge() => return Ok(Edit::Keep),
            (Operator::Inc, Some(value)) => combined(Operation::ADD, value)?,
            (Operator::Mul, Some(value)) => combined(Operation::MULTIPLY, value)?,
            (Operator::Mul, None) => combined(Operation::MULTIPLY, ValueBuf::from(0).as_value())?,
            _ => operand.to_buf(),
        };
        Ok(if current == Some(value.as_value()) { Edit::Keep } else { Edit::Put(value) })
    }
}
