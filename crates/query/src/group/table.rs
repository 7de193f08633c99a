//! Groups in memory.

use std::ops::Range;

use stipple_document::{Doc, Path, Result, Value, Writer};

use super::{Accumulator, GroupSpec, State, state};
use crate::expr::arithmetic::in_group;
use crate::warm::warm;
use crate::{ValueSet, field_path};

/// States are kept in pages, since growing one long array would touch twice the memory and copy it.
const PAGE_GROUPS: usize = 4096;

/// Groups in order of first appearance, each with one [`State`] for each field of the spec.
#[derive(Clone, Debug, Default)]
pub struct Groups {
    accumulators: Vec<Accumulator>,
    keys: ValueSet,
    pages: Vec<Vec<State>>,
    state_heap_bytes: usize,
}

impl Groups {
    pub fn new(spec: &GroupSpec) -> Groups {
        let accumulators = spec.fields.iter().map(|field| field.accumulator.clone()).collect();
        Groups { accumulators, ..Groups::default() }
    }

    pub fn len(&self) -> usize {
        self.keys.len()
    }

    /// The states of the key's group, which is made if it is new.
    #[inline]
    fn entry(&mut self, key: Value) -> Result<&mut [State]> {
        let (position, new) = self.keys.insert(key);
        if new {
            if position / PAGE_GROUPS == self.pages.len() {
                self.pages.push(Vec::with_capacity(self.pages.last().map_or(0, Vec::len)));
            }
            for accumulator in &self.accumulators {
                let state = State::new(accumulator, key)?;
                self.state_heap_bytes += state.heap_bytes();
                self.pages[position / PAGE_GROUPS].push(state);
            }
        }
        let (page, states) = self.place(position);
        Ok(&mut self.pages[page][states])
    }

    #[inline]
    fn place(&self, position: usize) -> (usize, Range<usize>) {
        let start = position % PAGE_GROUPS * self.accumulators.len();
        (position / PAGE_GROUPS, start..start + self.accumulators.len())
    }

    #[inline]
    fn states(&self, position: usize) -> &[State] {
        let (page, states) = self.place(position);
        &self.pages[page][states]
    }

    pub(crate) fn warm(&self, positions: impl Iterator<Item = usize> + Clone) {
        self.keys.warm_members(positions.clone());
        warm(positions.flat_map(|position| self.states(position)).map(State::heap_bytes));
    }

    /// Adds this many documents to a group whose fields all count them.
    pub(crate) fn add_count(&mut self, key: Value, count: u64) -> Result<()> {
        self.update(key, std::iter::repeat(()), |state, ()| {
            state.sum_mut().expect("a count is a sum").add_integers(count.into(), count, false);
            Ok(())
        })
    }

    /// Adds one document with the general evaluator.
    pub fn add(&mut self, spec: &GroupSpec, doc: Doc) -> Result<()> {
        self.update(spec.key.evaluate(doc).map_err(in_group)?.or_null(), &spec.fields, |state, field| {
            state.add(field.argument.evaluate(doc).map_err(in_group)?.value())
        })
    }

    /// Makes each value at the path a key, an array counting as its elements.
    pub(crate) fn add_distinct(&mut self, path: &Path, doc: Doc) -> Result<()> {
        self.add_within(doc.as_value(), Some(path.as_str()))
    }

    /// Follows what is left of the path inside the value. In an array, a part names a position, or else a field of each.
    fn add_within(&mut self, value: Value, dotted: Option<&str>) -> Result<()> {
        let mut add = |value| self.update(value, [], |_, ()| Ok(()));
        match (dotted.map(field_path::split), value.as_array()) {
            (None, None) => add(value),
            (None, Some(array)) => array.values().try_for_each(add),
            (Some((part, _)), Some(array)) if field_path::position(part).is_none() => {
                array.values().filter_map(Value::as_doc).try_for_each(|doc| self.add_within(doc.as_value(), dotted))
            }
            (Some((part, rest)), _) => match value.as_container().and_then(|inner| inner.get(part)) {
                Some(inner) => self.add_within(inner, rest),
                None => Ok(()),
            },
        }
    }

    pub(crate) fn keys(&self) -> &ValueSet {
        &self.keys
    }

    /// Takes the states of a batch of groups of the same spec, whose documents count as coming later.
    pub(crate) fn absorb(&mut self, later: &mut Groups, positions: Range<usize>) -> Result<()> {
        self.warm(self.keys.warm_slots(positions.clone().map(|position| later.keys.get(position))).iter().copied());
        positions.into_iter().try_for_each(|position| {
            let (page, states) = later.place(position);
            self.update(later.keys.get(position), &mut later.pages[page][states], |state, later| {
                state.absorb(later);
                Ok(())
            })
        })
    }

    /// Adds a group that [`Groups::write_partial`] wrote.
    pub(crate) fn merge_partial(&mut self, partial: Doc) -> Result<()> {
        let mut values = partial.values();
        self.update(values.next().expect("a partial group starts with its key"), values, |state, partial| {
            state.merge_partial(partial);
            Ok(())
        })
    }

    /// Gives each state of one group its input, and keeps count of the memory that they hold.
    #[inline]
    pub(crate) fn update<T>(
        &mut self,
        key: Value,
        inputs: impl IntoIterator<Item = T>,
        mut apply: impl FnMut(&mut State, T) -> Result<()>,
    ) -> Result<()> {
        let (mut before_bytes, mut after_bytes) = (0, 0);
        for (state, input) in self.entry(key)?.iter_mut().zip(inputs) {
            before_bytes += state.heap_bytes();
            apply(state, input)?;
            after_bytes += state.heap_bytes();
            state::check_group_bytes(after_bytes)?;
        }
        self.state_heap_bytes = self.state_heap_bytes + after_bytes - before_bytes;
        Ok(())
    }

    #[inline]
    pub(crate) fn held_bytes(&self) -> usize {
        self.keys.held_bytes() + self.len() * self.accumulators.len() * size_of::<State>() + self.state_heap_bytes
    }

    /// Leaves no group, and none of the memory.
    pub(crate) fn take(&mut self) -> Groups {
        let accumulators = self.accumulators.clone();
        std::mem::replace(self, Groups { accumulators, ..Groups::default() })
    }

    /// Leaves no group, but keeps the memory for the next.
    pub(crate) fn clear(&mut self) {
        self.keys.clear();
        self.pages.iter_mut().for_each(Vec::clear);
        self.state_heap_bytes = 0;
    }

    /// The key and the states of the group at this position.
    pub fn get(&self, position: usize) -> (Value<'_>, &[State]) {
        (self.keys.get(position), self.states(position))
    }

    pub(crate) fn write_partial(&self, position: usize, out: &mut Writer) -> Result<()> {
        let (key, states) = self.get(position);
        out.put("", key);
        states.iter().try_for_each(|state| {
            state.write_partial(out);
            state::check_group_bytes(out.written_bytes())
        })
    }

    /// Writes the fields of the finished group at this position.
    pub fn write(&self, spec: &GroupSpec, position: usize, out: &mut Writer) -> Result<()> {
        let (key, states) = self.get(position);
        out.put("_id", key);
        spec.fields.iter().zip(states).try_for_each(|(field, state)| {
            state::check_group_bytes(out.put(&*field.name, state.finish()).written_bytes())
        })
    }
}
