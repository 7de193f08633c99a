//! The few values of a group that come first or last: in order of arrival, of value or of a sort.

use std::cmp::Ordering;

use stipple_document::{Doc, Result, Value, ValueBuf, bail, order};

use crate::Expr;
use crate::expr::Named;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pick {
    First,
    Last,
    Least,
    Greatest,
    /// These two take values of [`Expr::Ranked`].
    Top,
    Bottom,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    pub pick: Pick,
    /// It is evaluated for a group's key. Without it the result is one value, and no array.
    pub count: Option<Expr>,
}

/// The values that may still be chosen. They are cut back to the limit whenever there are twice as many.
#[derive(Clone, Debug)]
pub struct Selected {
    pick: Pick,
    limit: usize,
    is_single: bool,
    values: Vec<ValueBuf>,
    /// Once they have been cut, the value at the limit is the one to beat.
    is_cut: bool,
    value_bytes: usize,
}

impl Pick {
    /// Of `$firstN`, `$lastN`, `$minN` and `$maxN`, also as expressions.
    pub(crate) const fn syntax(self) -> Named {
        let not_document_code = if matches!(self, Pick::First | Pick::Last) { 5787801 } else { 5787900 };
        Named { not_document_code, unknown_code: 5787901, parameters: &[("n", 5787906), ("input", 5787907)] }
    }

    /// The better value is the lesser.
    fn compare(self, left: Value, right: Value) -> Ordering {
        match self {
            Pick::First | Pick::Last => Ordering::Equal,
            Pick::Least => order::compare(left, right),
            Pick::Greatest => order::compare(right, left),
            Pick::Top => rank(left).cmp(&rank(right)),
            Pick::Bottom => rank(right).cmp(&rank(left)),
        }
    }
}

/// The sort key in a value of [`Expr::Ranked`].
pub(super) fn rank(ranked: Value<'_>) -> Option<&[u8]> {
    Doc::trusted(ranked.bytes).values().next()?.as_text()
}

pub(super) fn unranked(ranked: Value<'_>) -> Value<'_> {
    Doc::trusted(ranked.bytes).values().nth(1).expect("a value follows its rank")
}

impl Selection {
    pub(super) fn start(&self, key: Value) -> Result<Selected> {
        let Some(count) = &self.count else { return Ok(Selected { is_single: true, ..Selected::new(self.pick, 1) }) };
        let given = count.evaluate(key.as_doc().unwrap_or(Doc::EMPTY))?;
        match given.or_null().to_i64() {
            Some(limit @ 1..) => Ok(Selected::new(self.pick, limit as usize)),
            _ => {
                bail!(7548607, "'n' must be a positive integer, not {}; it sees only the group's key", given.or_null())
            }
        }
    }
}

impl Selected {
    pub(crate) fn new(pick: Pick, limit: usize) -> Selected {
        Selected { pick, limit, is_single: false, values: Vec::new(), is_cut: false, value_bytes: 0 }
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    pub(crate) fn offer(&mut self, value: Value) {
        let is_wanted = match self.pick {
            Pick::First => self.values.len() < self.limit,
            Pick::Last => true,
            Pick::Least | Pick::Greatest if value.is_nullish() => false,
            pick => !self.is_cut || pick.compare(value, self.values[self.limit - 1].as_value()).is_lt(),
        };
        if !is_wanted {
            return;
        }
        self.value_bytes += value.bytes.len();
        self.values.push(value.to_buf());
        if self.values.len() / 2 == self.limit {
            self.values = self.best().into_iter().map(Value::to_buf).collect();
            (self.is_cut, self.value_bytes) = (true, self.values.iter().map(|it| it.as_value().bytes.len()).sum());
        }
    }

    /// Offering these to another state is the same as offering it all that this one has had.
    pub(super) fn best(&self) -> Vec<Value<'_>> {
        let outdated = if self.pick == Pick::Last { self.values.len().saturating_sub(self.limit) } else { 0 };
        let mut best: Vec<Value> = self.values[outdated..].iter().map(ValueBuf::as_value).collect();
        best.sort_by(|left, right| self.pick.compare(*left, *right));
        best.truncate(self.limit);
        best
    }

    pub(crate) fn finish(&self) -> ValueBuf {
        let best = self.best().into_iter();
        match self.pick {
            _ if self.is_single => best.map(unranked).next().map_or(ValueBuf::NULL, Value::to_buf),
            Pick::Top => super::array(best.map(unranked)),
            Pick::Bottom => super::array(best.rev().map(unranked)),
            _ => super::array(best),
        }
    }

    pub(super) fn held_bytes(&self) -> usize {
        size_of::<Selected>() + size_of_val(&self.values[..]) + self.value_bytes
    }
}
