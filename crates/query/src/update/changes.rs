//! From the operators of an update to a list of changes, in order of their paths and free of conflicts.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use smallvec::SmallVec;
use stipple_document::{Doc, Result, Value, bail};

use super::operators::{OPERATORS, Operator};
use crate::{Filter, Scope, field_path, filter};

#[derive(Debug)]
pub(super) struct Changes<'a> {
    pub list: SmallVec<[Change<'a>; 2]>,
    pub array_filters: ArrayFilters<'a>,
    /// Whether a path has the part `$`.
    pub needs_position: bool,
}

#[derive(Debug)]
pub(super) struct Change<'a> {
    pub path: &'a str,
    pub operator: Operator<'a>,
}

/// By identifier.
pub(super) type ArrayFilters<'a> = BTreeMap<&'a str, Filter>;

impl<'a> Changes<'a> {
    pub fn parse(given: Doc<'a>, array_filters: ArrayFilters<'a>) -> Result<Changes<'a>> {
        let mut changes = Changes { list: SmallVec::new(), array_filters, needs_position: false };
        let mut used = BTreeSet::new();
        let gathered = changes.gather(given, &mut used);
        // What was gathered came before any other fault.
        if let Some(path) = changes.sort() {
            bail!(ConflictingUpdateOperators, "updating '{path}' conflicts with another path");
        }
        gathered?;
        if let Some(unused) = changes.array_filters.keys().find(|identifier| !used.contains(*identifier)) {
            bail!(FailedToParse, "no path of the update uses the array filter '{unused}'");
        }
        Ok(changes)
    }

    fn gather(&mut self, given: Doc<'a>, used: &mut BTreeSet<&'a str>) -> Result<()> {
        for (name, fields) in given.fields() {
            let Some((_, parse)) = OPERATORS.iter().find(|(known, _)| *known == name) else {
                bail!(FailedToParse, "unknown update operator: {name}")
            };
            let Some(fields) = fields.as_doc() else {
                bail!(FailedToParse, "{name} needs a document of fields, not {fields}")
            };
            for (mut path, operand) in fields.fields() {
                self.check_path(path, used)?;
                let operator = parse(path, operand)?;
                if let Operator::MoveFrom(source) = operator {
                    self.list.push(Change { path: source, operator: Operator::Unset });
                    path = destination(source, operand)?;
                    self.check_path(path, used)?;
                }
                self.list.push(Change { path, operator });
            }
        }
        Ok(())
    }

    /// Changes that give a value to each path that has none.
    pub fn defaults(values: impl Iterator<Item = (&'a str, Value<'a>)>) -> Result<Changes<'a>> {
        let list = values.map(|(path, value)| Change { path, operator: Operator::SetIfMissing(value) }).collect();
        let mut changes = Changes { list, array_filters: BTreeMap::new(), needs_position: false };
        match changes.sort() {
            Some(path) => bail!(NotSingleValueField, "the filter gives '{path}' more than one value to insert"),
            None => Ok(changes),
        }
    }

    /// `used` gathers the identifiers of array filters.
    fn check_path(&mut self, path: &'a str, used: &mut BTreeSet<&'a str>) -> Result<()> {
        field_path::check_depth(path)?;
        if parts(path).any(<[u8]>::is_empty) {
            bail!(EmptyFieldName, "update path '{path}' has an empty field name");
        } else if !path.as_bytes().contains(&b'$') {
            return Ok(());
        }
        let mut has_position = false;
        for (level, part) in path.split('.').enumerate().filter(|(_, part)| is_positional(part)) {
            match identifier(part) {
                _ if level == 0 => bail!(BadValue, "update path '{path}' cannot start with a positional operator"),
                None if has_position => bail!(BadValue, "update path '{path}' has more than one positional '$'"),
                None => (has_position, self.needs_position) = (true, true),
                Some("") => {}
                Some(name) if self.array_filters.contains_key(name) => _ = used.insert(name),
                Some(name) => bail!(BadValue, "there is no array filter for '{name}' in update path '{path}'"),
            }
        }
        Ok(())
    }

    /// Gives a path that overlaps another, or that takes as an array what another takes as a document.
    fn sort(&mut self) -> Option<&'a str> {
        self.list.sort_by(|left, right| compare_paths(left.path, right.path));
        self.list.windows(2).find_map(|pair| {
            let mut steps = pair[0].path.split('.').zip(pair[1].path.split('.'));
            let fork = steps.find(|(left, right)| left != right);
            fork.is_none_or(|(left, right)| identifier(left).is_some() != identifier(right).is_some())
                .then_some(pair[1].path)
        })
    }
}

/// The path to which `$rename` moves a field.
fn destination<'a>(source: &str, operand: Value<'a>) -> Result<&'a str> {
    let Some(path) = operand.as_str() else {
        bail!(BadValue, "$rename needs a new name for '{source}', not {operand}")
    };
    if path.contains('\0') {
        bail!(9867600, "the new name of '{source}' cannot hold a zero byte");
    } else if !path.is_empty() && parts(source).zip(parts(path)).all(|(from, to)| from == to) {
        bail!(BadValue, "$rename cannot move '{source}' to '{path}', which is on the same path");
    } else if source.split('.').chain(path.split('.')).any(is_positional) {
        bail!(BadValue, "$rename of '{source}' to '{path}' cannot use positional operators");
    }
    Ok(path)
}

fn parts(path: &str) -> impl Iterator<Item = &[u8]> {
    path.as_bytes().split(|&byte| byte == b'.')
}

fn is_positional(part: &str) -> bool {
    part == "$" || identifier(part).is_some()
}

/// What stands between the brackets of `$[...]`.
#[inline]
pub(super) fn identifier(part: &str) -> Option<&str> {
    part.strip_prefix("$[")?.strip_suffix(']')
}

pub(super) fn compare_paths(left: &str, right: &str) -> Ordering {
    parts(left).map(place).cmp(parts(right).map(place))
}

/// Orders names as MongoDB adds new fields: by their bytes, but numbers by value.
#[inline]
pub(super) fn place(name: &[u8]) -> (&[u8], usize, &[u8]) {
    match name {
        [b'1'..=b'9', digits @ ..] if digits.iter().all(u8::is_ascii_digit) => (b"0", name.len(), name),
        _ => (name, 0, &[]),
    }
}

/// A filter on elements, which cannot use what needs a whole document.
pub(super) fn element_filter(query: Doc) -> Result<Filter> {
    filter::visit_names(query, &mut |name| match name {
        "$expr" | "$jsonSchema" => bail!(QueryFeatureNotAllowed, "a filter on elements cannot use {name}"),
        "$where" | "$text" | "$sampleRate" | "$inside" => bail!(BadValue, "a filter on elements cannot use {name}"),
        _ => Ok(()),
    })?;
    Filter::parse(query, &Scope::EMPTY)
}

pub(super) fn array_filters(given: Doc<'_>) -> Result<ArrayFilters<'_>> {
    let mut filters = BTreeMap::new();
    for query in given.values().filter_map(Value::as_doc) {
        let (filter, mut names) = (element_filter(query)?, BTreeSet::new());
        filter::visit_names(query, &mut |path| {
            names.extend(path.split('.').next().filter(|it| !it.starts_with('$')));
            Ok(())
        })?;
        let (Some(name), None) = (names.pop_first(), names.first()) else {
            bail!(FailedToParse, "every path of an array filter must start with the same identifier: {query}")
        };
        if !name.starts_with(|first: char| first.is_ascii_lowercase())
            || !name.bytes().all(|it| it.is_ascii_alphanumeric())
        {
            bail!(
                BadValue,
                "the identifier '{name}' must start with a lowercase letter and hold only letters and digits"
            );
        }
        if filters.insert(name, filter).is_some() {
            bail!(FailedToParse, "two array filters have the identifier '{name}'");
        }
    }
    Ok(filters)
}
