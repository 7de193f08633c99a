//! One thread's part of a join: finding the features for each input document, and writing the pairs. It can stop after
//! any pair, since one document may have very many.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use stipple_document::{Doc, Docs, Result, Writer};
use stipple_geo::Rect;
use stipple_overlay::{Cells, Clipper, Halt, Shape};

use super::features::{Layer, read_record, write_record};
use super::geometry::{AsGeoJson, Role, ShapeReader};
use super::{Output, SpatialJoin, Test};
use crate::pipeline::run::Run;
use crate::spill::Piles;
use crate::{Batch, Filter, Pace};

/// An outlet is full with the document that reaches this size.
const OUTLET_BYTES_MAX: usize = 512 << 10;

#[derive(Clone, Copy)]
pub(super) enum Task<'a> {
    /// With the cell that the layer is of, if there are cells.
    Probe { layer: &'a Layer, cell: Option<(&'a Cells, usize)>, takes_records: bool },
    /// Makes records of the input that meets the box, and puts them on the piles of their cells.
    Deal(&'a Cells, Rect, &'a Mutex<Piles>),
}

/// Where a thread's results go.
#[derive(Default)]
pub(super) struct Outlet {
    filter: Option<Arc<Filter>>,
    /// Stages that end in a group, and so take all that they are given.
    pub grouping: Option<Run>,
    batch: Batch,
}

#[derive(Default)]
pub(super) struct Prober {
    pub outlet: Outlet,
    piece: Bytes,
    /// Where the input document at hand lies in the piece.
    current: Range<usize>,
    reader: ShapeReader,
    /// The features that it has yet to be tested against.
    candidates: Vec<usize>,
    /// A document of the fields that it gives to each of its pairs.
    fields: Vec<u8>,
    clipper: Clipper,
    written: Vec<u8>,
    pace: Pace,
}

impl Outlet {
    pub fn new(filter: Option<Arc<Filter>>, grouping: Option<Run>) -> Outlet {
        Outlet { filter, grouping, batch: Batch::default() }
    }

    #[inline]
    pub fn take(&mut self, doc: Doc) -> Result<()> {
        match (&self.filter, &mut self.grouping) {
            (Some(filter), _) if !filter.matches(doc)? => {}
            (_, Some(run)) => run.absorb(doc)?,
            (_, None) => self.batch.push(doc),
        }
        Ok(())
    }

    pub fn empty_into(&mut self, out: &mut Batch) {
        out.bytes.extend_from_slice(&self.batch.bytes);
        out.count += self.batch.count;
        self.batch.cleared();
    }
}

impl Prober {
    pub fn new(outlet: Outlet) -> Prober {
        Prober { outlet, ..Prober::default() }
    }

    pub fn is_idle(&self) -> bool {
        self.candidates.is_empty() && self.current.end == self.piece.len()
    }

    /// Goes on until its outlet is full or it gets no piece. The task may change only while it is idle.
    pub fn work(
        &mut self,
        join: &SpatialJoin,
        task: Task,
        next_piece: &dyn Fn() -> Result<Option<Bytes>>,
    ) -> Result<()> {
        let mut piece = std::mem::take(&mut self.piece);
        while self.outlet.batch.bytes.len() < OUTLET_BYTES_MAX {
            if let (Task::Probe { layer, takes_records, .. }, Some(candidate)) = (task, self.candidates.pop()) {
                let (shape, feature) = &layer.features[candidate];
                self.pace.step(self.fields.len() + feature.as_bytes().len())?;
                let is_pair = self.write_pair(join, shape, feature.as_doc()).map_err(|halt| {
                    let doc = Doc::trusted(&piece[self.current.clone()]);
                    join.halted(halt, [if takes_records { read_record(doc).1 } else { doc }, feature.as_doc()])
                });
                if is_pair? {
                    self.outlet.take(Doc::trusted(&self.written))?;
                }
            } else if let Some(doc) = Docs::trusted(&piece[self.current.end..]).next() {
                self.current = self.current.end..self.current.end + doc.as_bytes().len();
                self.pace.step(doc.as_bytes().len())?;
                self.begin(join, task, doc)?;
            } else {
                if let Task::Deal(cells, _, piles) = task {
                    self.deal(cells, &mut piles.lock())?;
                }
                let Some(next) = next_piece()? else { break };
                (piece, self.current) = (next, 0..0);
            }
        }
        if let Task::Deal(cells, _, piles) = task {
            self.deal(cells, &mut piles.lock())?;
        }
        self.piece = piece;
        Ok(())
    }

    #[inline]
    fn begin(&mut self, join: &SpatialJoin, task: Task, mut doc: Doc) -> Result<()> {
        if let Task::Probe { takes_records: true, .. } = task {
            let encoded;
            (encoded, doc) = read_record(doc);
            encoded.decode(&mut self.reader.shape);
        } else if let Some(report) = self.reader.read(join, doc, Role::Local)? {
            return self.outlet.take(report.as_doc());
        }
        let bounds = self.reader.shape.bounds();
        let copy = |is_kept: &dyn Fn(&[u8]) -> bool, out: &mut Writer| {
            doc.iter().filter(|(name, _)| is_kept(name)).for_each(|(name, value)| _ = out.put(name, value));
        };
        match task {
            Task::Deal(_, reach, _) if reach.intersects(&bounds) => {
                let is_kept = |name: &[u8]| name == b"_id" || join.kept.has(name);
                write_record(&self.reader.shape, |out| copy(&is_kept, out), &mut self.written);
            }
            Task::Deal(..) => {}
            Task::Probe { layer, cell, .. } => {
                let note = |feature: usize| {
                    if cell.is_none_or(|(cells, cell)| cells.reports(cell, &bounds, &layer.reaches[feature])) {
                        self.candidates.push(feature);
                    }
                    false
                };
                layer.tree.any(|reach| reach.intersects(&bounds), note);
                if !self.candidates.is_empty() {
                    let is_set = |name: &[u8]| join.names.iter().flatten().any(|own| own.as_bytes() == name);
                    let mut fields = rewriter(&mut self.fields);
                    copy(&|name| join.kept.has(name) && !is_set(name), &mut fields);
                    self.fields = fields.into_buffer();
                }
            }
        }
        Ok(())
    }

    /// Hands over the records that have been written.
    fn deal(&mut self, cells: &Cells, piles: &mut Piles) -> Result<()> {
        for record in Docs::trusted(&self.written) {
            cells.visit(&read_record(record).0.bounds(), |cell| piles.push(cell, record))?;
        }
        self.written.clear();
        Ok(())
    }

    /// Says whether the feature makes a pair with the document at hand.
    #[inline]
    fn write_pair(&mut self, join: &SpatialJoin, other: &Shape, feature: Doc) -> Result<bool, Halt> {
        let ShapeReader { shape, watch, .. } = &self.reader;
        let distance = match join.test {
            Test::Relation(relation) => relation.holds(shape, other, watch)?.then_some(0.0),
            Test::Distance(most) => {
                join.space.distance([shape, other], most, join.name(Output::Distance).is_some(), watch)?
            }
        };
        let Some(distance) = distance else { return Ok(false) };
        let mut pair = rewriter(&mut self.written);
        pair.elements(Doc::trusted(&self.fields).body());
        join.name(Output::Feature).inspect(|name| _ = pair.put(name, feature));
        let (intersection, area) = (join.name(Output::Intersection), join.name(Output::Area));
        if intersection.or(area).is_some() {
            let common = self.clipper.intersection(shape, other, watch)?;
            intersection.inspect(|name| _ = pair.put(name, AsGeoJson(common)));
            area.inspect(|name| _ = pair.put(name, join.space.area(common)));
        }
        join.name(Output::Distance).inspect(|name| _ = pair.put(name, distance));
        self.written = pair.into_buffer();
        Ok(true)
    }
}

/// Starts a document in the memory of an old one.
#[inline]
fn rewriter(old: &mut Vec<u8>) -> Writer {
    old.clear();
    Writer::after(std::mem::take(old))
}
