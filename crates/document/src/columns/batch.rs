//! A batch as it travels, `{rows, template, columns}`: checked once, and then read where it lies.

use std::ops::Range;

use super::{BatchWriter, Coded, Packed, bad};
use crate::{DOCUMENT_BYTES_MAX, DOCUMENT_DEPTH_MAX, Doc, DocBuf, Docs, Kind, Result, Value, Writer};

/// A reply has room for an error for each of this many.
pub const BATCH_ROWS_MAX: usize = 1 << 18;
/// A command has room for this much besides its options.
pub const BATCH_BYTES_MAX: usize = DOCUMENT_BYTES_MAX;
/// Bounds on a batch's size as documents. Long field names would otherwise let a small message claim gigabytes.
const EXPANDED_BYTES_MAX: usize = 48_000_000;
const PLAIN_EXPANDED_BYTES_MAX: usize = 256 << 20;
/// The field that [`ColumnBatch::with_ids`] adds to each row: its type, its name and its value.
const ADDED_ID_BYTES: usize = 1 + b"_id\0".len() + 12;

/// Within these, and with an `_id` added, each value of a template is a column in storage too.
const PLAIN_TEMPLATE_BYTES_MAX: usize = 3000;
const PLAIN_FIELDS_MAX: usize = 250;
const PLAIN_MEMBERS_MAX: usize = 8;
/// With strings of this length, no row comes near the limit on a document's size.
const PLAIN_STRING_BYTES_MAX: usize = 4096;

/// Documents of one shape, as a template and a column for each of its values. `B` holds the bytes.
#[derive(Clone, Debug)]
pub struct ColumnBatch<B = Vec<u8>> {
    bytes: B,
    rows: usize,
    template: Range<usize>,
    leaves: Vec<Leaf>,
    expanded_bytes: usize,
    is_plain: bool,
    has_strings: bool,
}

/// One value of the template, and its column.
#[derive(Clone, Debug)]
struct Leaf {
    kind: Kind,
    /// In the template.
    place: Range<usize>,
    /// In the batch.
    data: Range<usize>,
    /// The bytes of each row. A list has no such thing.
    width: Option<usize>,
    /// In the batch, the strings for which the data has codes.
    strings: Vec<Range<usize>>,
}

pub(super) enum Values<'a> {
    Packed(Packed<'a>),
    Coded(Coded<'a>),
    /// An array with a value for each row.
    List(Doc<'a>),
}

impl<B: AsRef<[u8]>> ColumnBatch<B> {
    /// Checks a BSON document that has the fields of a batch, among any others.
    pub fn parse(bytes: B) -> Result<Self> {
        let batch = Self::parse_any_size(bytes)?;
        let (bytes, bytes_max) = (batch.expanded_bytes(), batch.expanded_bytes_max());
        if bytes > bytes_max {
            return Err(bad(format_args!("as documents it has {bytes} bytes, which passes the limit of {bytes_max}")));
        }
        Ok(batch)
    }

    pub(super) fn parse_any_size(bytes: B) -> Result<Self> {
        let whole = Doc::checked(bytes.as_ref(), DOCUMENT_DEPTH_MAX + 2)?;
        let rows = whole.get("rows").and_then(Value::to_i64).and_then(|rows| usize::try_from(rows).ok());
        let rows = rows.filter(|&rows| rows <= BATCH_ROWS_MAX);
        let rows =
            rows.ok_or_else(|| bad(format_args!("'rows' must be a count up to the limit of {BATCH_ROWS_MAX}")))?;
        let template = whole.get("template").and_then(Value::as_doc);
        let template = Doc::storable(template.ok_or_else(|| bad("'template' must be a document"))?.as_bytes())?;
        let columns =
            whole.get("columns").and_then(Value::as_array).ok_or_else(|| bad("'columns' must be an array"))?;
        let (places, count) = (leaves_of(template), columns.values().count());
        if places.len() != count {
            let values = places.len();
            return Err(bad(format_args!("a column is needed per value, but there are {count} for {values} values")));
        }
        let (mut leaves, mut expanded_bytes) = (Vec::with_capacity(count), rows * template.as_bytes().len());
        for ((kind, place), column) in places.into_iter().zip(columns.values()) {
            let base = Value::new(kind, &template.as_bytes()[place.clone()]);
            let refuse = |reason: String| bad(format_args!("column {} {reason}", leaves.len()));
            let (data, width) = check_column(column, base, rows).map_err(refuse)?;
            let mut strings = Vec::new();
            match width {
                None => expanded_bytes += data.len(),
                Some(width) if kind == Kind::String => {
                    strings = places_of_strings(whole, column, base).map_err(refuse)?;
                    let bytes =
                        Coded { batch: whole.as_bytes(), places: &strings, codes: data, width }.expanded_bytes(rows);
                    let bytes =
                        bytes.ok_or_else(|| refuse(format!("has a code past its {} strings", strings.len())))?;
                    expanded_bytes = expanded_bytes + bytes - rows * base.bytes.len();
                }
                Some(_) => {}
            }
            leaves.push(Leaf { kind, place, data: place_in(whole.as_bytes(), data), width, strings });
        }
        // A string's value also has its length and a NUL.
        let is_short = |place: &Range<usize>| place.len() <= PLAIN_STRING_BYTES_MAX + 5;
        let is_plain =
            leaves.iter().all(|leaf| leaf.width.is_some() && leaf.strings.iter().all(is_short)) && is_plain(template);
        let has_strings = leaves.iter().any(|leaf| !leaf.strings.is_empty());
        let template = place_in(whole.as_bytes(), template.as_bytes());
        Ok(ColumnBatch { bytes, rows, template, leaves, expanded_bytes, is_plain, has_strings })
    }

    /// The number of documents.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The BSON document that holds the batch.
    pub fn as_bytes(&self) -> &[u8] {
        self.bytes.as_ref()
    }

    /// What [`ColumnBatch::parse`] was given.
    pub fn holder(&self) -> &B {
        &self.bytes
    }

    /// A document with the shape of every row.
    pub fn template(&self) -> Doc<'_> {
        Doc::trusted(&self.as_bytes()[self.template.clone()])
    }

    /// Whether a server can store the rows without making documents of them: they have only numbers, booleans, dates,
    /// ids, nulls and short strings, alone or in short arrays and documents.
    pub fn is_plain(&self) -> bool {
        self.is_plain
    }

    /// The size of the rows as documents. It is exact unless a column is a list.
    pub fn expanded_bytes(&self) -> usize {
        self.expanded_bytes
    }

    pub(super) fn expanded_bytes_max(&self) -> usize {
        match self.is_plain {
            false => EXPANDED_BYTES_MAX,
            true if self.has_ids() => PLAIN_EXPANDED_BYTES_MAX,
            // A shard checks the batch again, after a router has added the ids.
            true => PLAIN_EXPANDED_BYTES_MAX - self.rows * ADDED_ID_BYTES,
        }
    }

    /// Whether every row has an `_id`. A list can leave it out of some.
    pub fn has_ids(&self) -> bool {
        self.template().id().is_some_and(|id| match self.position_of(id).map(|position| self.values(position)) {
            Some(Values::List(ids)) => ids.values().all(|id| id.kind != Kind::Undefined),
            Some(Values::Packed(_) | Values::Coded(_)) | None => true,
        })
    }

    pub(super) fn values(&self, position: usize) -> Values<'_> {
        let Leaf { kind, place, data, width, strings } = &self.leaves[position];
        let (base, data) =
            (Value::new(*kind, &self.template().as_bytes()[place.clone()]), &self.as_bytes()[data.clone()]);
        match *width {
            Some(width) if *kind == Kind::String => {
                Values::Coded(Coded { batch: self.as_bytes(), places: strings, codes: data, width })
            }
            Some(width) => Values::Packed(Packed { base, data, width, rows: self.rows }),
            None => Values::List(Doc::trusted(data)),
        }
    }

    /// The column of the template's value at this position, counting into arrays and documents. It must be neither
    /// a list nor of strings.
    pub fn column(&self, position: usize) -> Packed<'_> {
        match self.values(position) {
            Values::Packed(column) => column,
            Values::Coded(_) | Values::List(_) => panic!("column {position} has values of varying size"),
        }
    }

    /// The column at this position, if it is of strings and not a list.
    pub fn strings(&self, position: usize) -> Option<Coded<'_>> {
        match self.values(position) {
            Values::Coded(column) => Some(column),
            Values::Packed(_) | Values::List(_) => None,
        }
    }

    /// The column of a value that was found in [`ColumnBatch::template`], unless that is a string, an array or a
    /// document.
    pub fn column_of(&self, value: Value) -> Option<Packed<'_>> {
        self.position_of(value).filter(|_| value.kind != Kind::String).map(|position| self.column(position))
    }

    pub(super) fn position_of(&self, value: Value) -> Option<usize> {
        let place = place_in(self.template().as_bytes(), value.bytes);
        self.leaves.iter().position(|leaf| leaf.place == place)
    }

    /// One row of a plain batch.
    pub fn document(&self, row: usize) -> DocBuf {
        let mut bytes = Vec::new();
        self.write_document(row, &mut bytes);
        DocBuf::trusted(bytes)
    }

    /// Appends one row as a document. Where a column is a list, it has the template's value.
    pub fn write_document(&self, row: usize, out: &mut Vec<u8>) {
        if !self.has_strings {
            return self.write_fixed(row, out);
        }
        let mut fixed = Vec::new();
        self.write_fixed(row, &mut fixed);
        let strings = (0..self.leaves.len()).map(|position| Some(self.strings(position)?.value(row)));
        *out = substituted(Doc::trusted(&fixed), strings, std::mem::take(out));
    }

    /// Appends the template, with a row's own values where they have a fixed size.
    fn write_fixed(&self, row: usize, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend_from_slice(self.template().as_bytes());
        for (position, leaf) in self.leaves.iter().enumerate() {
            if let Values::Packed(column) = self.values(position) {
                column.overwrite(row, &mut out[start..][leaf.place.clone()]);
            }
        }
    }

    /// Every row as a BSON document, laid end to end.
    pub fn documents(&self) -> Vec<u8> {
        let mut documents = Vec::with_capacity(self.rows * self.template.len());
        (0..self.rows).for_each(|row| self.write_fixed(row, &mut documents));
        let list = |position| match self.values(position) {
            Values::List(values) => Some(values.iter()),
            Values::Packed(_) | Values::Coded(_) => None,
        };
        let mut lists: Vec<_> = (0..self.leaves.len()).map(list).collect();
        if !self.has_strings && lists.iter().all(Option::is_none) {
            return documents;
        }
        let strings: Vec<_> = (0..self.leaves.len()).map(|position| self.strings(position)).collect();
        Docs::trusted(&documents).enumerate().fold(Vec::with_capacity(self.expanded_bytes), |out, (row, document)| {
            let own = lists.iter_mut().zip(&strings).map(|(list, strings)| match strings {
                Some(strings) => Some(strings.value(row)),
                None => Some(list.as_mut()?.next()?.1),
            });
            substituted(document, own, out)
        })
    }

    /// A batch of these rows of a plain batch.
    pub fn select(&self, rows: &[u32]) -> DocBuf {
        let mut writer = BatchWriter::new(self.template(), rows.len());
        (0..self.leaves.len()).for_each(|position| self.write_selected(position, rows, &mut writer));
        writer.finish()
    }

    fn write_selected(&self, position: usize, rows: &[u32], writer: &mut BatchWriter) {
        match self.strings(position) {
            Some(column) => writer.select_strings(column, rows),
            None => writer.select(self.column(position), rows),
        }
    }

    /// A plain batch with these ids as the first field of its rows.
    pub fn with_ids(&self, ids: &[[u8; 12]]) -> ColumnBatch<B>
    where
        B: From<Vec<u8>>,
    {
        let mut template = Writer::new();
        template.put("_id", Value::new(Kind::ObjectId, &[0; 12])).elements(self.template().body());
        let (mut writer, rows) = (BatchWriter::new(template.finish().as_doc(), self.rows), 0..self.rows as u32);
        writer.object_ids(ids);
        let rows: Vec<u32> = rows.collect();
        (0..self.leaves.len()).for_each(|position| self.write_selected(position, &rows, &mut writer));
        Self::parse_any_size(writer.finish().into_bytes().into()).expect("the columns fit the template")
    }
}

/// The type and the place of each value that is neither an array nor a document.
pub(super) fn leaves_of(template: Doc) -> Vec<(Kind, Range<usize>)> {
    fn visit(container: Doc, template: &[u8], leaves: &mut Vec<(Kind, Range<usize>)>) {
        for value in container.values() {
            match value.as_container() {
                Some(inner) => visit(inner, template, leaves),
                None => leaves.push((value.kind, place_in(template, value.bytes))),
            }
        }
    }
    let mut leaves = Vec::new();
    visit(template, template.as_bytes(), &mut leaves);
    leaves
}

fn place_in(whole: &[u8], part: &[u8]) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// A column's data and the bytes of each row, or what is wrong with it.
fn check_column<'a>(column: Value<'a>, base: Value, rows: usize) -> Result<(&'a [u8], Option<usize>), String> {
    let (kind, whole_bytes) = (base.kind.name(), base.bytes.len());
    let only_field = column.as_doc().filter(|fields| fields.iter().count() == 1);
    if column.kind == Kind::Null {
        Ok((column.bytes, Some(0)))
    } else if let Some(list) = column.as_array() {
        match list.values().count() {
            count if count == rows => Ok((column.bytes, None)),
            count => Err(format!("lists {count} values, not {rows}")),
        }
    } else if let Some((_, data)) = column.as_binary() {
        if base.kind.fixed_bytes().is_none() {
            return Err(format!("is binary data, but the type {kind} has no fixed width"));
        } else if data.len() != rows * whole_bytes {
            return Err(format!("has {} bytes, not {rows} values of {whole_bytes} bytes", data.len()));
        } else if base.kind == Kind::Bool && data.iter().fold(0, |bits, byte| bits | byte) > 1 {
            return Err("holds a boolean that is neither 0 nor 1".to_owned());
        }
        Ok((data, Some(whole_bytes)))
    } else if let Some((_, data)) = only_field.and_then(|fields| fields.get("offsets")?.as_binary()) {
        let widths: &[usize] = match base.kind {
            Kind::Int32 => &[1, 2],
            Kind::Int64 | Kind::Date | Kind::ObjectId => &[1, 2, 4],
            _ => return Err(format!("has offsets, which the type {kind} does not take")),
        };
        match widths.iter().find(|&width| rows * width == data.len()) {
            None => Err(format!("has {} bytes, not {rows} offsets of one of the widths {widths:?}", data.len())),
            Some(&width) if (Packed { base, data, width, rows }).overflows() => {
                Err(format!("has an offset that passes the greatest {kind}"))
            }
            Some(&width) => Ok((data, Some(width))),
        }
    } else if let Some((_, data)) = column.as_doc().and_then(|fields| fields.get("codes")?.as_binary()) {
        match [1, 2, 4].into_iter().find(|width| rows * width == data.len()) {
            _ if base.kind != Kind::String => Err(format!("has codes, which the type {kind} does not take")),
            None => Err(format!("has {} bytes, not {rows} codes of 1, 2 or 4 bytes", data.len())),
            width => Ok((data, width)),
        }
    } else {
        Err(format!("must be binary data, {{offsets}}, {{codes, strings}}, an array or null, not {column}"))
    }
}

/// Where the strings lie in `batch` for a column that is null or has codes.
fn places_of_strings(batch: Doc, column: Value, base: Value) -> Result<Vec<Range<usize>>, String> {
    let place = |value: Value| (value.kind == Kind::String).then(|| place_in(batch.as_bytes(), value.bytes));
    let Some(fields) = column.as_doc() else { return Ok(Vec::from_iter(place(base))) };
    let strings = fields.get("strings").and_then(Value::as_array).filter(|_| fields.iter().count() == 2);
    let places = strings.and_then(|strings| strings.values().map(place).collect());
    places.ok_or_else(|| "must have beside its codes only 'strings', an array of strings".to_owned())
}

fn is_plain(template: Doc) -> bool {
    let is_scalar =
        |value: Value| value.kind == Kind::String || value.kind.fixed_bytes().is_some() && value.kind != Kind::Decimal;
    let has_plain_names = |container: Doc| {
        let mut names: Vec<&[u8]> = container.iter().map(|(name, _)| name).collect();
        names.sort_unstable();
        names.is_sorted_by(|left, right| left < right) && !names.iter().any(|name| name.contains(&b'.'))
    };
    let is_plain_field = |value: Value| match value.as_container() {
        None => is_scalar(value),
        Some(members) => {
            let is_plain_member = |(place, (name, member)): (usize, (&[u8], Value))| {
                place < PLAIN_MEMBERS_MAX
                    && is_scalar(member)
                    && (value.kind == Kind::Document || name == [b'0' + place as u8])
            };
            members.iter().enumerate().all(is_plain_member) && has_plain_names(members)
        }
    };
    // The id that a router adds must leave the batch plain.
    let counted = || template.iter().filter(|(name, _)| *name != b"_id");
    let fields = |(_, value): (_, Value)| 1 + value.as_container().map_or(0, |members| members.values().count());
    counted().map(|(name, value)| name.len() + 2 + value.bytes.len()).sum::<usize>() <= PLAIN_TEMPLATE_BYTES_MAX
        && counted().map(fields).sum::<usize>() <= PLAIN_FIELDS_MAX
        && template.id().is_none_or(|id| id.kind.fixed_bytes().is_some_and(|bytes| bytes > 0))
        && has_plain_names(template)
        && template.values().all(is_plain_field)
}

/// Appends a copy of a document. `own` has an item for each of its values, and some are to take their place.
pub(super) fn substituted<'a>(doc: Doc, mut own: impl Iterator<Item = Option<Value<'a>>>, out: Vec<u8>) -> Vec<u8> {
    let mut out = Writer::after(out);
    substitute(doc.as_value(), &mut own, &mut out);
    out.into_buffer()
}

fn substitute<'a>(container: Value, listed: &mut impl Iterator<Item = Option<Value<'a>>>, out: &mut Writer) {
    for (name, value) in container.as_container().into_iter().flatten() {
        if value.as_container().is_some() {
            substitute(
                value,
                listed,
                if value.kind == Kind::Array { out.open_array(name) } else { out.open_doc(name) },
            );
            out.close();
            continue;
        }
        match listed.next().flatten() {
            None => out.put(name, value),
            Some(own) if own.kind != Kind::Undefined => out.put(name, own),
            Some(_) if container.kind == Kind::Array => out.put(name, Value::NULL),
            Some(_) => continue,
        };
    }
}
