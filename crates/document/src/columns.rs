//! Many documents of one shape, as one template and a column of values per leaf.
//!
//! Every leaf has a fixed width, so each row is the template with its values overwritten in place. This is the body of
//! the bulk command `{insertColumns: collection, template: document, columns: [BinData, ...]}`.

use bson::oid::ObjectId;
use bson::raw::{CString, RawArrayBuf, RawBson, RawDocumentBuf};

use crate::{Code, Error};

/// As many as one `insert` may carry.
pub const BATCH_ROWS_MAX: usize = 100_000;
/// The size of a batch as documents. Long field names would otherwise let a small message claim gigabytes.
pub const BATCH_EXPANDED_BYTES_MAX: usize = 48_000_000;
/// Rows are expanded this many bytes at a time, so that they stay in the cache while each column is written to them.
const TILE_BYTES: usize = 16 * 1024;

/// The values of one field, a value per row.
#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    Int32(Vec<i32>),
    Int64(Vec<i64>),
    Double(Vec<f64>),
    ObjectId(Vec<[u8; 12]>),
    /// An array of the same length in every row, with a column per position.
    Array(Vec<Column>),
}

impl Column {
    /// Appends the bytes of each leaf to `leaves`, and returns what stands for this column in the template.
    fn encode(&self, leaves: &mut Vec<Vec<u8>>) -> RawBson {
        fn bytes<T: Copy, const WIDTH: usize>(values: &[T], encode: impl Fn(T) -> [u8; WIDTH]) -> Vec<u8> {
            values.iter().map(|&value| encode(value)).collect::<Vec<_>>().into_flattened()
        }
        let (leaf, placeholder) = match self {
            Column::Int32(values) => (bytes(values, i32::to_le_bytes), RawBson::Int32(0)),
            Column::Int64(values) => (bytes(values, i64::to_le_bytes), RawBson::Int64(0)),
            Column::Double(values) => (bytes(values, f64::to_le_bytes), RawBson::Double(0.0)),
            Column::ObjectId(ids) => (ids.as_flattened().to_vec(), RawBson::ObjectId(ObjectId::from_bytes([0; 12]))),
            Column::Array(items) => {
                return RawBson::Array(items.iter().map(|item| item.encode(leaves)).collect::<RawArrayBuf>());
            }
        };
        leaves.push(leaf);
        placeholder
    }
}

/// Named columns in field order, from which a [`ColumnBatch`] is built.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Columns {
    fields: Vec<(String, Column)>,
}

impl Columns {
    pub fn with(mut self, name: &str, column: Column) -> Self {
        self.fields.push((name.to_owned(), column));
        self
    }

    pub fn get(&self, name: &str) -> Option<&Column> {
        self.fields.iter().find(|(field, _)| field == name).map(|(_, column)| column)
    }

    /// Fails if the columns differ in length, or pass the limits of one batch.
    pub fn encode(&self) -> Result<ColumnBatch, Error> {
        let mut template = RawDocumentBuf::new();
        let mut leaves = Vec::new();
        for (name, column) in &self.fields {
            let key = CString::try_from(name.as_str()).map_err(|_| bad(format!("the name {name:?} holds a NUL")))?;
            template.append(key, column.encode(&mut leaves));
        }
        ColumnBatch::new(template.into_bytes(), leaves)
    }
}

/// A template and columns that are known to fit each other. `B` is `Vec<u8>`, or a slice of a received message.
#[derive(Clone, Debug)]
pub struct ColumnBatch<B = Vec<u8>> {
    template: B,
    columns: Vec<B>,
    leaves: Vec<Leaf>,
    rows: usize,
}

/// Where one value lies in the template.
#[derive(Clone, Copy, Debug)]
struct Leaf {
    offset: usize,
    width: usize,
}

impl<B: AsRef<[u8]>> ColumnBatch<B> {
    /// Checks columns of little-endian values, one per leaf of `template` in order. If the template is valid BSON, then
    /// so is every row.
    pub fn new(template: B, columns: Vec<B>) -> Result<Self, Error> {
        let leaves = leaves_of(template.as_ref())?;
        if leaves.len() != columns.len() || leaves.is_empty() {
            let (leaves, columns) = (leaves.len(), columns.len());
            return Err(bad(format!("a column is needed per value, but there are {columns} for {leaves} values")));
        }
        let rows = columns[0].as_ref().len() / leaves[0].width;
        for (position, (leaf, column)) in leaves.iter().zip(&columns).enumerate() {
            let (column, width) = (column.as_ref(), leaf.width);
            if column.len() != rows * width {
                let length = column.len();
                return Err(bad(format!("column {position} has {length} bytes, not {rows} values of {width} bytes")));
            }
            if width == 1 && column.iter().any(|&boolean| boolean > 1) {
                return Err(bad(format!("column {position} holds a boolean that is neither 0 nor 1")));
            }
        }
        if rows > BATCH_ROWS_MAX || rows.saturating_mul(template.as_ref().len()) > BATCH_EXPANDED_BYTES_MAX {
            return Err(bad(format!(
                "{rows} documents of {} bytes pass the limit of {BATCH_ROWS_MAX} documents or \
                 {BATCH_EXPANDED_BYTES_MAX} bytes",
                template.as_ref().len()
            )));
        }
        Ok(Self { template, columns, leaves, rows })
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// A BSON document with the shape, and so the length, of every row.
    pub fn template(&self) -> &[u8] {
        self.template.as_ref()
    }

    pub fn columns(&self) -> &[B] {
        &self.columns
    }

    /// Every row as a BSON document, laid end to end.
    pub fn documents(&self) -> Vec<u8> {
        let template = self.template();
        let tile_rows = TILE_BYTES.div_ceil(template.len());
        let mut documents = Vec::with_capacity(self.rows * template.len());
        for first in (0..self.rows).step_by(tile_rows) {
            for _ in first..self.rows.min(first + tile_rows) {
                documents.extend_from_slice(template);
            }
            let tile = &mut documents[first * template.len()..];
            for (leaf, column) in self.leaves.iter().zip(&self.columns) {
                let scatter = match leaf.width {
                    1 => scatter::<1>,
                    4 => scatter::<4>,
                    8 => scatter::<8>,
                    12 => scatter::<12>,
                    16 => scatter::<16>,
                    width => unreachable!("no leaf is {width} bytes wide"),
                };
                scatter(&column.as_ref()[first * leaf.width..], tile, template.len(), leaf.offset);
            }
        }
        documents
    }
}

fn scatter<const WIDTH: usize>(values: &[u8], documents: &mut [u8], document_bytes: usize, offset: usize) {
    for (document, value) in documents.chunks_exact_mut(document_bytes).zip(values.as_chunks::<WIDTH>().0) {
        document[offset..offset + WIDTH].copy_from_slice(value);
    }
}

/// Steps into nested documents as they come, with no recursion, so that no depth can overflow the stack.
fn leaves_of(template: &[u8]) -> Result<Vec<Leaf>, Error> {
    let malformed = || bad("the template is not a BSON document".to_owned());
    let mut leaves = Vec::new();
    let (mut offset, mut depth) = (4, 1usize);
    while depth > 0 {
        let tag = *template.get(offset).ok_or_else(malformed)?;
        offset += 1;
        if tag == 0 {
            depth -= 1;
            continue;
        }
        let name = std::ffi::CStr::from_bytes_until_nul(&template[offset..]).map_err(|_| malformed())?;
        offset += name.count_bytes() + 1;
        use bson::spec::ElementType::*;
        let width = match bson::spec::ElementType::from(tag).ok_or_else(malformed)? {
            EmbeddedDocument | Array => {
                depth += 1;
                offset += 4;
                continue;
            }
            Boolean => 1,
            Int32 => 4,
            Double | Int64 | DateTime | Timestamp => 8,
            ObjectId => 12,
            Decimal128 => 16,
            other => return Err(bad(format!("the field {name:?} has the type {other:?}, which has no fixed width"))),
        };
        leaves.push(Leaf { offset, width });
        offset += width;
    }
    if offset == template.len() { Ok(leaves) } else { Err(malformed()) }
}

fn bad(reason: String) -> Error {
    Error::new(Code::BadValue, format!("bad column batch: {reason}"))
}

#[cfg(test)]
mod tests {
    use bson::rawdoc;

    use super::*;

    #[test]
    fn rows_expand_to_the_documents_that_a_bson_writer_builds() {
        let rows = 0..1000;
        let batch = Columns::default()
            .with("_id", Column::ObjectId(rows.clone().map(|row| [row as u8; 12]).collect()))
            .with("small", Column::Int32(rows.clone().collect()))
            .with(
                "pair",
                Column::Array(vec![
                    Column::Double(rows.clone().map(|row| f64::from(row) / 7.0).collect()),
                    Column::Int64(rows.clone().map(|row| -i64::from(row) << 33).collect()),
                ]),
            )
            .encode()
            .unwrap();
        let expected = rows.flat_map(|row| {
            let (id, pair) = (ObjectId::from_bytes([row as u8; 12]), (f64::from(row) / 7.0, -i64::from(row) << 33));
            rawdoc! {"_id": id, "small": row, "pair": [pair.0, pair.1]}.into_bytes()
        });
        assert_eq!(batch.documents(), expected.collect::<Vec<_>>());
    }

    #[test]
    fn columns_that_do_not_fit_are_refused_with_the_cause() {
        let refusal = |template: RawDocumentBuf, columns: Vec<Vec<u8>>| {
            ColumnBatch::new(template.into_bytes(), columns).unwrap_err().to_string()
        };
        assert!(refusal(rawdoc! {"a": 1, "b": 1}, vec![vec![0; 4]]).contains("1 for 2 values"));
        assert!(refusal(rawdoc! {"a": 1, "b": 1}, vec![vec![0; 8], vec![0; 4]]).contains("column 1 has 4 bytes"));
        assert!(refusal(rawdoc! {"a": "text"}, vec![vec![]]).contains("no fixed width"));
        assert!(refusal(rawdoc! {"a": true}, vec![vec![0, 2]]).contains("boolean"));
        assert!(refusal(rawdoc! {"a": true}, vec![vec![0; BATCH_ROWS_MAX + 1]]).contains("limit"));
    }

    #[test]
    fn a_cut_template_is_refused() {
        let template = rawdoc! {"a": {"b": [1.5]}}.into_bytes();
        for length in 0..template.len() {
            assert!(ColumnBatch::new(&template[..length], vec![&[0; 8][..]]).is_err());
        }
    }
}
