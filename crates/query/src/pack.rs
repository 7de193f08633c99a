//! `$columns` over any documents: gathers those of each shape, and gives them out as column batches.

use stipple_document::columns::BatchWriter;
use stipple_document::{Doc, DocBuf, Kind, Result, Value, Writer};

use crate::check_built_bytes;

/// Going by its documents' size. Only a batch of one document is larger.
const BATCH_BYTES_MAX: usize = 1 << 20;
/// Past either of these, a batch leaves before it is full.
const HELD_BYTES_MAX: usize = 8 << 20;
const SHAPES_MAX: usize = 64;
/// A longer array is one value, rather than a column for each position.
const POSITIONS_MAX: usize = 256;

/// Stand in a template for the values that are listed.
const ANY_TEXT: Value = Value { kind: Kind::String, bytes: &[1, 0, 0, 0, 0] };
const ANY_OTHER: Value = Value { kind: Kind::Binary, bytes: &[0; 5] };

pub(crate) struct Packer {
    /// Oldest first.
    open: Vec<Open>,
    shapes_max: usize,
    /// Room for the next document's template.
    spare: Vec<u8>,
}

/// The documents of one shape that have not left yet.
struct Open {
    template: DocBuf,
    columns: Vec<Gathered>,
    rows: usize,
    document_bytes: usize,
}

enum Gathered {
    /// Values of one size, end to end.
    Fixed(Vec<u8>),
    Listed(Writer),
}

impl Packer {
    /// To keep the order, a batch ends whenever the shape changes.
    pub fn new(keeps_order: bool) -> Packer {
        Packer { open: Vec::new(), shapes_max: if keeps_order { 1 } else { SHAPES_MAX }, spare: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub fn held_bytes(&self) -> usize {
        self.open.iter().map(|open| open.document_bytes).sum()
    }

    /// Takes a document, and gives the batch that had to make way for it.
    pub fn push(&mut self, doc: Doc) -> Result<Option<DocBuf>> {
        let (mut template, mut values) = (Writer::after(std::mem::take(&mut self.spare)), Vec::with_capacity(32));
        outline(doc, &mut template, &mut values);
        let (template, bytes) = (template.finish(), doc.as_bytes().len());
        let own = |open: &[Open]| open.iter().position(|open| open.template == template);
        let leaving = match own(&self.open) {
            Some(own) if self.open[own].document_bytes + bytes > BATCH_BYTES_MAX => Some(own),
            _ if self.held_bytes() > HELD_BYTES_MAX => {
                (0..self.open.len()).max_by_key(|&at| self.open[at].document_bytes)
            }
            None if self.open.len() == self.shapes_max => Some(0),
            _ => None,
        };
        let left = leaving.map(|at| self.open.remove(at).finish()).transpose()?;
        let own = own(&self.open).unwrap_or_else(|| {
            let columns = values.iter().map(|value| Gathered::of(value.kind)).collect();
            self.open.push(Open { template: template.clone(), columns, rows: 0, document_bytes: 0 });
            self.open.len() - 1
        });
        let open = &mut self.open[own];
        for (column, value) in open.columns.iter_mut().zip(values) {
            match column {
                Gathered::Fixed(bytes) => bytes.extend_from_slice(value.bytes),
                Gathered::Listed(list) => _ = list.push(value),
            }
        }
        (open.rows, open.document_bytes) = (open.rows + 1, open.document_bytes + bytes);
        self.spare = template.into_bytes();
        self.spare.clear();
        Ok(left)
    }

    /// Gives a batch that is not full, once no more documents will come.
    pub fn pop(&mut self) -> Result<Option<DocBuf>> {
        (!self.is_empty()).then(|| self.open.remove(0).finish()).transpose()
    }
}

impl Gathered {
    fn of(kind: Kind) -> Gathered {
        if kind.fixed_bytes().is_some() { Gathered::Fixed(Vec::new()) } else { Gathered::Listed(Writer::new()) }
    }
}

impl Open {
    fn finish(self) -> Result<DocBuf> {
        let mut writer = BatchWriter::new(self.template.as_doc(), self.rows);
        for column in self.columns {
            match column {
                Gathered::Fixed(values) => writer.values(&values),
                Gathered::Listed(list) => writer.list(list.finish().as_doc()),
            }
        }
        let batch = writer.finish();
        check_built_bytes(batch.as_bytes().len()).map(|()| batch)
    }
}

/// Writes the template of a container's members, and appends the values that it leaves out.
fn outline<'a>(container: Doc<'a>, template: &mut Writer, values: &mut Vec<Value<'a>>) {
    let has_positions =
        |array: Doc| array.values().enumerate().all(|(at, item)| at < POSITIONS_MAX && item.as_container().is_none());
    for (name, value) in container {
        match value.as_container() {
            Some(fields) if value.kind == Kind::Document => outline(fields, template.open_doc(name), values),
            Some(items) if has_positions(items) => outline(items, template.open_array(name), values),
            _ => {
                let blank = match value.kind.fixed_bytes() {
                    Some(bytes) => Value::new(value.kind, &[0; 16][..bytes]),
                    None if value.kind == Kind::String => ANY_TEXT,
                    None => ANY_OTHER,
                };
                template.put(name, blank);
                values.push(value);
                continue;
            }
        }
        template.close();
    }
}
