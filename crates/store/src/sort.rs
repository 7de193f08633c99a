//! Puts the rows of a new segment in the order of their values: for an index, or for storage without a geo index.

use std::collections::BTreeSet;

use stipple_document::{Doc, Key, KeyForm, Kind, Path, Series, Value, visit_index_keys};

use crate::block::flip_order;
use crate::encoding::{ValueBytes, ordinal_of};
use crate::fault::Result;
use crate::format::IndexHeader;
use crate::layout::{Layout, single_value};
use crate::radix::{sort_rows, words};
use crate::schema::covering_column;
use crate::shape::{ColumnId, Resolved, Shape};
use crate::source::Source;

/// Readings are told apart by at most this many of the values in their meta field.
const META_COLUMNS_MAX: usize = 16;
/// A field with more columns than this is read from whole documents, which takes less memory.
const FIELD_COLUMNS_MAX: usize = 24;

/// The order in which to store rows that have no geo index.
///
/// A hashed key gives way to `_id`: its order would scatter neighbours that compress well, and help no search.
pub(crate) fn key_order(source: &dyn Source, layout: &Layout) -> Result<Vec<u32>> {
    if let Some(series) = layout.series() {
        return series_order(source, series);
    }
    let rows: Vec<u32> = (0..source.shapes().len() as u32).collect();
    let path = match layout.key_fields() {
        [only] if only.form == KeyForm::Value => &only.path,
        [first, ..] if first.form != KeyForm::Hash => {
            let mut document = Vec::new();
            let with_key = |&row: &u32| {
                document.clear();
                source.write_document(row as usize, &mut document)?;
                Ok((layout.key_of(Doc::trusted(&document)), row))
            };
            return rows.iter().map(with_key).collect::<Result<_>>().map(sort_by_key);
        }
        _ => &layout.orders()[0][0],
    };
    Ok(Values::read(source, path)?.sort(&rows)?.rows)
}

/// The readings of each series together, by time. No search relies on it, so the series need not be in BSON's order.
pub(crate) fn series_order(source: &dyn Source, series: &Series) -> Result<Vec<u32>> {
    let schema = source.schema();
    let metas = series.meta.iter().flat_map(|meta| schema.columns_in(meta)).take(META_COLUMNS_MAX);
    let columns: Vec<ColumnId> = metas.chain(schema.column_at(&series.time, Kind::Date)).collect();
    let rows = (0..source.shapes().len() as u32).collect();
    columns.iter().try_rfold(rows, |rows, &column| Ok(sort_rows(rows, &column_keys(source, column)?)))
}

/// Words that are equal where the column's values are, and sort as its dates, integers and strings do. A row that lacks
/// the column has the least.
pub(crate) fn column_keys(source: &dyn Source, column: ColumnId) -> Result<Vec<Vec<i64>>> {
    let (schema, mut lanes) = (source.schema(), source.read_column(column)?);
    let has_column = Vec::from_iter(schema.shapes.iter().map(|it| it.leaves.iter().any(|leaf| leaf.column == column)));
    let ranks = (schema.columns[column].kind == Kind::String).then(|| string_ranks(source, column));
    for lane in &mut lanes {
        for (word, &shape) in lane.iter_mut().zip(source.shapes()) {
            *word = match &ranks {
                _ if !has_column[usize::from(shape)] => i64::MIN,
                Some(ranks) => ranks[*word as usize],
                None => *word,
            };
        }
    }
    Ok(lanes)
}

/// By code.
fn string_ranks(source: &dyn Source, column: ColumnId) -> Vec<i64> {
    let dictionary = source.dictionary(column);
    let mut ranks = vec![0; dictionary.len()];
    dictionary.string_order().iter().zip(0..).for_each(|(&code, rank)| ranks[code as usize] = rank);
    ranks
}

fn sort_by_key(mut keyed: Vec<(Key, u32)>) -> Vec<u32> {
    keyed.sort_by(|left, right| left.0.cmp(&right.0));
    keyed.iter().map(|&(_, row)| row).collect()
}

#[derive(Clone)]
pub(crate) struct Sorted {
    pub rows: Vec<u32>,
    /// The rows after these have an array on the path.
    pub sorted_rows: usize,
    /// The type among whose ordinals every value stands, if there is one.
    pub ordinal_kind: Option<Kind>,
}

impl Sorted {
    /// Whether these are ObjectIds, whose ranges seldom meet those of other segments, and storing them takes a lane.
    pub fn is_worth_deriving(&self, stored: &[u32]) -> bool {
        self.ordinal_kind == Some(Kind::ObjectId) && self.rows != stored
    }

    pub fn derived_header(path: &Path, rows: usize) -> IndexHeader {
        let (sorted_rows, ordinal_type) = (rows as u32, Kind::ObjectId as u32);
        IndexHeader { path: path.to_string(), sorted_rows, ordinal_type, is_derived: true, ..IndexHeader::default() }
    }
}

/// The values at one path.
pub(crate) struct Values<'a> {
    source: &'a dyn Source,
    path: &'a Path,
    by_shape: Vec<Resolved<'a>>,
    /// For each shape in which no one column has the value, that of a document with only the path's first field. It is
    /// empty if the field is too wide.
    narrowed: Vec<Option<Shape>>,
    /// By column, the lanes of those that are needed.
    lanes: Vec<Vec<Vec<i64>>>,
    value: ValueBytes,
    words: Vec<i64>,
    document: Vec<u8>,
}

impl<'a> Values<'a> {
    pub fn read(source: &'a dyn Source, path: &'a Path) -> Result<Values<'a>> {
        let schema = source.schema();
        let by_shape: Vec<Resolved> = schema.shapes.iter().map(|shape| shape.resolve(path.as_str())).collect();
        let field = path.as_str().split('.').next().expect("a split has a first piece").as_bytes();
        let narrow = |(shape, resolved): (&Shape, &Resolved)| {
            let is_plain = matches!(resolved, Resolved::Missing | Resolved::Column(_));
            (!is_plain && !shape.is_raw()).then(|| shape.narrowed(&|name| name == field))
        };
        let mut narrowed = Vec::from_iter(schema.shapes.iter().zip(&by_shape).map(narrow));
        let mut needed = BTreeSet::from_iter(narrowed.iter().flatten().flat_map(|it| &it.leaves).map(|it| it.column));
        if needed.len() > FIELD_COLUMNS_MAX {
            (narrowed, needed) = Default::default();
        }
        for (shape, resolved) in schema.shapes.iter().zip(&by_shape) {
            match *resolved {
                Resolved::Column(column) => _ = needed.insert(column),
                _ if shape.is_raw() => _ = needed.insert(shape.leaves[0].column),
                _ => {}
            }
        }
        let mut lanes = vec![Vec::new(); schema.columns.len()];
        for column in needed {
            lanes[column] = source.read_column(column)?;
        }
        let (value, words, document) = Default::default();
        Ok(Values { source, path, by_shape, narrowed, lanes, value, words, document })
    }

    pub fn rows(&self) -> usize {
        self.source.shapes().len()
    }

    fn shape_of(&self, row: u32) -> usize {
        self.source.shapes()[row as usize].into()
    }

    /// As much of a row as has the path.
    fn document(&mut self, row: u32) -> Result<Doc<'_>> {
        let (source, shape) = (self.source, self.shape_of(row));
        let entry = |column, code: i64| Ok(source.dictionary(column).get(code as usize));
        let whole = &source.schema().shapes[shape];
        if whole.is_raw() {
            let column = whole.leaves[0].column;
            return entry(column, self.lanes[column][0][row as usize]).map(Doc::trusted);
        }
        self.document.clear();
        if let Some(Some(narrow)) = self.narrowed.get(shape) {
            self.words.clear();
            self.words.extend(narrow.leaves.iter().flat_map(|leaf| words(&self.lanes[leaf.column], row)));
            narrow.write(&self.words, entry, &mut self.document)?;
        } else {
            source.write_document(row as usize, &mut self.document)?;
        }
        Ok(Doc::trusted(&self.document))
    }

    /// None if an array is on the path.
    pub fn get(&mut self, row: u32) -> Result<Option<Value<'_>>> {
        let column = match self.by_shape[self.shape_of(row)] {
            Resolved::Missing => return Ok(Some(Value::NULL)),
            Resolved::Column(column) => column,
            Resolved::Array(_) => return Ok(None),
            _ => return Ok(single_value(self.path, self.document(row)?)),
        };
        let (of, mut own) = (self.source.schema().columns[column], [0; 3]);
        own.iter_mut().zip(words(&self.lanes[column], row)).for_each(|(place, word)| *place = word);
        if of.encoding.has_dictionary() {
            return Ok(Some(Value::new(of.kind, self.source.dictionary(column).get(own[0] as usize))));
        }
        of.encoding.poke(&own, &mut self.value);
        Ok(Some(Value::new(of.kind, &self.value[..of.encoding.template_bytes()])))
    }

    pub fn may_have_arrays(&self) -> bool {
        self.by_shape.iter().any(|resolved| matches!(resolved, Resolved::Array(_) | Resolved::Complex))
    }

    /// Visits a row's index keys at the path, and says whether an array is on it.
    pub fn visit_keys(&mut self, row: u32, mut visit: impl FnMut(Value)) -> Result<bool> {
        if matches!(self.by_shape[self.shape_of(row)], Resolved::Missing | Resolved::Column(_)) {
            visit(self.get(row)?.expect("the shape has no array there"));
            return Ok(false);
        }
        let (path, document) = (self.path, self.document(row)?);
        if let Some(value) = single_value(path, document) {
            visit(value);
            return Ok(false);
        }
        // The store takes any document. One that has no keys is in no index that could be asked for it.
        _ = visit_index_keys(path, document, visit);
        Ok(true)
    }

    /// Only the first and the last of the sorted rows, if one column of ObjectIds holds every value.
    pub fn object_id_ends(&self) -> Option<Sorted> {
        let column = covering_column(&self.source.schema().shapes, self.path)?;
        let [time, random, counter] = &self.lanes[column][..] else { return None };
        let ids = || time.iter().zip(random).zip(counter).zip(0..);
        let rows = vec![ids().min()?.1, ids().max()?.1];
        Some(Sorted { sorted_rows: rows.len(), rows, ordinal_kind: Some(Kind::ObjectId) })
    }

    /// Sorts all the rows. Those with equal values stay as they are in `order`.
    pub fn sort(&mut self, order: &[u32]) -> Result<Sorted> {
        let whole = |rows, ordinal_kind| Sorted { rows, sorted_rows: order.len(), ordinal_kind };
        if let Some(column) = covering_column(&self.source.schema().shapes, self.path) {
            match self.source.schema().columns[column].kind {
                kind @ (Kind::Int32 | Kind::Int64 | Kind::Date | Kind::ObjectId) => {
                    return Ok(whole(sort_by_words(order, &self.lanes[column]), Some(kind)));
                }
                Kind::Double => return Ok(whole(sort_by_words(order, &[self.double_keys(column)]), None)),
                Kind::String => return Ok(whole(sort_by_words(order, &[self.string_keys(column)]), None)),
                _ => {}
            }
        }
        if let Some((kind, ordinals)) = self.ordinals()? {
            return Ok(whole(sort_by_words(order, &ordinals), Some(kind)));
        }
        let (mut keyed, mut with_arrays) = (Vec::new(), Vec::new());
        for &row in order {
            match self.get(row)? {
                Some(value) => keyed.push((Key::of(value), row)),
                None => with_arrays.push(row),
            }
        }
        let sorted_rows = keyed.len();
        Ok(Sorted { rows: [sort_by_key(keyed), with_arrays].concat(), sorted_rows, ordinal_kind: None })
    }

    /// In BSON order every NaN is least, and the two zeros are equal.
    fn double_keys(&self, column: ColumnId) -> Vec<i64> {
        let key = |value: f64| if value.is_nan() { i64::MIN } else { flip_order((value + 0.0).to_bits() as i64) };
        self.lanes[column][0].iter().map(|&bits| key(f64::from_bits(bits as u64))).collect()
    }

    fn string_keys(&self, column: ColumnId) -> Vec<i64> {
        let ranks = string_ranks(self.source, column);
        self.lanes[column][0].iter().map(|&code| ranks[code as usize]).collect()
    }

    /// The high and low words of each row's ordinal, if every value stands among those of the first one's type.
    fn ordinals(&mut self) -> Result<Option<(Kind, [Vec<i64>; 2])>> {
        let (mut first_kind, mut highs, mut lows) = (None, Vec::new(), Vec::new());
        for row in 0..self.source.shapes().len() as u32 {
            let ordinal = self.get(row)?.and_then(|value| ordinal_of(value, *first_kind.get_or_insert(value.kind)));
            let Some(ordinal) = ordinal else { return Ok(None) };
            highs.push((ordinal >> 64) as i64);
            lows.push(ordinal as i64 ^ i64::MIN);
        }
        Ok(first_kind.map(|kind| (kind, [highs, lows])))
    }
}

fn sort_by_words(order: &[u32], keys: &[Vec<i64>]) -> Vec<u32> {
    // Ids usually come rising, which leaves no tie for `order` to break.
    let rows = 0..order.len() as u32;
    let is_rising = rows.clone().skip(1).all(|row| words(keys, row - 1).lt(words(keys, row)));
    if is_rising { rows.collect() } else { sort_rows(order.to_vec(), keys) }
}
