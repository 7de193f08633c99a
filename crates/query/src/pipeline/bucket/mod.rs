//! `$bucket` and `$sortByCount`, as the stages that they stand for, so that the group kernel and the shards do the work.

mod auto;
mod granularity;

use stipple_document::{Code, Doc, DocBuf, Error, Kind, Path, Result, Value, ValueBuf, Writer, bail, order};

pub(super) use auto::{AutoBuckets, Bucketer};

use super::options::{document, is_path_or_operator, settings};
use super::stage::Stage;
use crate::expr::Operator;
use crate::group::GroupField;
use crate::{Expr, GroupSpec, Scope, Sort};

/// Up to so many boundaries become comparisons, all of which the kernel makes for every row. More are searched.
const COMPARED_BOUNDARIES_MAX: usize = 33;

#[derive(Debug)]
pub(super) struct Buckets {
    boundaries: Vec<ValueBuf>,
    default: Option<ValueBuf>,
}

pub(super) fn parse(given: Value, scope: &Scope, stages: &mut Vec<Stage>) -> Result<()> {
    let names = ["groupBy", "boundaries", "default", "output"];
    let [by, boundaries, default, output] =
        settings("$bucket", document("$bucket", given, 40201)?, names, Code(40197))?;
    let key = by.read("a field path or an expression", Code(40202), |by| is_path_or_operator(by).then_some(by))?;
    let listed = boundaries.read("an array", Code(40200), Value::as_array)?;
    let listed = listed.map(|listed| parse_boundaries(listed, scope)).transpose()?;
    let default = default.given.map(|default| constant(default, scope, Code(40195))).transpose()?.flatten();
    let output = output.document(Code(40196))?;
    let (key, boundaries) = (by.required(key, Code(40198))?, boundaries.required(listed, Code(40198))?);
    let buckets = Buckets { boundaries, default };
    if buckets.default.as_ref().is_some_and(|default| buckets.holds(default.as_value())) {
        bail!(40199, "the 'default' of $bucket must be below the first boundary, or not below the last");
    }
    let (key, spec) = (Expr::parse(key, scope)?, accumulating(output, scope)?);
    if buckets.default.is_none() && key.constant().is_some_and(|key| !buckets.holds(key.or_null())) {
        bail!(40069, "the constant 'groupBy' of $bucket is in no bucket, and there is no 'default'");
    }
    let group = Stage::Group(GroupSpec { key: buckets.numbering(key), ..spec });
    stages.extend([group, Stage::NameBuckets(buckets), Stage::Sort(Sort::ascending("_id"))]);
    Ok(())
}

pub(super) fn sort_by_count(given: Value, scope: &Scope, stages: &mut Vec<Stage>) -> Result<()> {
    if !is_path_or_operator(given) || given.as_str() == Some("$") {
        let code = match given.kind {
            Kind::Document => 40147,
            Kind::String => 40148,
            _ => 40149,
        };
        let message = format!("$sortByCount needs a field path or an expression, not {given}");
        return Err(Error::new(Code(code), message));
    }
    let spec = GroupSpec { key: Expr::parse(given, scope)?, fields: vec![GroupField::count("count")] };
    let mut sort = Sort::ascending("count");
    sort.fields[0].descending = true;
    stages.extend([Stage::Group(spec), Stage::Sort(sort)]);
    Ok(())
}

/// A group of everything, with the accumulators of an `output` option.
fn accumulating(output: Option<Doc>, scope: &Scope) -> Result<GroupSpec> {
    let mut spec = Writer::new();
    spec.put("_id", Value::NULL);
    match output {
        Some(output) => spec.elements(output.body()),
        None => spec.open_doc("count").put("$sum", 1).close(),
    };
    GroupSpec::parse(spec.finish().as_doc(), scope)
}

fn constant(given: Value, scope: &Scope, code: Code) -> Result<Option<ValueBuf>> {
    match Expr::parse(given, scope)?.constant() {
        Some(constant) => Ok(constant.value().map(Value::to_buf)),
        None => Err(Error::new(code, format!("$bucket needs a constant in place of {given}"))),
    }
}

fn parse_boundaries(listed: Doc, scope: &Scope) -> Result<Vec<ValueBuf>> {
    let boundary = |given| Ok(constant(given, scope, Code(40191))?.unwrap_or(ValueBuf::NULL));
    let boundaries = listed.values().map(boundary).collect::<Result<Vec<_>>>()?;
    if boundaries.len() < 2 {
        bail!(40192, "$bucket needs at least two boundaries, not {}", boundaries.len());
    }
    for pair in boundaries.windows(2) {
        let (lower, upper) = (pair[0].as_value(), pair[1].as_value());
        if order::rank(lower.kind) != order::rank(upper.kind) {
            bail!(40193, "the boundaries of $bucket must be of one type, unlike {lower} and {upper}");
        } else if order::compare(lower, upper).is_ge() {
            bail!(40194, "the boundaries of $bucket must rise, but {upper} follows {lower}");
        }
    }
    Ok(boundaries)
}

impl Buckets {
    fn holds(&self, value: Value) -> bool {
        let is_below = |at: usize| order::compare(value, self.boundaries[at].as_value()).is_lt();
        !is_below(0) && is_below(self.boundaries.len() - 1)
    }

    /// An expression for the number of the key's bucket, counted from 1, or else 0.
    fn numbering(&self, key: Expr) -> Expr {
        match key {
            Expr::Field(path) if self.boundaries.len() <= COMPARED_BOUNDARIES_MAX => {
                self.comparisons(&path, 0, self.boundaries.len())
            }
            _ => {
                let boundaries = self.boundaries.iter().cloned().map(Expr::Literal);
                Expr::Call(Operator::BucketNumber, [key].into_iter().chain(boundaries).collect())
            }
        }
    }

    /// A binary search, for a value that has reached from `least` to `most` of the boundaries.
    fn comparisons(&self, path: &Path, least: usize, most: usize) -> Expr {
        if least == most {
            return Expr::Literal(((least % self.boundaries.len()) as i32).into());
        }
        let middle = least.midpoint(most);
        let operands = vec![Expr::Field(path.clone()), Expr::Literal(self.boundaries[middle].clone())];
        let (below, above) = (self.comparisons(path, least, middle), self.comparisons(path, middle + 1, most));
        Expr::Call(Operator::Cond, vec![Expr::Call(Operator::Lt, operands), below, above])
    }

    /// Gives a group the lower boundary of its bucket as its `_id`, in place of the number.
    pub fn name(&self, group: Doc) -> Result<DocBuf> {
        let mut fields = group.iter();
        let number = fields.next().and_then(|(_, number)| number.to_i64()).expect("a group starts with its key");
        let name = if number == 0 { self.default.as_ref() } else { Some(&self.boundaries[number as usize - 1]) };
        let Some(name) = name else { bail!(7158303, "a value is in no bucket, and $bucket has no 'default'") };
        let mut out = Writer::new();
        out.put("_id", name).elements(fields.rest());
        Ok(out.finish())
    }
}
