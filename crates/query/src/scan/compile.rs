//! From a filter to a predicate for each shape of a segment. What columns cannot answer exactly is left to documents.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use stipple_document::{Doc, Kind, Number, Path, Result, Value, order};
use stipple_geo::{Rect, Region, Zone};
use stipple_store::{Column, ColumnId, Encoding, Location, Resolved, Segment, Shape, Table};

use super::boxes::{Axes, Stored};
use super::by_shape::Same;
use super::predicate::{IntegerSet, Predicate, Verdicts, Word};
use super::reached;
use super::units::is_boxed;
use crate::expr::Operator;
use crate::filter::{Comparison, Test};
use crate::{Expr, Filter, Pattern};

/// Up to this many values, `$in` is quicker as a comparison for each than as a lookup for each row.
const COMPARED_INTEGERS_MAX: usize = 4;
const COMPARED_DOUBLES_MAX: usize = 32;

pub(super) struct Compiler<'a> {
    table: &'a Table,
    segment: &'a Segment,
    /// Tests that are costly to compile, by column and address, so that the shapes of a segment can share them.
    known: BTreeMap<(ColumnId, usize), Predicate<'a>>,
}

impl<'a> Compiler<'a> {
    pub fn new(table: &'a Table, segment: &'a Segment) -> Compiler<'a> {
        Compiler { table, segment, known: BTreeMap::new() }
    }

    pub fn compile(&mut self, filter: &'a Filter, shape: &Shape) -> Result<Predicate<'a>> {
        match filter {
            Filter::And(members) | Filter::Or(members) => {
                let compiled = members.iter().map(|member| self.compile(member, shape));
                Predicate::join(compiled, matches!(filter, Filter::And(_)))
            }
            Filter::Not(inner) => Ok(self.compile(inner, shape)?.negated()),
            Filter::Expr(expr) => Ok(self.expression(expr, shape)?.unwrap_or(Predicate::Documents(Same(filter)))),
            Filter::Schema(_) | Filter::Sample(..) => Ok(Predicate::Documents(Same(filter))),
            Filter::Inside(inside) => Ok(match (Stored::of(self.segment, shape, &inside.fields), &inside.zone) {
                (Stored::Nowhere, _) => Predicate::Always(false),
                (Stored::Documents, _) => Predicate::Documents(Same(filter)),
                // A block that crosses one side needs only one of its columns decoded.
                (Stored::Columns(Axes([Some(x), Some(y), _])), &Zone::Rectangle(Rect { min, max })) => {
                    Predicate::And(vec![Predicate::Doubles(x, min.x..=max.x), Predicate::Doubles(y, min.y..=max.y)])
                }
                (Stored::Columns(axes), zone) => Predicate::Inside(axes, Same(zone)),
            }),
            Filter::Field(path, Test::Within(region)) => self.in_region(filter, path, region, shape),
            Filter::Field(path, test) => {
                Ok(self.on_path(path, test, shape)?.unwrap_or(Predicate::Documents(Same(filter))))
            }
        }
    }

    /// Comparisons of a column with a constant, and logic over them. In an expression, values of any types compare.
    fn expression(&self, expr: &Expr, shape: &Shape) -> Result<Option<Predicate<'a>>> {
        let Expr::Call(operator, arguments) = expr else { return Ok(None) };
        let (path, operand, is_mirrored) = match (operator, &arguments[..]) {
            (Operator::And | Operator::Or, members) => {
                let members = members.iter().map(|member| self.expression(member, shape));
                let Some(members) = members.collect::<Result<Option<Vec<_>>>>()? else { return Ok(None) };
                return Predicate::join(members.into_iter().map(Ok), *operator == Operator::And).map(Some);
            }
            (_, [Expr::Field(path), Expr::Literal(operand)]) => (path, operand.as_value(), false),
            (_, [Expr::Literal(operand), Expr::Field(path)]) => (path, operand.as_value(), true),
            _ => return Ok(None),
        };
        // NaN is below every number here and has no order in a filter, so "less" goes as the negation of its opposite.
        let (comparison, is_negated) = match (operator, is_mirrored) {
            (Operator::Eq, _) => (Comparison::Eq, false),
            (Operator::Ne, _) => (Comparison::Eq, true),
            (Operator::Gt, false) | (Operator::Lt, true) => (Comparison::Gt, false),
            (Operator::Gte, false) | (Operator::Lte, true) => (Comparison::Gte, false),
            (Operator::Lt, false) | (Operator::Gt, true) => (Comparison::Gte, true),
            (Operator::Lte, false) | (Operator::Gte, true) => (Comparison::Gt, true),
            _ => return Ok(None),
        };
        let Resolved::Column(id) = shape.resolve(path.as_str()) else { return Ok(None) };
        let column = self.segment.column(id);
        let holds = match order::rank(column.kind()).cmp(&order::rank(operand.kind)) {
            std::cmp::Ordering::Equal => compare(id, column, comparison, operand)?,
            by_type => Some(Predicate::Always(comparison.holds(by_type))),
        };
        reached("compared in an expression");
        Ok(holds.map(|holds| if is_negated { holds.negated() } else { holds }))
    }

    fn in_region(&self, filter: &'a Filter, path: &Path, region: &'a Region, shape: &Shape) -> Result<Predicate<'a>> {
        let segment = self.segment;
        let boxed = is_boxed(self.table, path) && segment.spatial(self.table.layout()).is_some();
        Ok(match segment.location_at(shape, path) {
            Location::None => Predicate::Always(false),
            Location::Columns { x, y, geojson_type: None } if boxed => Predicate::Within { x, y, region, boxed },
            Location::Columns { x, y, geojson_type: None } => {
                let finite = |column| Predicate::Doubles(column, f64::MIN..=f64::MAX);
                Predicate::And(vec![Predicate::Within { x, y, region, boxed }, finite(x), finite(y)])
            }
            Location::Columns { x, y, geojson_type: Some(column) } => {
                reached("GeoJSON columns");
                let (point, Rect { min, max }) = (Value::new(Kind::String, b"\x06\0\0\0Point\0"), Rect::GLOBE);
                // A block's bounds nearly always settle all but the first.
                Predicate::And(vec![
                    Predicate::Within { x, y, region, boxed },
                    compare_integers(
                        Word { column, part: 0 },
                        Comparison::Eq,
                        equal_codes(segment.column(column), point)?,
                    ),
                    Predicate::Doubles(x, min.x..=max.x),
                    Predicate::Doubles(y, min.y..=max.y),
                ])
            }
            Location::Document => {
                let test = match self.table.layout().checks_geometries_at(path) {
                    true => Predicate::Checked(Same(filter)),
                    false => Predicate::Documents(Same(filter)),
                };
                if boxed { Predicate::And(vec![Predicate::Meeting(region), test]) } else { test }
            }
        })
    }

    fn on_path(&mut self, path: &Path, test: &'a Test, shape: &Shape) -> Result<Option<Predicate<'a>>> {
        Ok(Some(match (shape.resolve(path.as_str()), test) {
            (Resolved::Missing, _) => Predicate::Always(test.accepts(None)?),
            (Resolved::Column(column), _) => self.on_column(column, test)?,
            (Resolved::Array(_) | Resolved::Document(_), Test::Exists) => Predicate::Always(true),
            (Resolved::Array(members), Test::Size(size)) => Predicate::Always(members.len() == *size),
            (Resolved::Array(members), Test::AnyValue(filter)) => {
                reached("matched elements");
                Predicate::join(members.iter().map(|&member| self.on_element(member, filter)), false)?
            }
            (Resolved::Array(members), _) if is_about_scalars(test) => {
                reached("array members");
                Predicate::join(members.iter().map(|&member| self.on_column(member, test)), false)?
            }
            (Resolved::Document(_), _) if is_about_scalars(test) => Predicate::Always(false),
            (_, Test::Compare(Comparison::Eq, operand)) if shape.members(path.as_str()).is_some() => {
                return self.equal_to(path.as_str(), operand.as_value(), shape);
            }
            _ => return element_at(path, shape).map(|column| self.on_column(column, test)).transpose(),
        }))
    }

    /// Equality with a whole value, such as the document that names a sensor, as that of each of its columns.
    fn equal_to(&self, path: &str, operand: Value, shape: &Shape) -> Result<Option<Predicate<'a>>> {
        if let Resolved::Column(id) = shape.resolve(path) {
            return compare(id, self.segment.column(id), Comparison::Eq, operand);
        }
        let Some(names) = shape.members(path) else { return Ok(None) };
        let has_names = |doc: &Doc| doc.iter().map(|(name, _)| name).eq(names.iter().map(|name| name.as_bytes()));
        let Some(wanted) = operand.as_doc().filter(has_names) else { return Ok(Some(Predicate::Always(false))) };
        reached("equal documents");
        let each = wanted.fields().map(|(name, value)| self.equal_to(&format!("{path}.{name}"), value, shape));
        let Some(each) = each.collect::<Result<Option<Vec<_>>>>()? else { return Ok(None) };
        Predicate::join(each.into_iter().map(Ok), true).map(Some)
    }

    /// The operators of an `$elemMatch`, on one element.
    fn on_element(&mut self, id: ColumnId, filter: &'a Filter) -> Result<Predicate<'a>> {
        match filter {
            Filter::And(members) | Filter::Or(members) => {
                let compiled = members.iter().map(|member| self.on_element(id, member));
                Predicate::join(compiled, matches!(filter, Filter::And(_)))
            }
            Filter::Not(inner) => Ok(self.on_element(id, inner)?.negated()),
            Filter::Field(_, test) => self.on_column(id, test),
            _ => unreachable!("operators on a value give only tests"),
        }
    }

    fn on_column(&mut self, id: ColumnId, test: &'a Test) -> Result<Predicate<'a>> {
        let (column, key) = (self.segment.column(id), (id, std::ptr::from_ref(test).addr()));
        if let Some(known) = self.known.get(&key) {
            return Ok(known.clone());
        }
        let fast = match test {
            _ if column.encoding() == Encoding::Constant => {
                Some(Predicate::Always(test.accepts(Some(Value::new(column.kind(), &[])))?))
            }
            Test::Exists => Some(Predicate::Always(true)),
            Test::Type(kinds) => Some(Predicate::Always(kinds.contains(&column.kind()))),
            Test::Size(_) | Test::Within(_) | Test::AnyValue(_) | Test::AnyDocument(_) => {
                Some(Predicate::Always(false))
            }
            Test::Compare(comparison, operand) => compare(id, column, *comparison, operand.as_value())?,
            Test::In(set) => one_of(id, column, test, set.iter())?,
            Test::Regex(pattern) if column.encoding() == Encoding::Text && column.kind() != Kind::Code => {
                Some(matching(id, column, self.segment.rows(), test, pattern)?)
            }
            Test::Regex(_) if !column.encoding().has_dictionary() => Some(Predicate::Always(false)),
            Test::Mod { .. } | Test::Bits(_) if matches!(column.kind(), Kind::Int32 | Kind::Int64) => {
                Some(Predicate::Words(id, Same(test)))
            }
            Test::Regex(_) | Test::Mod { .. } | Test::Bits(_) => None,
        };
        let predicate = fast.unwrap_or(Predicate::Values(id, Same(test)));
        if self.segment.shapes().len() > 1 && (column.encoding() == Encoding::Text || matches!(test, Test::In(_))) {
            self.known.insert(key, predicate.clone());
        }
        Ok(predicate)
    }
}

/// Whether the test is one that no array and no document passes as a whole.
fn is_about_scalars(test: &Test) -> bool {
    let is_scalar =
        |operand: Value| !matches!(operand.kind, Kind::Array | Kind::Document | Kind::MinKey | Kind::MaxKey);
    match test {
        Test::Compare(_, operand) => is_scalar(operand.as_value()),
        Test::In(set) => set.iter().all(is_scalar),
        Test::Mod { .. } | Test::Regex(_) | Test::Bits(_) => true,
        _ => false,
    }
}

/// The column of a path that ends with a position in an array of scalars.
fn element_at(path: &Path, shape: &Shape) -> Option<ColumnId> {
    let (array, position) = path.as_str().rsplit_once('.')?;
    match (shape.resolve(array), position.as_bytes()) {
        (Resolved::Array(members), [digit @ b'0'..=b'9']) => members.get(usize::from(digit - b'0')).copied(),
        _ => None,
    }
}

/// A prefix is a range of the dictionary, which is sorted. Where strings repeat, each is searched once.
fn matching<'a>(id: ColumnId, column: Column, rows: usize, test: &'a Test, pattern: &Pattern) -> Result<Predicate<'a>> {
    let (mut codes, mut suffices) = (0..column.dictionary_len() as i128, false);
    if let Some(([start, end], is_exact)) = pattern.span() {
        reached("prefix of strings");
        codes = equal_codes(column, start.as_value())?.start..equal_codes(column, end.as_value())?.start;
        suffices = is_exact;
    }
    let search = match column.dictionary_len() * 2 <= rows {
        _ if suffices => Predicate::Always(true),
        true => Predicate::Entries(id, Same(test), Verdicts::default()),
        false => Predicate::Values(id, Same(test)),
    };
    Predicate::join([compare_integers(Word { column: id, part: 0 }, Comparison::Eq, codes), search].map(Ok), true)
}

fn one_of<'a, 'b>(
    id: ColumnId,
    column: Column,
    test: &'a Test,
    operands: impl ExactSizeIterator<Item = Value<'b>>,
) -> Result<Option<Predicate<'a>>> {
    let among = |part, members| Predicate::Among(Word { column: id, part }, Arc::new(IntegerSet::new(members)));
    match column.encoding() {
        Encoding::Double if operands.len() > COMPARED_DOUBLES_MAX => return Ok(None),
        // The counter alone turns nearly all other ids away.
        Encoding::ObjectId => {
            let counters = operands.filter_map(|operand| Some(Column::object_id_words(operand.as_object_id()?)[2]));
            return Ok(Some(Predicate::And(vec![among(2, counters.collect()), Predicate::Values(id, Same(test))])));
        }
        _ => {}
    }
    let each = operands.map(|operand| compare(id, column, Comparison::Eq, operand));
    let Some(each) = each.collect::<Result<Option<Vec<_>>>>()? else { return Ok(None) };
    let integer = |equal: &Predicate| match equal {
        Predicate::Integers(_, only) => Some(*only.start()),
        _ => None,
    };
    let integers: Vec<i64> = each.iter().filter_map(integer).collect();
    if integers.len() > COMPARED_INTEGERS_MAX {
        reached("integer set");
        return Ok(Some(among(0, integers)));
    }
    Predicate::join(each.into_iter().map(Ok), false).map(Some)
}

/// A comparison as ranges of the column's own values, if the operand can be placed among them exactly.
pub(super) fn compare(
    id: ColumnId,
    column: Column,
    comparison: Comparison,
    operand: Value,
) -> Result<Option<Predicate<'static>>> {
    if order::rank(column.kind()) != order::rank(operand.kind) {
        return Ok((!matches!(operand.kind, Kind::MinKey | Kind::MaxKey)).then_some(Predicate::Always(false)));
    }
    // The integers that equal the operand: none, for one that falls between two.
    let equal = match (column.kind(), operand.as_number()) {
        (Kind::Double, Some(number)) => return Ok(compare_doubles(id, comparison, number)),
        (Kind::Int32 | Kind::Int64, Some(number)) => match (number.to_i64(), number) {
            (Some(whole), _) => only(whole),
            (None, Number::Double(value)) if !value.is_nan() => {
                let above = value.ceil().clamp(-1e20, 1e20) as i128;
                above..above
            }
            _ => return Ok(None),
        },
        (Kind::Date, _) => only(operand.as_date().expect("the ranks are equal")),
        (Kind::Bool, _) => only(operand.is_truthy().into()),
        (Kind::ObjectId, _) => return Ok(operand.as_object_id().map(|bytes| compare_ids(id, comparison, bytes))),
        _ if column.encoding() == Encoding::Text => equal_codes(column, operand)?,
        _ => return Ok(None),
    };
    Ok(Some(compare_integers(Word { column: id, part: 0 }, comparison, equal)))
}

fn only(value: i64) -> Range<i128> {
    i128::from(value)..i128::from(value) + 1
}

fn compare_integers(word: Word, comparison: Comparison, equal: Range<i128>) -> Predicate<'static> {
    let (min, max) = match comparison {
        Comparison::Eq => (equal.start, equal.end - 1),
        Comparison::Lt => (i128::MIN, equal.start - 1),
        Comparison::Lte => (i128::MIN, equal.end - 1),
        Comparison::Gt => (equal.end, i128::MAX),
        Comparison::Gte => (equal.start, i128::MAX),
    };
    let (min, max) = (min.max(i64::MIN.into()), max.min(i64::MAX.into()));
    if min > max { Predicate::Always(false) } else { Predicate::Integers(word, min as i64..=max as i64) }
}

/// ObjectIds compare by their first part that differs.
fn compare_ids(column: ColumnId, comparison: Comparison, operand: [u8; 12]) -> Predicate<'static> {
    reached("compared ids");
    let words = Column::object_id_words(operand);
    let on_part = |part: usize, comparison| compare_integers(Word { column, part }, comparison, only(words[part]));
    [0, 1].into_iter().rfold(on_part(2, comparison), |later, part| {
        let tied = Predicate::And(vec![on_part(part, Comparison::Eq), later]);
        match comparison {
            Comparison::Eq => tied,
            Comparison::Lt | Comparison::Lte => Predicate::Or(vec![on_part(part, Comparison::Lt), tied]),
            Comparison::Gt | Comparison::Gte => Predicate::Or(vec![on_part(part, Comparison::Gt), tied]),
        }
    })
}

fn compare_doubles(id: ColumnId, comparison: Comparison, operand: Number) -> Option<Predicate<'static>> {
    let value = operand.to_f64();
    (value.is_finite() && operand.compare(Number::Double(value)).is_eq()).then(|| {
        let wanted = match comparison {
            Comparison::Eq => value..=value,
            Comparison::Lt => f64::NEG_INFINITY..=value.next_down(),
            Comparison::Lte => f64::NEG_INFINITY..=value,
            Comparison::Gt => value.next_up()..=f64::INFINITY,
            Comparison::Gte => value..=f64::INFINITY,
        };
        Predicate::Doubles(id, wanted)
    })
}

/// The codes of the strings that equal the operand: one, or none.
pub(super) fn equal_codes(column: Column, operand: Value) -> Result<Range<i128>> {
    let (mut low, mut high) = (0, column.dictionary_len());
    while low < high {
        let middle = low + (high - low) / 2;
        match order::compare(column.entry(middle as i64)?, operand) {
            std::cmp::Ordering::Less => low = middle + 1,
            std::cmp::Ordering::Greater => high = middle,
            std::cmp::Ordering::Equal => return Ok(only(middle as i64)),
        }
    }
    Ok(low as i128..low as i128)
}
