//! Work that differs from the core suite in one way at a time, to show whether speed there was a special case.
//!
//! Every server gets the index that a MongoDB user would make for the line, whether or not it needs one.

use super::*;
use crate::cloud::Source;
use crate::data::{Data, Moment};
use crate::fields::Field::{Batch, Beam, Class, Intensity, Label, Lot, Serial, Tag};
use crate::fields::Layout;
use crate::line::Engine::{Pipeline, PipelineTop};
use crate::line::Filter::{AtLeast, Equal, Missing, Range, UpperHalf};
use crate::line::Output::{Count, Documents, Groups, Highest, Lowest, Nearest, NearestFromAfar};
use crate::line::Summary::{Max, Mean};

/// A ten-thousandth of the range of `Serial`.
const NARROW: f64 = 430_000.0;

const INDEXED_RANGE: Line =
    Line::rate("index, find a range of 0.01%", 4, &[Range(Serial, NARROW)], Documents).indexed(&[Serial]);

const PLAIN: &[Line] = &[
    Line::rate("nearest 10, from far outside", 1, &[], NearestFromAfar(10)),
    Line::scan("read everything through a cursor", &[], Documents),
    Line::scan("sort, top 10", &[], Highest(Z, 10)),
    Line::scan("sort, top 10,000", &[], Highest(Z, 10_000)),
    Line::scan("sort after a filter, top 10", &[UpperHalf(G)], Lowest(Z, 10)),
];

const RICH: &[Line] = &[
    LOAD,
    NEAREST,
    BOX_FETCH,
    Line::rate("nearest 10 of 1%", 1, &[Equal(Batch)], Nearest(10)),
    Line::rate("nearest 10 of 0.01%", 1, &[Equal(Lot)], Nearest(10)),
    Line::rate("nearest 10 with a string", 1, &[Equal(Class)], Nearest(10)),
    Line::scan("group by an optional field", &[], Groups(&[Value(Intensity)], Mean(Z), Pipeline)),
    Line::scan("group by a nested field", &[], Groups(&[Value(Beam)], Mean(Z), Pipeline)),
    Line::scan("group by 6 strings", &[], Groups(&[Value(Class)], Mean(Z), Pipeline)),
    Line::scan("group by 10,000 strings", &[], Groups(&[Value(Tag)], Mean(Z), Pipeline)),
    Line::scan("group by unique numbers", &[], Groups(&[Value(Serial)], Max(Z), Pipeline)),
    Line::scan("group by unique strings", &[], Groups(&[Value(Label)], Max(Z), Pipeline)),
    Line::scan("group by unique numbers, top 10", &[], Groups(&[Value(Serial)], Max(Z), PipelineTop(10))),
    Line::scan("group where a field is missing", &[Missing(Intensity)], COLOUR_COUNTS),
    Line::scan("sort by a string, top 10", &[], Lowest(Label, 10)),
    Line::scan("find a string with no index", &[Equal(Tag)], Documents),
    Line::scan("count by an optional field", &[UpperHalf(Intensity)], Count).indexed(&[Intensity]),
    Line::scan("count by a nested field", &[Equal(Beam)], Count).indexed(&[Beam]),
    Line::scan("count by a string", &[Equal(Class)], Count).indexed(&[Class]),
    Line::new("index, build on numbers", Work::BuildIndex).indexed(&[Serial]),
    Line::rate("index, find a number", 4, &[Equal(Serial)], Documents).indexed(&[Serial]),
    INDEXED_RANGE,
    Line::rate("index, count a range of 1%", 4, &[Range(Serial, 100.0 * NARROW)], Count).indexed(&[Serial]),
    Line::rate("index, sort, top 10", 4, &[], Highest(Serial, 10)).indexed(&[Serial]),
    Line::rate("index, sort, next 100", 4, &[AtLeast(Serial)], Lowest(Serial, 100)).indexed(&[Serial]),
    Line::new("index, build on strings", Work::BuildIndex).indexed(&[Label]),
    Line::rate("index, find a string", 4, &[Equal(Label)], Documents).indexed(&[Label]),
    Line::rate("index, compound, find a pair", 4, &[Equal(Batch), Equal(Lot)], Documents).indexed(&[Batch, Lot]),
    Line::rate("index, compound, sort, top 10", 4, &[Equal(Batch)], Highest(Lot, 10)).indexed(&[Batch, Lot]),
    Line::rate("index, compound, sort with ties, top 10", 4, &[], Lowest(Batch, 10)).indexed(&[Batch, Lot]),
];

const PLACES: &[Line] = &[
    NEAREST,
    Line::rate("nearest 100", 1, &[], Nearest(100)),
    Line::rate("fetch a box of 100", 1, &[Filter::Box(100)], Documents),
];

const SMALL: &[Line] = &[
    Line::rate("find by _id", 1, &[Filter::Id], Documents),
    BY_ID,
    Line::rate("find by a value", 1, &[Equal(Z)], Documents),
    NEAREST,
    Line::rate("group histogram", 1, &[], COLOUR_COUNTS),
];

pub fn heats(options: &Options) -> Vec<Heat> {
    let scan = Data::SCAN;
    let small = Data { points: Some(1000), is_sharded: false, ..scan };
    let many = Data { points: Some(100), collections: options.collections, ..small };
    let fresh = Data { moment: Moment::RightAfterLoad, ..scan };
    let usual = [LOAD, NEAREST, BOX_FETCH, FILTERED_GRID];
    vec![
        Heat::new("plain", scan, PLAIN),
        Heat::new("other names", Data { layout: Layout::Renamed, ..scan }, usual),
        Heat::new("mixed orders", Data { layout: Layout::Mixed, ..scan }, usual),
        Heat::new("rich", Data { layout: Layout::Rich, beside_location: &[Batch, Lot, Class], ..scan }, RICH),
        Heat::new("places", Data { source: Source::Places, ..scan }, PLACES),
        Heat::new("terrestrial", Data { source: Source::Terrestrial, ..scan }, [LOAD, NEAREST, BOX_COUNT, BOX_FETCH]),
        Heat::new("1,000 documents", small, SMALL),
        Heat::new("many collections", many, [&[Line::new("create and fill", Work::Create)], SMALL].concat()),
        // Each of these has a load of its own, so that it is the first to read.
        Heat::new("after a load", fresh, [Line::first("nearest 10, first 200", 200, Nearest(10))]),
        Heat::new("after a load", fresh, [Line::first("first group histogram", 1, COLOUR_COUNTS)]),
        Heat::new("after a load", Data { layout: Layout::Rich, index: &[Serial], ..fresh }, [INDEXED_RANGE]),
        Heat::new("during moves", Data { moment: Moment::DuringMoves, ..scan }, [NEAREST, BOX_FETCH, HISTOGRAM]),
    ]
}
