//! `$group`: what to compute, and the partial results that threads and shards merge.

mod fusion;
mod state;
mod sum;

use stipple_document::{Doc, Kind, Path, Result, Value, Writer, bail};

pub use state::State;
pub use sum::Sum;

use crate::{Expr, ValueSet, check_built_bytes, field_path};

#[derive(Clone, Debug, PartialEq)]
pub struct GroupSpec {
    /// A missing key is null.
    pub key: Expr,
    pub fields: Vec<GroupField>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GroupField {
    pub name: Box<str>,
    pub accumulator: Accumulator,
    pub argument: Expr,
}

/// `$count` is parsed as `$sum: 1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accumulator {
    Sum,
    Avg,
    Min,
    Max,
    First,
    Last,
    /// `$first` and `$last` after a sort. Their argument is [`Expr::Ranked`].
    Earliest,
    Latest,
    Push,
    AddToSet,
    StdDevPop,
    StdDevSamp,
}

const ACCUMULATORS: &[(&str, Accumulator)] = &[
    ("$sum", Accumulator::Sum),
    ("$avg", Accumulator::Avg),
    ("$min", Accumulator::Min),
    ("$max", Accumulator::Max),
    ("$first", Accumulator::First),
    ("$last", Accumulator::Last),
    ("$push", Accumulator::Push),
    ("$addToSet", Accumulator::AddToSet),
    ("$stdDevPop", Accumulator::StdDevPop),
    ("$stdDevSamp", Accumulator::StdDevSamp),
];

impl GroupSpec {
    pub fn parse(given: Doc) -> Result<GroupSpec> {
        let (mut key, mut fields) = (None, Vec::new());
        for (name, value) in given.fields() {
            match name {
                "_id" if key.is_some() => bail!(15948, "$group can have only one _id"),
                "_id" => key = Some(parse_key(value)?),
                _ => fields.push(GroupField::parse(name, value)?),
            }
        }
        let mut names: Vec<&str> = fields.iter().map(|field| &*field.name).collect();
        names.sort_unstable();
        if let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1]) {
            bail!(16406, "field '{}' appears twice in $group", pair[0]);
        }
        let Some(key) = key else { bail!(15955, "$group needs an _id") };
        Ok(GroupSpec { key, fields })
    }

    /// The one key, if all that the spec does is count every document under it.
    pub(crate) fn counted_key(&self) -> Option<Value<'_>> {
        let Expr::Literal(key) = &self.key else { return None };
        self.fields.iter().all(GroupField::is_count).then(|| key.as_value())
    }

    /// Whether the order of the documents shows in the result.
    pub(crate) fn depends_on_order(&self) -> bool {
        self.fields
            .iter()
            .any(|field| matches!(field.accumulator, Accumulator::First | Accumulator::Last | Accumulator::Push))
    }
}

fn parse_key(given: Value) -> Result<Expr> {
    let key = Expr::parse(given)?;
    let Expr::Object(fields) = key else { return Ok(key) };
    if Doc::trusted(given.bytes).values().any(|value| value.kind.is_number() || value.kind == Kind::Bool) {
        bail!(17390, "the _id of $group cannot include fields as $project does; use $literal for a constant");
    }
    // MongoDB groups by a lone field's value itself, so there a missing value is null as well.
    Ok(Expr::Object(match <[_; 1]>::try_from(fields) {
        Ok([(name, expr)]) => {
            let null = Expr::Literal(Value::NULL.to_buf());
            vec![(name, Expr::Call(crate::expr::Operator::IfNull, vec![expr, null]))]
        }
        Err(fields) => fields,
    }))
}

impl GroupField {
    pub(crate) fn count(name: &str) -> GroupField {
        GroupField { name: name.into(), accumulator: Accumulator::Sum, argument: Expr::Literal(1.into()) }
    }

    /// Whether this is `$sum: 1`.
    pub fn is_count(&self) -> bool {
        self.accumulator == Accumulator::Sum && self.argument == Expr::Literal(1.into())
    }

    fn parse(name: &str, given: Value) -> Result<GroupField> {
        let mut calls = given.as_doc().unwrap_or(Doc::EMPTY).fields();
        let Some((operator, argument)) = calls.next().filter(|(operator, _)| operator.starts_with('$')) else {
            bail!(40234, "field '{name}' of $group must be an accumulator, such as {{$sum: 1}}");
        };
        match ACCUMULATORS.iter().find(|(known, _)| *known == operator) {
            _ if name.contains('.') => bail!(40235, "field '{name}' of $group cannot contain '.'"),
            _ if name.starts_with('$') => bail!(40236, "field '{name}' of $group cannot start with '$'"),
            _ if calls.next().is_some() => bail!(40238, "field '{name}' of $group must have just one accumulator"),
            _ if argument.kind == Kind::Array => {
                bail!(40237, "accumulator {operator} takes one argument, not an array")
            }
            Some(&(_, accumulator)) => {
                Ok(GroupField { name: name.into(), accumulator, argument: Expr::parse(argument)? })
            }
            None if operator != "$count" => bail!(15952, "accumulator {operator} is unknown or not supported"),
            None if argument.as_doc().is_some_and(Doc::is_empty) => Ok(GroupField::count(name)),
            None => bail!(TypeMismatch, "accumulator $count takes {{}}, not {argument}"),
        }
    }
}

/// Groups in order of first appearance, each with one [`State`] for each field of the spec.
#[derive(Clone, Debug, Default)]
pub struct Groups {
    accumulators: Vec<Accumulator>,
    keys: ValueSet,
    states: Vec<State>,
    state_heap_bytes: usize,
}

impl Groups {
    pub fn new(spec: &GroupSpec) -> Groups {
        let accumulators = spec.fields.iter().map(|field| field.accumulator).collect();
        Groups { accumulators, ..Groups::default() }
    }

    pub fn len(&self) -> usize {
        self.keys.len()
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// The states of the key's group, which is made if it is new.
    #[inline]
    fn entry(&mut self, key: Value) -> &mut [State] {
        let (position, new) = self.keys.insert(key);
        if new {
            self.states.extend(self.accumulators.iter().map(|&accumulator| State::new(accumulator)));
        }
        &mut self.states[position * self.accumulators.len()..][..self.accumulators.len()]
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
        self.update(spec.key.evaluate(doc)?.or_null(), &spec.fields, |state, field| {
            state.add(field.argument.evaluate(doc)?.value())
        })
    }

    /// Makes each value at the path a key, an array counting as its elements.
    pub(crate) fn add_distinct(&mut self, path: &Path, doc: Doc) -> Result<()> {
        self.add_within(doc.as_value(), Some(path.as_str()))
    }

    /// Follows what is left of the path inside the value. In an array, a part names a position, or else a field of each.
    fn add_within(&mut self, value: Value, dotted: Option<&str>) -> Result<()> {
        let mut add = |value| self.merge_states(value, std::iter::empty());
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

    /// Visits each key with its states.
    pub(crate) fn consume(
        self,
        mut visit: impl FnMut(Value, &mut dyn Iterator<Item = State>) -> Result<()>,
    ) -> Result<()> {
        let mut states = self.states.into_iter();
        self.keys.iter().try_for_each(|key| visit(key, &mut states.by_ref().take(self.accumulators.len())))
    }

    /// Adds a group of the same spec, whose documents count as coming later.
    pub(crate) fn merge_states(&mut self, key: Value, later: impl Iterator<Item = State>) -> Result<()> {
        self.update(key, later, |state, later| {
            state.merge(later);
            Ok(())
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
        for (state, input) in self.entry(key).iter_mut().zip(inputs) {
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
        self.keys.held_bytes() + size_of_val(&self.states[..]) + self.state_heap_bytes
    }

    /// Leaves no group, and none of the memory.
    pub(crate) fn take(&mut self) -> Groups {
        let accumulators = self.accumulators.clone();
        std::mem::replace(self, Groups { accumulators, ..Groups::default() })
    }

    /// Leaves no group, but keeps the memory for the next.
    pub(crate) fn clear(&mut self) {
        self.keys.clear();
        self.states.clear();
        self.state_heap_bytes = 0;
    }

    /// The key and the states of the group at this position.
    pub fn get(&self, position: usize) -> (Value<'_>, &[State]) {
        (self.keys.get(position), &self.states[position * self.accumulators.len()..][..self.accumulators.len()])
    }

    pub(crate) fn write_partial(&self, position: usize, out: &mut Writer) -> Result<()> {
        let (key, states) = self.get(position);
        out.put("", key);
        states.iter().try_for_each(|state| {
            state.write_partial(out);
            check_built_bytes(out.written_bytes())
        })
    }

    /// Writes the fields of the finished group at this position.
    pub fn write(&self, spec: &GroupSpec, position: usize, out: &mut Writer) -> Result<()> {
        let (key, states) = self.get(position);
        out.put("_id", key);
        let mut fields = spec.fields.iter().zip(states);
        fields.try_for_each(|(field, state)| check_built_bytes(out.put(&*field.name, state.finish()).written_bytes()))
    }
}
