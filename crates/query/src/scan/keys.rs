//! The places of rows in a sort order, read from columns wherever they can tell, so that no document is built.

use std::cmp::Ordering;

use smallvec::SmallVec;
use stipple_document::{Doc, Key, Kind, Lookup, Result, Value, ValueBuf, order};
use stipple_store::{ColumnId, Encoding, Resolved, Row, Segment, Shape, Table};

use super::by_shape::ByShape;
use super::compile::compare;
use super::mask::Mask;
use super::predicate::Predicate;
use super::scanner::Effort;
use super::units::Place;
use crate::Sort;
use crate::filter::Comparison;

/// A sort by nothing leaves only its tie-break.
pub(super) static BY_ID: Sort = Sort { fields: Vec::new() };

/// Gives what [`Sort::key`] would.
pub(super) struct Keys<'a> {
    table: &'a Table,
    sort: &'a Sort,
    /// The part that `sources` describes, by shape.
    part: usize,
    sources: Vec<Source>,
    built: Vec<u8>,
}

#[derive(Clone)]
enum Source {
    Unknown,
    /// For each field of the key, its column unless it is missing.
    Columns(SmallVec<[Option<ColumnId>; 4]>),
    Document,
}

impl<'a> Keys<'a> {
    pub fn new(table: &'a Table, sort: &'a Sort) -> Keys<'a> {
        Keys { table, sort, part: 0, sources: Vec::new(), built: Vec::new() }
    }

    pub fn of(&mut self, row: Row) -> Result<Key> {
        let (part, row) = match row {
            Row::Segment { part, row } => (part, row),
            Row::Memtable { page, slot } => return self.sort.key(self.table.memtable().pages()[page].document(slot)),
        };
        let segment = self.table.parts()[part].segment();
        if std::mem::replace(&mut self.part, part) != part || self.sources.is_empty() {
            self.sources.clear();
            self.sources.resize(segment.shapes().len(), Source::Unknown);
        }
        let shape = segment.shape_of(row)?;
        if let Source::Unknown = self.sources[shape] {
            let column = |(path, _)| match segment.shapes()[shape].resolve(path) {
                Resolved::Missing => Some(None),
                Resolved::Column(column) => Some(Some(column)),
                _ => None,
            };
            let columns = self.sort.key_fields().map(column).collect::<Option<_>>();
            self.sources[shape] = columns.map_or(Source::Document, Source::Columns);
        }
        let Source::Columns(columns) = &self.sources[shape] else {
            self.built.clear();
            segment.write_document(row, &mut self.built)?;
            return self.sort.key(Doc::trusted(&self.built));
        };
        let (mut key, mut buffer) = (Key::MIN, [0; 12]);
        for (column, (_, descending)) in columns.iter().zip(self.sort.key_fields()) {
            let value = column.map_or(Ok(Value::NULL), |column| segment.column(column).value(row, &mut buffer))?;
            key.push_directed(value, descending);
        }
        Ok(key)
    }
}

/// A row in a sort order, which rules out those that come after it a block at a time.
pub(super) struct Cutoff<'a> {
    table: &'a Table,
    sort: &'a Sort,
    row: Row,
    /// The row's value for each field of the key, up to the first that meets an array. Read at the first use.
    values: Option<Vec<ValueBuf>>,
    /// The part that `later` was compiled for.
    part: usize,
    later: ByShape<Predicate<'static>>,
}

impl<'a> Cutoff<'a> {
    pub fn new(table: &'a Table, sort: &'a Sort, row: Row) -> Cutoff<'a> {
        Cutoff { table, sort, row, values: None, part: 0, later: ByShape::new() }
    }

    pub fn row(&self) -> Row {
        self.row
    }

    /// The masked rows, less those that columns show to come later.
    pub fn contenders(&mut self, place: Place, mask: Mask, effort: &mut Effort) -> Result<Mask> {
        let Place::Block { part, block } = place else { return Ok(mask) };
        let values = match &self.values {
            Some(values) => values,
            None => self.values.insert(self.read_values()?),
        };
        if std::mem::replace(&mut self.part, part) != part {
            self.later = ByShape::new();
        }
        let (segment, mut contenders) = (self.table.parts()[part].segment(), mask);
        let compile = |shape: &Shape| comes_later(self.sort, values, segment, shape);
        self.later.split(segment, block, mask, compile, |_, later, share| {
            contenders = contenders - later.select(segment, block, share, effort)?;
            Ok(())
        })?;
        Ok(contenders)
    }

    fn read_values(&self) -> Result<Vec<ValueBuf>> {
        let mut built = Vec::with_capacity(256);
        self.table.write_document(self.row, &mut built)?;
        let doc = Doc::trusted(&built);
        let found = self.sort.fields.iter().map(|field| field.path.lookup(doc));
        let value = |found| match found {
            Lookup::Missing => Some(ValueBuf::NULL),
            Lookup::Found(value) if value.kind != Kind::Array => Some(value.to_buf()),
            _ => None,
        };
        Ok(found.chain([doc.id().map_or(Lookup::Missing, Lookup::Found)]).map_while(value).collect())
    }
}

/// Passes only rows that come after one with these values. It may miss some, such as those with NaN.
fn comes_later(sort: &Sort, values: &[ValueBuf], segment: &Segment, shape: &Shape) -> Result<Predicate<'static>> {
    let fields: SmallVec<[_; 4]> = sort.key_fields().zip(values).collect();
    fields.into_iter().try_rfold(Predicate::Always(false), |by_later_fields, ((path, descending), value)| {
        let (value, resolved) = (value.as_value(), shape.resolve(path));
        let test = |comparison: Comparison| {
            let of_rank = |kind| order::rank(kind).cmp(&order::rank(value.kind));
            Ok(match resolved {
                Resolved::Missing => Predicate::Always(comparison.holds(of_rank(Kind::Null))),
                Resolved::Column(id) => match (segment.column(id), of_rank(segment.column(id).kind())) {
                    (column, Ordering::Equal) if column.encoding() != Encoding::Constant => {
                        compare(id, column, comparison, value)?.unwrap_or(Predicate::Always(false))
                    }
                    (_, ranks) => Predicate::Always(comparison.holds(ranks)),
                },
                _ => Predicate::Always(false),
            })
        };
        let tied = Predicate::join([test(Comparison::Eq), Ok(by_later_fields)], true);
        Predicate::join([test(if descending { Comparison::Lt } else { Comparison::Gt }), tied], false)
    })
}
