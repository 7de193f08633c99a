//! The vocabulary in which the suites declare their lines.

use crate::data::Data;
use crate::fields::Field;

/// Lines that share one load. They run in order, so those that write come last.
pub struct Heat {
    /// It opens the name of each line.
    pub topic: String,
    pub data: Data,
    pub lines: Vec<Line>,
}

impl Heat {
    pub fn new(topic: &str, data: Data, lines: impl Into<Vec<Line>>) -> Self {
        Self { topic: topic.to_owned(), data, lines: lines.into() }
    }

    pub fn name(&self, line: &Line) -> String {
        if self.topic.is_empty() { line.name.to_owned() } else { format!("{}: {}", self.topic, line.name) }
    }
}

#[derive(Clone, Copy)]
pub struct Line {
    pub name: &'static str,
    pub work: Work,
    /// The one index, if any, that the collection has besides those on `_id` and the location.
    pub index: &'static [Field],
}

impl Line {
    pub const fn new(name: &'static str, work: Work) -> Self {
        Self { name, work, index: &[] }
    }

    /// Requests a second.
    pub const fn rate(name: &'static str, connections: usize, filter: &'static [Filter], output: Output) -> Self {
        Self::new(name, Work::Query(Query { filter, output }, Measure::Rate { connections }))
    }

    /// The collection's documents a second.
    pub const fn scan(name: &'static str, filter: &'static [Filter], output: Output) -> Self {
        Self::new(name, Work::Query(Query { filter, output }, Measure::Scan))
    }

    /// Requests a second, over just the first few.
    pub const fn first(name: &'static str, requests: usize, output: Output) -> Self {
        Self::new(name, Work::Query(Query { filter: &[], output }, Measure::First { requests }))
    }

    pub const fn indexed(self, index: &'static [Field]) -> Self {
        Self { index, ..self }
    }
}

#[derive(Clone, Copy)]
pub enum Work {
    /// The inserts of the load.
    Load,
    /// The whole load, with the making of each collection and its index.
    Create,
    StoredBytes,
    /// A request that does nothing, which is the limit of every short one.
    Ping {
        connections: usize,
    },
    /// Building the line's own index.
    BuildIndex,
    Query(Query, Measure),
    InsertOne {
        connections: usize,
    },
    Move {
        connections: usize,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Measure {
    Rate {
        connections: usize,
    },
    /// From the median latency on one connection.
    Scan,
    First {
        requests: usize,
    },
}

/// A kind of query. Each instance takes its constants from a point that is drawn at random.
#[derive(Clone, Copy)]
pub struct Query {
    /// All of them must hold.
    pub filter: &'static [Filter],
    pub output: Output,
}

#[derive(Clone, Copy)]
pub enum Filter {
    Id,
    Equal(Field),
    /// From the point's value to this much more.
    Range(Field, f64),
    AtLeast(Field),
    /// At least the median.
    UpperHalf(Field),
    Missing(Field),
    /// A square around the point, of a size that typically holds this many.
    Box(usize),
}

#[derive(Clone, Copy)]
pub enum Output {
    Documents,
    Count,
    Lowest(Field, usize),
    Highest(Field, usize),
    Nearest(usize),
    /// From a hundred times the cloud's width away.
    NearestFromAfar(usize),
    /// The instances take the keys in turn, so a remembered answer helps less.
    Groups(&'static [GroupKey], Summary, Engine),
}

#[derive(Clone, Copy)]
pub enum GroupKey {
    Value(Field),
    /// The value divided by a width, and rounded down.
    Cell(Field, f64),
    /// A string that names the band, of this width, in which the middle one of a point's three colours lies. Only
    /// JavaScript computes it, with a loop and an array.
    MiddleColour(i32),
}

#[derive(Clone, Copy)]
pub enum Summary {
    Count,
    Mean(Field),
    Max(Field),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Engine {
    Pipeline,
    /// A pipeline that returns only this many groups, those with the highest summaries.
    PipelineTop(usize),
    MapReduce,
    /// With its input sorted by the key, as MongoDB's manual advises.
    SortedMapReduce,
}
