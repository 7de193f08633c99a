//! `$group`: what to compute, and the partial results that threads and shards merge.

mod state;
mod sum;

use stipple_document::{Doc, Kind, Result, Value, Writer, bail};

pub use state::State;
pub use sum::Sum;

use crate::{Expr, ValueSet, check_blocking_bytes, check_built_bytes};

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
#[derive(Clone, Debug)]
pub struct Groups {
    accumulators: Vec<Accumulator>,
    keys: ValueSet,
    states: Vec<State>,
    state_heap_bytes: usize,
}

impl Groups {
    pub fn new(spec: &GroupSpec) -> Groups {
        let accumulators = spec.fields.iter().map(|field| field.accumulator).collect();
        Groups { accumulators, keys: ValueSet::default(), states: Vec::new(), state_heap_bytes: 0 }
    }

    pub fn len(&self) -> usize {
        self.keys.len()
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// The states of the key's group, which is made if it is new, for a kernel to feed with numbers.
    #[inline]
    pub fn entry(&mut self, key: Value) -> Result<&mut [State]> {
        let (position, new) = self.keys.insert(key);
        if new {
            self.states.extend(self.accumulators.iter().map(|&accumulator| State::new(accumulator)));
            self.check_memory()?;
        }
        Ok(&mut self.states[position * self.accumulators.len()..][..self.accumulators.len()])
    }

    /// Adds this many documents to a group whose fields all count them.
    pub(crate) fn add_count(&mut self, key: Value, count: u64) -> Result<()> {
        if count > 0 {
            let sums = self.entry(key)?.iter_mut().filter_map(State::sum_mut);
            sums.for_each(|sum| sum.add_integers(count.into(), count, false));
        }
        Ok(())
    }

    /// Adds one document with the general evaluator.
    pub fn add(&mut self, spec: &GroupSpec, doc: Doc) -> Result<()> {
        self.update(spec.key.evaluate(doc)?.or_null(), &spec.fields, |state, field| {
            state.add(field.argument.evaluate(doc)?.value())
        })
    }

    /// Adds groups of the same spec, whose documents count as coming later.
    pub fn merge(&mut self, later: Groups) -> Result<()> {
        if self.is_empty() {
            *self = later;
            return Ok(());
        }
        let mut states = later.states.into_iter();
        later.keys.iter().try_for_each(|key| {
            self.update(key, states.by_ref(), |state, later| {
                state.merge(later);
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
    fn update<T>(
        &mut self,
        key: Value,
        inputs: impl IntoIterator<Item = T>,
        apply: impl Fn(&mut State, T) -> Result<()>,
    ) -> Result<()> {
        let mut heap_bytes = self.state_heap_bytes;
        for (state, input) in self.entry(key)?.iter_mut().zip(inputs) {
            let before = state.heap_bytes();
            apply(state, input)?;
            heap_bytes = (heap_bytes + state.heap_bytes()).saturating_sub(before);
            check_blocking_bytes("$group", heap_bytes)?;
        }
        self.state_heap_bytes = heap_bytes;
        self.check_memory()
    }

    fn check_memory(&self) -> Result<()> {
        check_blocking_bytes("$group", self.keys.held_bytes() + size_of_val(&self.states[..]) + self.state_heap_bytes)
    }

    /// The key and the states of the group at this position.
    pub fn get(&self, position: usize) -> (Value<'_>, &[State]) {
        (self.keys.get(position), &self.states[position * self.accumulators.len()..][..self.accumulators.len()])
    }

    pub(crate) fn write_partial(&self, position: usize, out: &mut Writer) -> Result<()> {
        let (key, states) = self.get(position);
        out.put("", key);
        states.iter().try_for_each(|state| check_built_bytes(out.put("", state.partial()).written_bytes()))
    }

    /// Writes the fields of the finished group at this position.
    pub fn write(&self, spec: &GroupSpec, position: usize, out: &mut Writer) -> Result<()> {
        let (key, states) = self.get(position);
        out.put("_id", key);
        let mut fields = spec.fields.iter().zip(states);
        fields.try_for_each(|(field, state)| check_built_bytes(out.put(&*field.name, state.finish()).written_bytes()))
    }
}
