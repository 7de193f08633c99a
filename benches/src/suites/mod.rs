//! What is raced. Two suites do not fit these terms, and live in [`crate::tails`] and [`crate::moving`].

mod core;
mod general;
mod scale;

use crate::fields::Field::{B, G, R, X, Z};
use crate::line::GroupKey::{Cell, Value};
use crate::line::{Engine, Filter, GroupKey, Heat, Line, Output, Summary, Work};
use crate::options::{Options, Suite};

const COLOURS: &[GroupKey] = &[Value(R), Value(G), Value(B)];
const STRIPS: &[GroupKey] = &[Cell(X, 8.0), Cell(X, 11.0), Cell(X, 15.0)];
const COLOUR_COUNTS: Output = Output::Groups(COLOURS, Summary::Count, Engine::Pipeline);

const LOAD: Line = Line::new("load", Work::Load);
const NEAREST: Line = Line::rate("nearest 10", 1, &[], Output::Nearest(10));
const BY_ID: Line = Line::rate("find by _id, 16 connections", 16, &[Filter::Id], Output::Documents);
const BOX_COUNT: Line = Line::rate("count a box of 50,000", 4, &[Filter::Box(50_000)], Output::Count);
const BOX_FETCH: Line = Line::rate("fetch a box of 2,000", 4, &[Filter::Box(2000)], Output::Documents);
const HISTOGRAM: Line = Line::scan("group histogram", &[], COLOUR_COUNTS);
const FILTERED_GRID: Line = Line::scan(
    "group filtered grid",
    &[Filter::UpperHalf(G)],
    Output::Groups(STRIPS, Summary::Mean(Z), Engine::Pipeline),
);

/// The lines that the options select, without the heats that have none.
pub fn heats(options: &Options) -> Vec<Heat> {
    let mut heats = match options.suite {
        Suite::Core => core::heats(),
        Suite::General => general::heats(options),
        Suite::Scale => scale::heats(options),
        Suite::Tails | Suite::Moving | Suite::Changes => Vec::new(),
    };
    for heat in &mut heats {
        heat.lines = heat.lines.iter().filter(|line| options.selects(&heat.name(line))).copied().collect();
    }
    heats.retain(|heat| !heat.lines.is_empty());
    heats
}
