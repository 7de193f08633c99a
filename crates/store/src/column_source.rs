//! Encodes a column batch as a segment, without making documents of its rows.

use bytes::Bytes;
use stipple_document::columns::{Coded, ColumnBatch};

use crate::encode::{Filtered, encode};
use crate::encoding::Encoding;
use crate::fault::Result;
use crate::fit::Compression;
use crate::interner::Interner;
use crate::layout::Layout;
use crate::schema::{Schema, flatten};
use crate::shape::ColumnId;
use crate::source::Source;

/// The segment that a [`crate::SegmentBuilder`] would make of the documents of a plain batch.
pub fn encode_batch(batch: &ColumnBatch<&[u8]>, layout: &Layout) -> Bytes {
    let (mut schema, mut signature) = (Schema::default(), Vec::new());
    let shape = flatten(batch.template(), 0, &mut signature, &mut Vec::new()).and_then(|()| schema.add(&signature));
    assert!(shape.is_some_and(|shape| !schema.shapes[shape].is_raw()), "each value of a plain batch is a column");
    layout.geo().inspect(|index| schema.locate(&index.path));
    let dictionary = |position| {
        let (mut interner, strings) =
            (Interner::default(), batch.strings(position).into_iter().flat_map(Coded::strings));
        let codes = strings.map(|string| interner.intern(string.bytes)).collect();
        (interner, codes)
    };
    let dictionaries = (0..schema.columns.len()).map(dictionary).collect();
    let source = BatchSource { batch, schema, shapes: vec![0; batch.rows()], dictionaries };
    encode(&source, layout, Filtered::IfShuffled, Compression::Fast).expect("the rows are in memory").bytes
}

/// With only one shape, the schema numbers its columns as the batch does.
struct BatchSource<'a> {
    batch: &'a ColumnBatch<&'a [u8]>,
    schema: Schema,
    shapes: Vec<u16>,
    /// By column: its distinct strings, and their code for each of the batch's codes.
    dictionaries: Vec<(Interner, Vec<u32>)>,
}

impl Source for BatchSource<'_> {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn shapes(&self) -> &[u16] {
        &self.shapes
    }

    fn bson_bytes(&self) -> u64 {
        self.batch.expanded_bytes() as u64
    }

    fn read_lane(&self, lane: usize, words: &mut Vec<i64>) -> Result<()> {
        fn id_word<const WORD: usize>(id: [u8; 12]) -> i64 {
            let mut words = [0; 3];
            Encoding::ObjectId.peek(&id, &mut words);
            words[WORD]
        }
        let position = self.schema.column_of_lane(lane);
        words.clear();
        if let Some(column) = self.batch.strings(position) {
            let (_, codes) = &self.dictionaries[position];
            words.extend((0..self.batch.rows()).map(|row| i64::from(codes[column.code(row)])));
            return Ok(());
        }
        let (of, column) = (self.schema.columns[position], self.batch.column(position));
        match (of.encoding, lane - of.first_lane) {
            (Encoding::ObjectId, 0) => column.append_ids(words, id_word::<0>),
            (Encoding::ObjectId, 1) => column.append_ids(words, id_word::<1>),
            (Encoding::ObjectId, _) => column.append_ids(words, id_word::<2>),
            _ => column.append_words(words, |word| word),
        }
        Ok(())
    }

    fn dictionary(&self, column: ColumnId) -> &Interner {
        &self.dictionaries[column].0
    }

    fn write_document(&self, row: usize, out: &mut Vec<u8>) -> Result<()> {
        self.batch.write_document(row, out);
        Ok(())
    }
}
