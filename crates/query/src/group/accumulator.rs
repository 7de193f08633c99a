//! The table of accumulators, and how their arguments are written.

use std::sync::Arc;

use stipple_document::{Doc, Error, Kind, Result, Value, bail};

use super::quantiles::Fractions;
use super::selection::{Pick, Selection};
use crate::expr::rounding::check_fits_long;
use crate::expr::{Named, nearest_long};
use crate::{Expr, Scope, Sort};

/// `$count` is parsed as `$sum: 1`.
#[derive(Clone, Debug, PartialEq)]
pub enum Accumulator {
    Sum,
    Avg,
    Min,
    Max,
    First,
    Last,
    /// `$first` and `$last` after a sort. Their argument is [`Expr::Ranked`].
    Earliest,
    Latest,
    Push,
    AddToSet,
    ConcatArrays,
    SetUnion,
    MergeObjects,
    StdDevPop,
    StdDevSamp,
    /// `$firstN`, `$top` and the like.
    Select(Arc<Selection>),
    /// `$median` and `$percentile`.
    Quantiles(Fractions),
}

enum Form {
    /// One expression.
    Plain(Accumulator),
    Count,
    /// `input` and `n`.
    Several(Pick),
    /// `output` and `sortBy`, and with `true` also `n`.
    Ranked(Pick, bool),
    /// The code is for arguments that are no document.
    Quantiles(i32),
}

const ACCUMULATORS: &[(&str, Form)] = &[
    ("$sum", Form::Plain(Accumulator::Sum)),
    ("$avg", Form::Plain(Accumulator::Avg)),
    ("$min", Form::Plain(Accumulator::Min)),
    ("$max", Form::Plain(Accumulator::Max)),
    ("$first", Form::Plain(Accumulator::First)),
    ("$last", Form::Plain(Accumulator::Last)),
    ("$push", Form::Plain(Accumulator::Push)),
    ("$addToSet", Form::Plain(Accumulator::AddToSet)),
    ("$concatArrays", Form::Plain(Accumulator::ConcatArrays)),
    ("$setUnion", Form::Plain(Accumulator::SetUnion)),
    ("$mergeObjects", Form::Plain(Accumulator::MergeObjects)),
    ("$stdDevPop", Form::Plain(Accumulator::StdDevPop)),
    ("$stdDevSamp", Form::Plain(Accumulator::StdDevSamp)),
    ("$count", Form::Count),
    ("$firstN", Form::Several(Pick::First)),
    ("$lastN", Form::Several(Pick::Last)),
    ("$minN", Form::Several(Pick::Least)),
    ("$maxN", Form::Several(Pick::Greatest)),
    ("$top", Form::Ranked(Pick::Top, false)),
    ("$topN", Form::Ranked(Pick::Top, true)),
    ("$bottom", Form::Ranked(Pick::Bottom, false)),
    ("$bottomN", Form::Ranked(Pick::Bottom, true)),
    ("$median", Form::Quantiles(7436100)),
    ("$percentile", Form::Quantiles(7429703)),
];

fn form_of(name: &str) -> Option<&'static Form> {
    ACCUMULATORS.iter().find(|(known, _)| *known == name).map(|(_, form)| form)
}

impl Accumulator {
    pub(crate) fn is_known(name: &str) -> bool {
        form_of(name).is_some()
    }

    /// The one of this name, if its argument is any one expression.
    pub(crate) fn plain(name: &str) -> Option<Accumulator> {
        if let Form::Plain(accumulator) = form_of(name)? { Some(accumulator.clone()) } else { None }
    }

    /// The accumulator, and what it takes from each document.
    pub(crate) fn parse(name: &str, given: Value, scope: &Scope) -> Result<(Accumulator, Expr)> {
        if given.kind == Kind::Array {
            bail!(40237, "accumulator {name} takes one argument, not an array");
        }
        match form_of(name) {
            Some(Form::Plain(accumulator)) => Ok((accumulator.clone(), Expr::parse(given, scope)?)),
            Some(Form::Count) if given.as_doc().is_some_and(Doc::is_empty) => {
                Ok((Accumulator::Sum, Expr::Literal(1.into())))
            }
            Some(Form::Count) => bail!(TypeMismatch, "accumulator $count takes {{}}, not {given}"),
            Some(&Form::Several(pick)) => {
                let mut arguments = pick.syntax().parse(name, given, scope)?;
                let input = arguments.remove(1);
                Ok((selecting(pick, arguments.pop())?, input))
            }
            Some(&Form::Ranked(pick, is_several)) => ranked(name, given, scope, pick, is_several),
            Some(&Form::Quantiles(code)) => {
                Fractions::parse(name, given, scope, code).map(|(all, input)| (Accumulator::Quantiles(all), input))
            }
            None if name == "$accumulator" => Err(Error::unsupported(name)),
            None => bail!(15952, "accumulator {name} is unknown"),
        }
    }

    /// Whether the order of the documents shows in the result.
    pub(super) fn depends_on_order(&self) -> bool {
        use Accumulator::{ConcatArrays, First, Last, MergeObjects, Push, Select};
        match self {
            Select(selection) => matches!(selection.pick, Pick::First | Pick::Last),
            _ => matches!(self, First | Last | Push | ConcatArrays | MergeObjects),
        }
    }

    /// Of one that takes ranked values, whether it keeps those of the highest ranks.
    pub(crate) fn keeps_last_ranks(&self) -> bool {
        matches!(self, Accumulator::Select(it) if it.pick == Pick::Bottom) || *self == Accumulator::Latest
    }
}

fn selecting(pick: Pick, mut count: Option<Expr>) -> Result<Accumulator> {
    if let Some(Expr::Literal(constant)) = &mut count {
        check_fits_long(constant.as_value())?;
        // MongoDB turns these into `$first` and `$last` before it checks that the count is whole.
        if nearest_long(constant.as_value()) == Some(1) && matches!(pick, Pick::First | Pick::Last) {
            *constant = 1.into();
        }
    }
    if let Some(constant) = count.as_ref().and_then(Expr::constant)
        && !matches!(constant.or_null().to_i64(), Some(1..))
    {
        bail!(7548606, "'n' must be a positive integer, not {}", constant.or_null());
    }
    Ok(Accumulator::Select(Arc::new(Selection { pick, count })))
}

fn ranked(name: &str, given: Value, scope: &Scope, pick: Pick, is_several: bool) -> Result<(Accumulator, Expr)> {
    const PARAMETERS: &[(&str, i32)] = &[("n", 5788003), ("output", 5788004), ("sortBy", 5788005)];
    let parameters = &PARAMETERS[usize::from(!is_several)..];
    let mut values = Named { not_document_code: 5788001, unknown_code: 5788002, parameters }.values(name, given)?;
    let [pattern, output] = [(); 2].map(|()| values.pop().flatten().expect("it is required"));
    let sort = match pattern.as_container() {
        Some(pattern) if pattern.is_empty() => bail!(9657900, "'sortBy' of {name} needs at least one field"),
        Some(pattern) => Sort::parse_in(pattern, scope)?,
        None => bail!(10065, "'sortBy' of {name} must be a document, not {pattern}"),
    };
    let count = values.pop().flatten().map(|count| Expr::parse(count, scope)).transpose()?;
    Ok((selecting(pick, count)?, Expr::Ranked(sort, Box::new(Expr::parse(output, scope)?))))
}
