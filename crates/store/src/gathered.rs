//! The live rows of some blocks as the source of a new segment. They go from lanes to lanes, and never become rows.

use std::collections::BTreeMap;

use crate::builder::{SHAPES_MAX, is_rare, shapes_with_rare_columns};
use crate::column::UNKNOWN_CODE;
use crate::encoding::Encoding;
use crate::fault::Result;
use crate::interner::Interner;
use crate::lane::BLOCK_ROWS;
use crate::layout::Layout;
use crate::part::Part;
use crate::schema::{SHAPE_LANE, Schema};
use crate::segment::Segment;
use crate::shape::ColumnId;
use crate::source::{Source, rows_by_shape};

/// A block of one of a merge's inputs.
#[derive(Clone, Copy)]
pub(crate) struct InputBlock {
    pub input: usize,
    pub block: usize,
}

struct Piece {
    of: InputBlock,
    /// The place of its first row among all the rows.
    start: usize,
    /// The live rows, unless all are.
    selection: Option<Vec<u16>>,
}

/// One segment's numbers for the shapes and columns of all.
struct Input<'a> {
    segment: &'a Segment,
    /// The joint number of each of its shapes that has been met.
    shapes: Vec<Option<u16>>,
    /// Its own column for each joint one that it has.
    columns: BTreeMap<ColumnId, ColumnId>,
}

pub(crate) struct Gathered<'a> {
    inputs: Vec<Input<'a>>,
    pieces: Vec<Piece>,
    schema: Schema,
    shapes: Vec<u16>,
    bson_bytes: u64,
    /// For each column that has a dictionary, the joint one and each row's code in it.
    dictionaries: BTreeMap<ColumnId, (Interner, Vec<u32>)>,
}

impl<'a> Gathered<'a> {
    /// None if some rows should become raw or stop being so, which takes their documents.
    pub fn new(parts: &'a [Part], blocks: &[InputBlock], bson_bytes: u64, layout: &Layout) -> Result<Option<Self>> {
        let input = |part: &'a Part| {
            let segment = &*part.segment;
            Input { segment, shapes: vec![None; segment.shapes().len()], columns: BTreeMap::new() }
        };
        let (inputs, pieces, schema, shapes, dictionaries) = Default::default();
        let mut all = Gathered { inputs, pieces, schema, shapes, bson_bytes, dictionaries };
        all.inputs.extend(parts.iter().map(input));
        let (mut ids, mut known) = (Vec::new(), BTreeMap::new());
        for &of in blocks {
            let selection = parts[of.input].deleted(of.block).map(|_| {
                let mut selection = Vec::new();
                parts[of.input].live_selection(of.block, &mut selection);
                selection
            });
            let (piece, input) = (Piece { of, start: all.shapes.len(), selection }, &mut all.inputs[of.input]);
            ids.clear();
            piece.append(input.segment, SHAPE_LANE, &mut ids)?;
            input.segment.check_shapes(&ids)?;
            for run in ids.chunk_by(|left, right| left == right) {
                let Some(shape) = input.join(run[0] as usize, &mut all.schema, &mut known) else { return Ok(None) };
                all.shapes.resize(all.shapes.len() + run.len(), shape);
            }
            all.pieces.push(piece);
        }
        let rows = rows_by_shape(&all.schema, &all.shapes);
        let raw_rows = all.schema.shapes.iter().zip(&rows).find(|(shape, _)| shape.is_raw()).map(|(_, &rows)| rows);
        let has_rare = shapes_with_rare_columns(&all.schema, &rows).contains(&true);
        if has_rare || raw_rows.is_some_and(|raw_rows| !is_rare(raw_rows, all.shapes.len())) {
            return Ok(None);
        }
        layout.geo().inspect(|index| all.schema.locate(&index.path));
        for column in (0..all.schema.columns.len()).filter(|&id| all.schema.columns[id].encoding.has_dictionary()) {
            all.dictionaries.insert(column, all.join_dictionaries(column)?);
        }
        Ok(Some(all))
    }

    /// Only the entries that the rows use are read, in their stored order, which leaves strings in sorted runs.
    fn join_dictionaries(&self, column: ColumnId) -> Result<(Interner, Vec<u32>)> {
        let (mut interner, mut codes, mut own_codes) = (Interner::default(), vec![0; self.shapes.len()], Vec::new());
        // Sorting those runs finds the repeats among strings, with none of the cache misses of a hash table.
        let (is_text, is_alone) = (self.schema.columns[column].encoding == Encoding::Text, self.inputs.len() == 1);
        let mut by_input: Vec<&Piece> = self.pieces.iter().collect();
        by_input.sort_by_key(|piece| piece.of.input);
        for pieces in by_input.chunk_by(|left, right| left.of.input == right.of.input) {
            let Input { segment, columns, .. } = &self.inputs[pieces[0].of.input];
            let Some(own) = columns.get(&column).map(|&own| segment.column(own)) else { continue };
            own_codes.clear();
            pieces.iter().try_for_each(|piece| piece.append(segment, own.of.first_lane, &mut own_codes))?;
            let mut joint = vec![None; own.dictionary_len()];
            for &code in &own_codes {
                *joint.get_mut(code as usize).ok_or_else(|| segment.lanes.pages.damaged(UNKNOWN_CODE))? = Some(0);
            }
            for (joint, code) in joint.iter_mut().zip(0..).filter(|(joint, _)| joint.is_some()) {
                let value = own.entry(code)?.bytes;
                *joint =
                    Some(if is_text || is_alone { interner.append_new(value, None) } else { interner.intern(value) });
            }
            let mut joined = own_codes.iter().map(|&code| joint[code as usize].expect("it was marked as used"));
            for piece in pieces {
                let own_rows = codes[piece.start..][..piece.rows(segment)].iter_mut();
                own_rows.zip(&mut joined).for_each(|(code, joint)| *code = joint);
            }
        }
        if is_text && !is_alone && interner.len() > 0 {
            let firsts = interner.first_equal_strings();
            codes.iter_mut().for_each(|code| *code = firsts[*code as usize]);
        }
        Ok((interner, codes))
    }
}

impl<'a> Input<'a> {
    /// The joint number of one of its shapes. None if there are too many.
    fn join(&mut self, own: usize, schema: &mut Schema, known: &mut BTreeMap<&'a [u8], u16>) -> Option<u16> {
        if self.shapes[own].is_none() {
            let shape = &self.segment.shapes()[own];
            if !known.contains_key(&shape.signature[..]) {
                let id = schema.add(&shape.signature).filter(|&id| id < SHAPES_MAX)?;
                known.insert(&shape.signature, id as u16);
            }
            let id = known[&shape.signature[..]];
            let leaves = schema.shapes[usize::from(id)].leaves.iter().zip(&shape.leaves);
            self.columns.extend(leaves.map(|(joint, own)| (joint.column, own.column)));
            self.shapes[own] = Some(id);
        }
        self.shapes[own]
    }
}

impl Piece {
    fn rows(&self, segment: &Segment) -> usize {
        self.selection.as_ref().map_or(segment.block_rows(self.of.block).len(), Vec::len)
    }

    /// Appends its rows' words in one of its segment's lanes.
    fn append(&self, segment: &Segment, lane: usize, words: &mut Vec<i64>) -> Result<()> {
        let (start, rows) = (words.len(), segment.block_rows(self.of.block));
        words.resize(start + rows.len(), 0);
        let own = &mut words[start..];
        segment.lanes.lane(lane).decode(rows, own)?;
        for (place, &offset) in self.selection.iter().flatten().enumerate() {
            own[place] = own[usize::from(offset)];
        }
        words.truncate(start + self.rows(segment));
        Ok(())
    }
}

impl Source for Gathered<'_> {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn shapes(&self) -> &[u16] {
        &self.shapes
    }

    fn bson_bytes(&self) -> u64 {
        self.bson_bytes
    }

    fn read_lane(&self, lane: usize, words: &mut Vec<i64>) -> Result<()> {
        let column = self.schema.column_of_lane(lane);
        words.clear();
        words.reserve(self.shapes.len() + BLOCK_ROWS);
        if let Some((_, codes)) = self.dictionaries.get(&column) {
            words.extend(codes.iter().map(|&code| i64::from(code)));
            return Ok(());
        }
        let offset = lane - self.schema.columns[column].first_lane;
        for piece in &self.pieces {
            let Input { segment, columns, .. } = &self.inputs[piece.of.input];
            match columns.get(&column) {
                Some(&own) => piece.append(segment, segment.column(own).of.first_lane + offset, words)?,
                None => words.resize(words.len() + piece.rows(segment), 0),
            }
        }
        Ok(())
    }

    fn dictionary(&self, column: ColumnId) -> &Interner {
        &self.dictionaries[&column].0
    }

    fn write_document(&self, row: usize, out: &mut Vec<u8>) -> Result<()> {
        let Piece { of, start, selection } = &self.pieces[self.pieces.partition_point(|piece| piece.start <= row) - 1];
        let offset = selection.as_ref().map_or(row - start, |selection| selection[row - start].into());
        self.inputs[of.input].segment.write_document(of.block * BLOCK_ROWS + offset, out)
    }
}
