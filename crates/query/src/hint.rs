//! `hint`, with the `min` and `max` of `find`. A shard looks the index up in the table that it reads, so a hint costs
//! no request, and cannot name an index that has just been dropped.
//!
//! The plan then uses that index and no other. Its documents are the only results, and come in its order.

use std::sync::Arc;

use stipple_document::{
    Doc, DocBuf, FieldForm, IndexField, IndexSpec, Kind, Path, Result, Value, ValueBuf, bail, order,
};
use stipple_store::{Choice, Table};

use crate::filter::{Comparison, Test};
use crate::sort::SortField;
use crate::{Filter, Sort};

#[derive(Clone, Debug)]
pub struct Hint {
    target: Target,
    /// Keys of the index, in its order: the first that is wanted, and the first that is not.
    bounds: [Option<DocBuf>; 2],
}

#[derive(Clone, Debug)]
enum Target {
    /// A name or a key.
    Index(ValueBuf),
    /// No index. Documents are stored in no order of insertion, so backwards goes by `_id`.
    Natural { is_backward: bool },
}

/// What a hint makes of a query.
pub struct Hinted {
    pub table: Arc<Table>,
    pub filter: Filter,
    /// The order of results that have no other.
    pub order: Option<Sort>,
}

impl Hint {
    /// Refuses what is no hint at all. In a batch of writes, this alone fails the whole command.
    pub fn check_type(given: Value) -> Result<()> {
        if !matches!(given.kind, Kind::String | Kind::Document) {
            bail!(FailedToParse, "a hint is a string or an object, not {given}");
        }
        Ok(())
    }

    /// Reads `hint`, `min` and `max` among the fields of a command.
    pub(crate) fn of_command(command: Doc) -> Result<Option<Hint>> {
        let (mut hint, mut bounds, mut natural) = (None, [None, None], None);
        for (name, value) in command.iter().skip(1) {
            match (name, value.as_doc()) {
                (b"hint", _) => hint = Hint::parse(value)?,
                (b"min" | b"max", Some(key)) => {
                    bounds[usize::from(name == b"max")] = Some(key).filter(|key| !key.is_empty())
                }
                (b"min" | b"max", None) => {
                    bail!(TypeMismatch, "'{}' must be an object, not {value}", name.escape_ascii())
                }
                (b"sort", Some(sort)) => natural = sort.get("$natural").and_then(Value::to_i64),
                _ => {}
            }
        }
        let agrees = |direction, hint: &Hint| matches!(hint.target, Target::Natural { is_backward } if is_backward == (direction < 0));
        if natural.zip(hint.as_ref()).is_some_and(|(direction, hint)| !agrees(direction, hint)) {
            bail!(BadValue, "a sort by $natural takes no hint but $natural in the same direction");
        }
        match (hint, bounds) {
            (hint, [None, None]) => Ok(hint),
            (_, [Some(min), Some(max)]) if !min.iter().map(|it| it.0).eq(max.iter().map(|it| it.0)) => {
                bail!(51176, "'min' and 'max' must name the same fields, unlike {min} and {max}")
            }
            (Some(Hint { target: target @ Target::Index(_), .. }), _) => {
                Ok(Some(Hint { target, bounds: bounds.map(|it| it.map(Doc::to_buf)) }))
            }
            _ => bail!(NoQueryExecutionPlans, "'min' and 'max' need a hint that names an index"),
        }
    }

    /// Reads `{hint: ...}`, as a write carries it, or no bytes.
    pub fn of_statement(holder: &[u8]) -> Result<Option<Hint>> {
        Doc::or_empty(holder).values().next().map_or(Ok(None), Hint::parse)
    }

    /// Nothing for an empty object.
    fn parse(given: Value) -> Result<Option<Hint>> {
        Hint::check_type(given)?;
        let target = match given.as_doc().map(|key| (key.fields().next(), key.iter().count())) {
            Some((None, _)) => return Ok(None),
            Some((Some(("$natural", direction)), 1)) if matches!(direction.to_i64(), Some(1 | -1)) => {
                Target::Natural { is_backward: direction.to_i64() == Some(-1) }
            }
            Some((Some(("$natural", _)), _)) => bail!(BadValue, "a $natural hint holds only 1 or -1, unlike {given}"),
            Some((Some(("$hint", name)), 1)) if name.kind == Kind::String => Target::Index(name.to_buf()),
            _ => Target::Index(given.to_buf()),
        };
        Ok(Some(Hint { target, bounds: [None, None] }))
    }

    /// `is_search` says that the query has a nearest search, which takes only documents with a location.
    pub fn follow(&self, table: &Table, filter: &Filter, is_search: bool) -> Result<Hinted> {
        let named = match &self.target {
            Target::Index(named) => named.as_value(),
            &Target::Natural { is_backward: descending } => {
                let order = descending.then(|| Sort { fields: vec![SortField { path: Path::new("_id"), descending }] });
                return Ok(Hinted { table: Arc::new(table.choosing(Choice::NoIndex)), filter: filter.clone(), order });
            }
        };
        let mut found = table.offered().filter(|index| index.is_named_by(named));
        let index = match (found.next(), found.next()) {
            (Some(only), None) => only,
            (Some(_), Some(_)) => bail!(IndexNotFound, "several indexes have the key {named}; give the hint a name"),
            // Drivers' tests and object mappers recognise this message.
            (None, _) => bail!(BadValue, "hint provided does not correspond to an existing index: {named}"),
        };
        let is_within = |conjunct: &Filter| matches!(conjunct, Filter::Field(path, Test::Within(_)) if index.geo().is_some_and(|geo| geo.path == *path));
        let has_only_members = is_search || !index.is_partial && filter.conjuncts().iter().any(is_within);
        let members = if has_only_members { Filter::ALL } else { Filter::of_members(index)? };
        Ok(Hinted {
            table: Arc::new(table.choosing(Choice::Index(Box::new(index.clone())))),
            filter: filter.clone().and(members).and(self.between_bounds(index)?),
            order: order_of(index),
        })
    }

    fn between_bounds(&self, index: &IndexSpec) -> Result<Filter> {
        let [min, max] = self.bounds.each_ref().map(|bound| bound.as_ref().map(DocBuf::as_doc));
        for bound in [min, max].into_iter().flatten() {
            let names = index.fields.iter().filter(|field| field.form.is_ordered()).map(|field| field.path.as_str());
            if !bound.fields().map(|(name, _)| name).eq(names) || order_of(index).is_none() {
                bail!(
                    51174,
                    "'min' and 'max' must name the fields of an ordered index, unlike {bound} and {}",
                    index.key()
                );
            }
        }
        let mut filter = min.map_or(Filter::ALL, |min| beyond(&index.fields, min, true));
        if let Some((min, max)) = min.zip(max) {
            let mut pairs = index.fields.iter().zip(min.values().zip(max.values()));
            let rises =
                pairs.clone().find(|(_, (min, max))| !order::equal(*min, *max)).is_some_and(|(field, (min, max))| {
                    order::compare(min, max).is_lt() == (field.form == FieldForm::Ascending)
                });
            if !rises {
                bail!(51175, "'min' must come before 'max' in the index, unlike {min} and {max}");
            }
            filter = filter.and(pairs.next().map_or(Filter::ALL, |(first, ends)| searchable(&first.path, ends)));
        }
        Ok(filter.and(max.map_or(Filter::ALL, |max| beyond(&index.fields, max, false))))
    }
}

/// A hashed or geo index has no order that a user could rely on.
fn order_of(index: &IndexSpec) -> Option<Sort> {
    let field = |IndexField { path, form }: &IndexField| {
        form.is_ordered().then(|| SortField { path: path.clone(), descending: *form == FieldForm::Descending })
    };
    Some(Sort { fields: index.fields.iter().map(field).collect::<Option<_>>()? })
}

fn compare(path: &Path, comparison: Comparison, operand: Value) -> Filter {
    Filter::Field(path.clone(), Test::Compare(comparison, operand.to_buf()))
}

/// What two bounds of one type imply, in the form that narrows the search of an index.
fn searchable(path: &Path, (one, other): (Value, Value)) -> Filter {
    let [low, high] = if order::compare(one, other).is_le() { [one, other] } else { [other, one] };
    if order::rank(low.kind) != order::rank(high.kind) || low.is_nan() || low.kind == Kind::Null {
        return Filter::ALL;
    }
    compare(path, Comparison::Gte, low).and(compare(path, Comparison::Lte, high))
}

/// The keys from `bound` on if `is_after`, and otherwise those before it.
fn beyond(fields: &[IndexField], bound: Doc, is_after: bool) -> Filter {
    let (mut tied, mut alternatives) = (Filter::ALL, Vec::new());
    for (IndexField { path, form }, value) in fields.iter().zip(bound.values()) {
        let is_greater = is_after == (*form == FieldForm::Ascending);
        alternatives.extend(on_one_side(path, value, is_greater).into_iter().map(|side| tied.clone().and(side)));
        tied = tied.and(compare(path, Comparison::Eq, value));
    }
    alternatives.extend(is_after.then_some(tied));
    Filter::Or(alternatives)
}

/// The ways for a key to be greater or less than a value, in the order of all values. A comparison in a filter keeps
/// to one type.
fn on_one_side(path: &Path, value: Value, is_greater: bool) -> Vec<Filter> {
    let is_beyond = |kind| {
        order::rank(kind) != order::rank(value.kind) && (order::rank(kind) > order::rank(value.kind)) == is_greater
    };
    let kinds = (0..=u8::MAX).filter_map(Kind::from_byte).filter(|&kind| is_beyond(kind) && kind != Kind::Array);
    let mut ways = vec![Filter::Field(path.clone(), Test::Type(kinds.collect()))];
    let [nan, least] = [f64::NAN, f64::NEG_INFINITY].map(ValueBuf::from);
    match (is_greater, value.is_nan()) {
        (true, true) => ways.push(compare(path, Comparison::Gte, least.as_value())),
        (true, false) => ways.push(compare(path, Comparison::Gt, value)),
        (false, true) => {}
        (false, false) => {
            ways.push(compare(path, Comparison::Lt, value));
            ways.extend(value.kind.is_number().then(|| compare(path, Comparison::Eq, nan.as_value())));
        }
    }
    ways.extend(is_beyond(Kind::Null).then(|| compare(path, Comparison::Eq, Value::NULL)));
    ways.extend(is_beyond(Kind::Undefined).then(|| Filter::Field(path.clone(), Test::Size(0))));
    ways
}
