//! Builds many documents at once, a column at a time. Each loop does one thing for every row, so its branches are
//! predictable and its cache misses overlap, however scattered the rows are.

use std::collections::BTreeMap;

use smallvec::{SmallVec, smallvec};

use crate::encoding::Encoding;
use crate::fault::Result;
use crate::lane::BLOCK_ROWS;
use crate::schema::SHAPE_LANE;
use crate::segment::Segment;
use crate::shape::{ColumnId, Container, Shape};

/// With fewer rows than this to a shape, the loops over each shape's rows are too short to pay.
const SHAPE_ROWS_MIN: usize = 8;

/// Writes one lane's word for each of the rows to the front of a buffer.
pub(crate) type Gather<'a> = &'a dyn Fn(usize, &mut [i64; BLOCK_ROWS]) -> Result<()>;

/// The rows that have one shape, by their places among all the rows.
struct Group<'a> {
    shape: &'a Shape,
    places: Vec<usize>,
    /// The dictionary values, leaf by leaf and then row by row.
    entries: Vec<&'a [u8]>,
}

/// The rows' words, lane by lane. A lane that several shapes share is read once.
struct Words {
    rows: usize,
    /// By lane.
    starts: SmallVec<[Option<u32>; 32]>,
    words: Vec<i64>,
}

impl Words {
    fn read(&mut self, lane: usize, gather: Gather, buffer: &mut [i64; BLOCK_ROWS]) -> Result<()> {
        if self.starts.len() <= lane {
            self.starts.resize(lane + 1, None);
        }
        if self.starts[lane].is_none() {
            gather(lane, buffer)?;
            self.starts[lane] = Some(self.words.len() as u32);
            self.words.extend_from_slice(&buffer[..self.rows]);
        }
        Ok(())
    }

    #[inline]
    fn start(&self, lane: usize) -> usize {
        self.starts[lane].expect("the lane was read") as usize
    }

    #[inline]
    fn of(&self, lane: usize) -> &[i64] {
        &self.words[self.start(lane)..][..self.rows]
    }
}

impl Segment {
    /// Appends the documents of the `rows` rows that `gather` reads. `shapes` gives what to write for each shape.
    pub(crate) fn assemble_documents<'a>(
        &'a self,
        shapes: &dyn Fn(usize) -> &'a Shape,
        rows: usize,
        gather: Gather,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let buffer = &mut [0; BLOCK_ROWS];
        gather(SHAPE_LANE, buffer)?;
        self.check_shapes(&buffer[..rows])?;
        let mut groups = SmallVec::<[Group; 4]>::new();
        let mut numbers: SmallVec<[Option<u16>; 32]> = smallvec![None; self.shapes().len()];
        for (place, &shape) in buffer[..rows].iter().enumerate() {
            let number = *numbers[shape as usize].get_or_insert_with(|| {
                let places = Vec::with_capacity(rows - place);
                groups.push(Group { shape: shapes(shape as usize), places, entries: Vec::new() });
                groups.len() as u16 - 1
            });
            groups[usize::from(number)].places.push(place);
        }

        let room = Vec::with_capacity(rows * (groups[0].shape.lanes.len() + 2));
        let mut words = Words { rows, starts: SmallVec::new(), words: room };
        groups.iter().flat_map(|group| &group.shape.lanes).try_for_each(|&lane| words.read(lane, gather, buffer))?;
        if groups.len() * SHAPE_ROWS_MIN > rows {
            return self.write_varied(&groups, words, out);
        }
        let mut starts = vec![0; rows];
        for Group { shape, places, entries } in &mut groups {
            places.iter().for_each(|&place| starts[place] = shape.template.len());
            for leaf in shape.leaves.iter().filter(|leaf| leaf.encoding.has_dictionary()) {
                let (codes, known) = (words.of(shape.lanes[leaf.word]), entries.len());
                buffer.iter_mut().zip(&*places).for_each(|(code, &place)| *code = codes[place]);
                self.column(leaf.column).append_entries(&buffer[..places.len()], entries)?;
                places.iter().zip(&entries[known..]).for_each(|(&place, entry)| starts[place] += entry.len());
            }
        }
        // So far each has held its document's size.
        let end = starts.iter_mut().fold(out.len(), |start, size| start + std::mem::replace(size, start));
        out.resize(end, 0);
        groups.iter().for_each(|group| group.write(&words, &starts, out));
        Ok(())
    }

    /// Reads each dictionary once for all the shapes, and then writes one row after another.
    fn write_varied(&self, groups: &[Group], mut words: Words, out: &mut Vec<u8>) -> Result<()> {
        // By column, where its codes are among the words.
        let (mut coded, mut shapes) = (BTreeMap::<ColumnId, Vec<usize>>::new(), vec![groups[0].shape; words.rows]);
        for Group { shape, places, .. } in groups {
            places.iter().for_each(|&place| shapes[place] = shape);
            for leaf in shape.leaves.iter().filter(|leaf| leaf.encoding.has_dictionary()) {
                let start = words.start(shape.lanes[leaf.word]);
                let own = coded.entry(leaf.column).or_insert_with(|| Vec::with_capacity(words.rows));
                own.extend(places.iter().map(|place| start + place));
            }
        }
        // Each code gives way to the place of its entry.
        let (mut entries, mut own) = (Vec::new(), Vec::new());
        for (column, places) in coded {
            let renumber = |(&place, entry): (&usize, usize)| std::mem::replace(&mut words.words[place], entry as i64);
            own.clear();
            own.extend(places.iter().zip(entries.len()..).map(renumber));
            self.column(column).append_entries(&own, &mut entries)?;
        }
        let templates = shapes.iter().map(|shape| shape.template.len());
        out.reserve(templates.chain(entries.iter().map(|entry| entry.len())).sum());
        for (place, shape) in shapes.into_iter().enumerate() {
            own.clear();
            own.extend(shape.lanes.iter().map(|&lane| words.words[words.start(lane) + place]));
            shape.write(&own, |_, entry| Ok(entries[entry as usize]), out)?;
        }
        Ok(())
    }
}

impl Group<'_> {
    /// Dictionary values cut the template into pieces. Each piece of each row has an origin, to which a place in the
    /// template is added to give the place in `out`.
    fn write(&self, words: &Words, starts: &[usize], out: &mut [u8]) {
        let (Group { shape, places, entries }, rows) = (self, self.places.len());
        let mut origins = Vec::with_capacity(rows + entries.len());
        origins.extend(places.iter().map(|&place| starts[place]));
        entries.iter().enumerate().for_each(|(at, entry)| origins.push(origins[at] + entry.len()));
        let origins_of = |piece: usize| &origins[piece * rows..][..rows];

        let cuts = shape.leaves.iter().filter(|leaf| leaf.encoding.has_dictionary()).map(|leaf| leaf.at);
        let mut from = 0;
        for (piece, to) in cuts.chain([shape.template.len()]).enumerate() {
            let bytes = &shape.template[from..to];
            origins_of(piece).iter().for_each(|origin| out[origin + from..origin + to].copy_from_slice(bytes));
            for (origin, entry) in origins_of(piece).iter().zip(&entries[piece * rows..]) {
                out[origin + to..][..entry.len()].copy_from_slice(entry);
            }
            from = to;
        }

        // For each leaf, and for the end, the piece that it lies in.
        let mut pieces: SmallVec<[usize; 32]> = smallvec![0];
        for leaf in &shape.leaves {
            let piece = pieces[pieces.len() - 1];
            pieces.push(piece + usize::from(leaf.encoding.has_dictionary()));
            for lane in (0..leaf.encoding.lanes()).filter(|_| !leaf.encoding.has_dictionary()) {
                let words = words.of(shape.lanes[leaf.word + lane]);
                let each =
                    origins_of(piece).iter().zip(places).map(|(origin, &place)| (origin + leaf.at, words[place]));
                put_lane(leaf.encoding, lane, each, out);
            }
        }
        for Container { template, leaves } in &shape.containers {
            let (first, last) = (pieces[leaves.start], pieces[leaves.end]);
            for (start, end) in origins_of(first).iter().zip(origins_of(last)).take_while(|_| first < last) {
                let length = (template.len() + end - start) as u32;
                out[start + template.start..][..4].copy_from_slice(&length.to_le_bytes());
            }
        }
    }
}

/// Writes words of one lane of a value, each into the value that starts at its place. The lanes must come in order.
#[inline(always)]
pub(crate) fn put_lane(encoding: Encoding, lane: usize, words: impl Iterator<Item = (usize, i64)>, out: &mut [u8]) {
    match (encoding, lane) {
        (Encoding::Bool, _) => put(words, out, 0, |word| [word as u8]),
        (Encoding::Int32, _) => put(words, out, 0, |word| (word as i32).to_le_bytes()),
        (Encoding::ObjectId, 0) => put(words, out, 0, |word| (word as u32).to_be_bytes()),
        (Encoding::ObjectId, 1) => put(words, out, 4, |word| (word << 24).to_be_bytes()),
        (Encoding::ObjectId, _) => put(words, out, 9, |word| [16, 8, 0].map(|shift| (word >> shift) as u8)),
        _ => put(words, out, 0, i64::to_le_bytes),
    }
}

#[inline(always)]
fn put<const N: usize>(
    words: impl Iterator<Item = (usize, i64)>,
    out: &mut [u8],
    offset: usize,
    bytes: impl Fn(i64) -> [u8; N],
) {
    words.for_each(|(at, word)| out[at + offset..at + offset + N].copy_from_slice(&bytes(word)));
}
