//! The work that a point cloud brings: one scan loaded, searched, summarised and changed.

use super::*;
use crate::data::Data;
use crate::line::Engine::{MapReduce, SortedMapReduce};
use crate::line::GroupKey::MiddleColour;
use crate::line::Output::{Groups, Nearest};
use crate::line::Summary::{Count, Max, Mean};

pub fn heats() -> Vec<Heat> {
    const BANDS: &[GroupKey] = &[MiddleColour(6), MiddleColour(10), MiddleColour(16)];
    let lines = [
        LOAD,
        Line::new("ping", Work::Ping { connections: 1 }),
        Line::new("ping, 16 connections", Work::Ping { connections: 16 }),
        NEAREST,
        Line::rate("nearest 10, 16 connections", 16, &[], Nearest(10)),
        Line::rate("nearest 1,000", 4, &[], Nearest(1000)),
        BOX_COUNT,
        BOX_FETCH,
        BY_ID,
        Line::scan("mapReduce histogram", &[], Groups(COLOURS, Count, MapReduce)),
        Line::scan("mapReduce histogram, sorted", &[], Groups(COLOURS, Count, SortedMapReduce)),
        Line::scan("mapReduce grid mean", &[], Groups(STRIPS, Mean(Z), MapReduce)),
        Line::scan("mapReduce with a loop and strings", &[], Groups(BANDS, Max(Z), MapReduce)),
        HISTOGRAM,
        FILTERED_GRID,
        Line::new("stored size of a document", Work::StoredBytes),
        Line::new("insert one, 16 connections", Work::InsertOne { connections: 16 }),
        Line::new("move a point, 16 connections", Work::Move { connections: 16 }),
    ];
    vec![Heat::new("", Data::SCAN, lines)]
}
