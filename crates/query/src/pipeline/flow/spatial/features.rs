//! The features of a join on their way in, and in memory.
//!
//! A *record* is a checked shape and then its document, as the two values of a document. Among features there may also be
//! a report on an invalid one, alone in a document.

use stipple_document::{Doc, DocBuf, Docs, Kind, Put, Result, Value, Writer};
use stipple_geo::Rect;
use stipple_host::{Host, Workers};
use stipple_overlay::{BoxTree, Encoded, Shape};

use super::{NAME, SpatialJoin, Test};
use crate::spill::{Budget, Claim, Pile, Piles};
use crate::{Pace, poll};

const SAMPLE_POINTS_MAX: usize = 1 << 15;
/// Each thread decodes about this much at a time.
const DECODED_BYTES_MAX: usize = 128 << 10;

/// All the features that have come.
pub(super) struct Gathered {
    /// The records, and then the reports.
    pub piles: Piles,
    /// The memory that they would take as one layer.
    pub layer_bytes: usize,
    /// Holds all that could be paired with any.
    pub reach: Rect,
    /// The centre of one feature in every `stride_bytes`.
    pub sample: Vec<[f64; 2]>,
    stride_bytes: usize,
    sampled_bytes: usize,
}

/// Features that are ready to be searched.
pub(super) struct Layer {
    pub features: Vec<(Shape, DocBuf)>,
    pub reaches: Vec<Rect>,
    pub tree: BoxTree,
    pub bytes: usize,
    _claim: Claim,
}

struct AsBinary<'a>(&'a Shape);

impl Put for AsBinary<'_> {
    fn put(&self, out: &mut Vec<u8>) -> Kind {
        let start = out.len();
        out.extend_from_slice(&[0; 5]);
        self.0.encode(out);
        let bytes = (out.len() - start - 5) as u32;
        out[start..start + 4].copy_from_slice(&bytes.to_le_bytes());
        Kind::Binary
    }
}

/// Appends a record, whose document `write` fills.
#[inline]
pub(super) fn write_record(shape: &Shape, write: impl FnOnce(&mut Writer), out: &mut Vec<u8>) {
    let mut record = Writer::after(std::mem::take(out));
    write(record.put("", AsBinary(shape)).open_doc(""));
    record.close();
    *out = record.into_buffer();
}

/// Nothing for a report.
#[inline]
fn try_record(record: Doc<'_>) -> Option<(Encoded<'_>, Doc<'_>)> {
    let mut values = record.values();
    Some((Encoded(values.next()?.as_binary()?.1), values.next()?.as_doc()?))
}

#[inline]
pub(super) fn read_record(record: Doc<'_>) -> (Encoded<'_>, Doc<'_>) {
    try_record(record).expect("the document is a record")
}

fn layer_bytes((shape, doc): (Encoded, Doc)) -> usize {
    shape.shape_bytes() + size_of::<(DocBuf, Rect)>() + doc.as_bytes().len() + BoxTree::ITEM_BYTES
}

impl SpatialJoin {
    /// A box that the box of any partner of a feature meets.
    #[inline]
    pub(super) fn reach(&self, bounds: Rect) -> Rect {
        match self.test {
            Test::Relation(_) => bounds,
            Test::Distance(distance) => self.space.reach(bounds, distance),
        }
    }

    pub(super) fn budget(&self, host: &Host) -> Budget {
        Budget::new(host, NAME, self.allows_disk)
    }
}

impl Gathered {
    pub fn new(budget: &Budget) -> Gathered {
        let piles = Piles::new(2, budget);
        Gathered { piles, layer_bytes: 0, reach: Rect::EMPTY, sample: Vec::new(), stride_bytes: 1, sampled_bytes: 0 }
    }

    pub fn add(&mut self, join: &SpatialJoin, records: &[u8]) -> Result<()> {
        let mut pace = Pace::default();
        for record in Docs::trusted(records) {
            pace.step(record.as_bytes().len())?;
            let Some(parts @ (shape, _)) = try_record(record) else {
                self.piles.push(1, record.values().find_map(Value::as_doc).expect("it holds a report"))?;
                continue;
            };
            self.piles.push(0, record)?;
            let bounds @ Rect { min, max } = shape.bounds();
            self.reach = self.reach.union(join.reach(bounds));
            self.layer_bytes += layer_bytes(parts);
            if self.layer_bytes - self.sampled_bytes >= self.stride_bytes {
                self.sample.push([min.x.midpoint(max.x), min.y.midpoint(max.y)]);
                self.sampled_bytes = self.layer_bytes;
            }
            if self.sample.len() == SAMPLE_POINTS_MAX {
                self.sample = self.sample.iter().copied().step_by(2).collect();
                self.stride_bytes = self.layer_bytes / self.sample.len();
            }
        }
        Ok(())
    }
}

impl Layer {
    /// Takes records until they reach `bytes_max`.
    pub fn load(join: &SpatialJoin, pile: &mut Pile, bytes_max: usize, budget: &Budget) -> Result<Layer> {
        let (mut batches, mut bytes) = (Vec::new(), 0);
        while (bytes == 0 || bytes < bytes_max)
            && let Some(batch) = pile.next_batch(DECODED_BYTES_MAX.min(bytes_max / 8))?
        {
            bytes += Docs::trusted(&batch).map(read_record).map(layer_bytes).sum::<usize>();
            batches.push(batch);
        }
        let features = decode(&batches, budget.workers())?;
        let reaches = Vec::from_iter(features.iter().map(|(shape, _)| join.reach(shape.bounds())));
        // It has a bound of its own, and is only counted among what the node holds.
        let mut _claim = budget.claim();
        _claim.fits(bytes);
        Ok(Layer { features, tree: BoxTree::new(&reaches), reaches, bytes, _claim })
    }
}

fn decode(batches: &[Vec<u8>], workers: &Workers) -> Result<Vec<(Shape, DocBuf)>> {
    let feature = |(encoded, doc): (Encoded, Doc)| {
        let mut shape = Shape::default();
        encoded.decode(&mut shape);
        (shape, doc.to_buf())
    };
    let some = |batch: &Vec<u8>| poll().map(|()| Vec::from_iter(Docs::trusted(batch).map(read_record).map(feature)));
    let mut features = Vec::new();
    workers.map(batches, some).into_iter().try_for_each(|some| some.map(|some| features.extend(some)))?;
    Ok(features)
}
