//! Turns functions that are plain arithmetic into a plan for the group kernel.
//!
//! Lowering never changes an answer. The kernel takes only rows whose fields are JavaScript numbers, or
//! whose key is a string, and the few results that depend on how a fold is spelt are left to the interpreter.

mod map;
mod reduce;
pub(crate) mod syntax;

use stipple_document::{Doc, Kind, Value, ValueBuf, Writer};
use stipple_query::Values;
use stipple_query::scan::numeric::{Fold, Group, Plan};

pub(crate) use reduce::Reducer;

use crate::script::Script;

pub(crate) struct Lowered {
    pub plan: Plan,
    /// The key, when it is a literal other than a number.
    literal_key: Option<ValueBuf>,
    reducer: Reducer,
}

impl Lowered {
    /// The key and the value that one of the kernel's groups amounts to, unless only the interpreter can tell.
    pub fn result(&self, group: &Group) -> Option<(ValueBuf, ValueBuf)> {
        let key = match &group.text {
            // A script would see replacements for bytes that are not UTF-8.
            Some(text) => text.as_value().as_str().map(|_| text.clone())?,
            None => self.literal_key.clone().unwrap_or_else(|| group.key.into()),
        };
        Some((key, self.reducer.result(group.rows as f64, &group.folded)?))
    }
}

impl Reducer {
    pub fn of(reduce: &Script, scope: Doc) -> Option<Reducer> {
        if syntax::BUILT_INS.iter().any(|name| scope.get(name).is_some()) {
            return None;
        }
        Reducer::recognise(&reduce.simplified()?)
    }

    /// Joins results that were already reduced, unless only the interpreter can.
    pub fn combine(&self, values: Values) -> Option<ValueBuf> {
        let fold = |fold: Fold, field: Option<&str>| {
            let mut numbers = values.clone().map(|value| match field {
                Some(name) => plain_number(value.as_doc()?.get(name)?),
                None => plain_number(value),
            });
            let first = numbers.next()??;
            numbers.try_fold(first, |folded, number| Some(step(fold, folded, number?)))
        };
        match self {
            Reducer::Count => self.result(fold(Fold::Sum, None)?, &[]),
            Reducer::Number(kind) => self.result(0.0, &[fold(*kind, None)?]),
            Reducer::Object(fields) => self
                .result(0.0, &fields.iter().map(|(name, kind)| fold(*kind, Some(name))).collect::<Option<Vec<_>>>()?),
        }
    }

    fn result(&self, count: f64, folded: &[f64]) -> Option<ValueBuf> {
        Some(match self {
            Reducer::Count => count.into(),
            Reducer::Number(fold) => settled(*fold, folded[0])?.into(),
            Reducer::Object(fields) => {
                let mut writer = Writer::new();
                for ((name, fold), number) in fields.iter().zip(folded) {
                    writer.put(name, settled(*fold, *number)?);
                }
                writer.finish().into()
            }
        })
    }
}

/// The types that a script sees as numbers. It sees longs and decimals as objects.
fn plain_number(value: Value) -> Option<f64> {
    value.to_f64().filter(|_| matches!(value.kind, Kind::Double | Kind::Int32))
}

/// As `+`, `Math.min` and `Math.max` have it.
fn step(fold: Fold, left: f64, right: f64) -> f64 {
    match fold {
        Fold::Sum => left + right,
        _ if left.is_nan() || right.is_nan() => f64::NAN,
        Fold::Min => std::cmp::min_by(left, right, f64::total_cmp),
        Fold::Max => std::cmp::max_by(left, right, f64::total_cmp),
    }
}

/// Spellings of a fold agree except here: a sum that starts at 0 never gives -0, and a comparison
/// may skip a NaN that `Math.max` would keep.
fn settled(fold: Fold, number: f64) -> Option<f64> {
    let depends_on_spelling = match fold {
        Fold::Sum => number == 0.0 && number.is_sign_negative(),
        Fold::Min | Fold::Max => number.is_nan(),
    };
    (!depends_on_spelling).then_some(number)
}
