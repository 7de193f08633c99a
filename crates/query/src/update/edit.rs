//! Applying changes to a document: one pass that copies what they do not name, straight into the result.

use std::cell::OnceCell;
use std::time::Duration;

use smallvec::{SmallVec, smallvec};
use stipple_document::{Code, Doc, DocBuf, Error, Kind, Result, Value, bail};

use super::Now;
use super::changes::{ArrayFilters, Change, Changes, compare_paths, identifier, place};
use super::operators::{Edit, Operator};
use crate::{Filter, Pace, check_built_bytes, field_path};

/// The most nulls that may pad an array up to a position being set.
const PADDING_MAX: usize = 1_500_000;

/// Up to this many fields are quicker to find by trying each.
const SEARCHED_FIELDS_MAX: usize = 8;

pub(super) struct Editor<'a> {
    array_filters: &'a ArrayFilters<'a>,
    pub original: Doc<'a>,
    pub is_inserting: bool,
    /// What `$` stands for.
    position: Option<&'a str>,
    clock: Now<'a>,
    time: OnceCell<Duration>,
    pace: Pace,
    out: Vec<u8>,
}

/// What lies on the way to a field.
#[derive(Clone, Copy, Default)]
pub(super) struct Site {
    is_nested: bool,
    pub is_in_array: bool,
    /// A value that cannot have such a field, so that nothing can be created here.
    pub is_blocked: bool,
}

/// A change, part of the way down its path.
#[derive(Clone, Copy)]
struct Step<'a> {
    name: &'a str,
    rest: Option<&'a str>,
    change: &'a Change<'a>,
}

type Steps<'a> = SmallVec<[Step<'a>; 4]>;

impl<'a> Step<'a> {
    #[inline]
    fn new(path: &'a str, change: &'a Change<'a>) -> Step<'a> {
        let (name, rest) = field_path::split(path);
        Step { name, rest, change }
    }

    /// An upsert takes the paths of its filter as they are spelt.
    fn is_literal(&self) -> bool {
        matches!(self.change.operator, Operator::SetIfMissing(_))
    }
}

impl Changes<'_> {
    /// Nothing if no change applies. An upsert has no `matched` filter.
    pub fn apply(&self, doc: Doc, matched: Option<&Filter>, clock: Now) -> Result<Option<DocBuf>> {
        let position = matched.filter(|_| self.needs_position).map(|filter| filter.position(doc)).transpose()?;
        let position = position.flatten().map(|position| position.to_string());
        let mut editor = Editor {
            array_filters: &self.array_filters,
            original: doc,
            is_inserting: matched.is_none(),
            position: position.as_deref(),
            clock,
            time: OnceCell::new(),
            pace: Pace::default(),
            out: Vec::with_capacity(doc.as_bytes().len() + 64),
        };
        let steps: Steps = self.list.iter().map(|change| Step::new(change.path, change)).collect();
        let is_changed = editor.document(&steps, doc, Site::default())?;
        Ok(is_changed.then(|| DocBuf::trusted(editor.out)))
    }
}

/// Each method that writes says whether it changed anything, and takes steps in the order of their paths.
impl<'a> Editor<'a> {
    /// The same for every field of the document.
    pub fn now(&self) -> Duration {
        *self.time.get_or_init(self.clock)
    }

    fn document(&mut self, steps: &[Step<'a>], doc: Doc, site: Site) -> Result<bool> {
        let groups: SmallVec<[&[Step]; 4]> = steps.chunk_by(|left, right| left.name == right.name).collect();
        let mut is_met: SmallVec<[bool; 16]> = smallvec![false; groups.len()];
        let (start, mut is_changed, mut failure) = (self.open(), false, None::<(usize, Error)>);
        // MongoDB goes by the order of the paths, so the first of those that fail gives the error.
        let mut edit = |editor: &mut Self, at: usize, current| {
            let name = groups[at][0].name;
            match editor.field(groups[at], name.as_bytes(), current, site) {
                _ if failure.as_ref().is_some_and(|(first, _)| *first < at) => {}
                Ok(true) if !site.is_nested && name == "_id" && current.is_some() => {
                    let message = "the update would change the immutable field '_id'";
                    failure = Some((at, Error::new(Code::ImmutableField, message)));
                }
                Ok(changed) => is_changed |= changed,
                Err(error) => failure = Some((at, error)),
            }
            check_built_bytes(editor.out.len())
        };
        let (mut fields, mut uncopied) = (doc.iter(), doc.body());
        while let (before, Some((name, value))) = (fields.rest(), fields.next()) {
            let found = match groups.len() {
                0..=SEARCHED_FIELDS_MAX => groups.iter().position(|group| group[0].name.as_bytes() == name),
                _ => groups.binary_search_by_key(&place(name), |group| place(group[0].name.as_bytes())).ok(),
            };
            if let Some(at) = found.filter(|&at| !std::mem::replace(&mut is_met[at], true)) {
                self.out.extend_from_slice(&uncopied[..uncopied.len() - before.len()]);
                uncopied = fields.rest();
                edit(self, at, Some(value))?;
            }
        }
        self.out.extend_from_slice(uncopied);
        (0..groups.len()).filter(|&at| !is_met[at]).try_for_each(|at| edit(self, at, None))?;
        self.close(start);
        failure.map_or(Ok(is_changed), |(_, error)| Err(error))
    }

    /// Writes what becomes of one field or element, on which all the steps are. A missing one may stay missing.
    fn field(&mut self, steps: &[Step<'a>], name: &[u8], current: Option<Value>, site: Site) -> Result<bool> {
        let Change { path, operator } = steps[0].change;
        let is_forbidden = !site.is_nested && name.starts_with(b"$") && !self.is_inserting;
        let start = self.out.len();
        if let [Step { rest: None, .. }] = steps {
            let edit = operator.edit(path, current, site, self)?;
            match (&edit, current) {
                (Edit::Put(_), _) if site.is_blocked => return Err(not_viable(path)),
                (Edit::Put(_), _) if is_forbidden => return Err(dollar_prefixed(name)),
                (Edit::Put(value), _) => self.put(name, value.or_null()),
                (Edit::Keep, Some(value)) => self.put(name, value),
                _ => {}
            }
            return Ok(!matches!(edit, Edit::Keep));
        }
        let inner = self.descend(steps)?;
        let container = current.and_then(Value::as_container);
        let site =
            Site { is_nested: true, is_blocked: site.is_blocked || current.is_some() && container.is_none(), ..site };
        let is_for_each = identifier(inner[0].name).is_some() && !inner[0].is_literal();
        let is_changed = match current.and_then(Value::as_array) {
            Some(array) => {
                self.name(Kind::Array, name);
                let site = Site { is_in_array: true, ..site };
                if is_for_each { self.each(&inner, array, site)? } else { self.positions(&inner, array, site)? }
            }
            None if is_for_each => bail!(BadValue, "'{path}' needs an array in '{}'", name.escape_ascii()),
            None => {
                self.name(Kind::Document, name);
                self.document(&inner, container.unwrap_or(Doc::EMPTY), site)?
            }
        };
        if !is_changed && container.is_none() {
            self.out.truncate(start);
            current.into_iter().for_each(|value| self.put(name, value));
        } else if is_forbidden && current.is_none() {
            return Err(dollar_prefixed(name));
        }
        Ok(is_changed)
    }

    /// The next steps of the paths. Different paths may have led here, and only now prove to overlap.
    fn descend(&self, steps: &[Step<'a>]) -> Result<Steps<'a>> {
        let mut inner = Steps::with_capacity(steps.len());
        for step in steps {
            let (path, mut next) = (step.change.path, step.rest.map(|rest| Step::new(rest, step.change)));
            if let Some(next) = next.as_mut().filter(|next| next.name == "$" && !next.is_literal()) {
                let Some(position) = self.position else {
                    bail!(BadValue, "the filter matched no element of an array for the '$' in '{path}'")
                };
                next.name = position;
            }
            let is_alike = |next: &Step| {
                inner.first().is_none_or(|first| identifier(first.name).is_some() == identifier(next.name).is_some())
            };
            let Some(next) = next.filter(is_alike) else {
                bail!(ConflictingUpdateOperators, "updating '{path}' conflicts with another path in this document")
            };
            inner.push(next);
        }
        inner.sort_by(|left, right| compare_paths(left.name, right.name));
        Ok(inner)
    }

    /// For steps that are `$[]` or `$[identifier]`.
    fn each(&mut self, steps: &[Step<'a>], array: Doc, site: Site) -> Result<bool> {
        let (start, mut is_changed, mut chosen) = (self.open(), false, Steps::new());
        let filter_of = |group: &[Step]| self.array_filters.get(identifier(group[0].name)?);
        let groups = steps.chunk_by(|left, right| left.name == right.name).map(|group| (filter_of(group), group));
        let groups: SmallVec<[_; 2]> = groups.collect();
        for (name, element) in array {
            chosen.clear();
            for (filter, group) in &groups {
                self.pace.step(group.len())?;
                if filter.map_or(Ok(true), |filter| filter.matches_value(element))? {
                    chosen.extend_from_slice(group);
                }
            }
            is_changed |= self.element(&chosen, name, Some(element), site)?;
        }
        self.close(start);
        Ok(is_changed)
    }

    /// For steps that name positions.
    fn positions(&mut self, steps: &[Step<'a>], array: Doc, site: Site) -> Result<bool> {
        let mut steps = Steps::from_slice(steps);
        let position = |step: &Step| field_path::position(step.name);
        steps.sort_by_key(|step| (position(step).is_none(), position(step)));
        let (start, mut is_changed) = (self.open(), false);
        let (mut elements, mut written) = (array.iter(), 0);
        let is_same = |left: &Step, right: &Step| {
            left.name == right.name || position(left).is_some_and(|at| position(right) == Some(at))
        };
        for group in steps.chunk_by(is_same) {
            let Some(position) = position(&group[0]) else {
                self.field(group, b"", None, Site { is_blocked: true, ..site })?;
                continue;
            };
            for (name, element) in elements.by_ref().take(position - written) {
                self.put(name, element);
                written += 1;
            }
            let (current, end) = (elements.next().map(|(_, element)| element), self.out.len());
            let changed = self.element(group, position.to_string().as_bytes(), current, site)?;
            if changed && position > written {
                if position - written > PADDING_MAX {
                    bail!(
                        CannotBackfillArray,
                        "'{}' would pad an array with over {PADDING_MAX} nulls",
                        group[0].change.path
                    );
                }
                let last = self.out.split_off(end);
                (written..position).for_each(|padded| self.put(padded.to_string().as_bytes(), Value::NULL));
                self.out.extend_from_slice(&last);
            }
            if changed || current.is_some() {
                (written, is_changed) = (position + 1, is_changed || changed);
            }
        }
        self.out.extend_from_slice(elements.rest());
        self.close(start);
        Ok(is_changed)
    }

    /// A removed element becomes null, so that the others keep their positions.
    fn element(&mut self, steps: &[Step<'a>], name: &[u8], current: Option<Value>, site: Site) -> Result<bool> {
        let start = self.out.len();
        let is_changed = !steps.is_empty() && self.field(steps, name, current, site)?;
        if let Some(current) = current.filter(|_| self.out.len() == start) {
            self.put(name, if is_changed { Value::NULL } else { current });
        }
        check_built_bytes(self.out.len()).map(|()| is_changed)
    }

    #[inline]
    fn name(&mut self, kind: Kind, name: &[u8]) {
        self.out.push(kind as u8);
        self.out.extend_from_slice(name);
        self.out.push(0);
    }

    #[inline]
    fn put(&mut self, name: &[u8], value: Value) {
        self.name(value.kind, name);
        self.out.extend_from_slice(value.bytes);
    }

    #[inline]
    fn open(&mut self) -> usize {
        self.out.extend_from_slice(&[0; 4]);
        self.out.len() - 4
    }

    #[inline]
    fn close(&mut self, start: usize) {
        self.out.push(0);
        let bytes = (self.out.len() - start) as u32;
        self.out[start..start + 4].copy_from_slice(&bytes.to_le_bytes());
    }
}

#[cold]
pub(super) fn not_viable(path: &str) -> Error {
    Error::new(Code::PathNotViable, format!("'{path}' leads through a value that cannot hold such a field"))
}

#[cold]
pub(super) fn dollar_prefixed(name: &[u8]) -> Error {
    let name = String::from_utf8_lossy(name);
    match &*name {
        "$ref" | "$id" | "$db" => {
            Error::new(Code::InvalidDBRef, format!("the field '{name}' is out of place for a DBRef"))
        }
        _ => Error::new(Code::DollarPrefixedFieldName, format!("an update cannot write the top-level field '{name}'")),
    }
}
