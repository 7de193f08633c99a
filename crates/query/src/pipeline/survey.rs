//! `$statistics`, `$grid` and `$thin`, as the stages that they stand for. The first two are groups, so the group kernel
//! computes them and shards send their partial states.

use bson::rawdoc;
use stipple_document::{Doc, Path, Result, Value, Writer, bail};

use super::stage::Stage;
use crate::coordinates::{Named, options};
use crate::expr::Operator;
use crate::group::{Accumulator, GroupField};
use crate::{Expr, Filter, GroupSpec, Projection, Scope};

const STATISTICS_FIELDS_MAX: usize = 32;
const BUDGET_MAX: usize = 10_000_000;

const FIGURES: [(&str, Accumulator); 5] = [
    ("count", Accumulator::Sum),
    ("min", Accumulator::Min),
    ("max", Accumulator::Max),
    ("mean", Accumulator::Avg),
    ("deviation", Accumulator::StdDevPop),
];

fn finite(path: &Path) -> Expr {
    Expr::Call(Operator::Finite, vec![Expr::Field(path.clone())])
}

/// One figure of the finite numbers at a path. Their sum stands for their count.
fn figure(name: &str, accumulator: Accumulator, path: &Path) -> GroupField {
    let is_there = Expr::Call(Operator::Gt, vec![finite(path), Expr::Literal(Value::NULL.to_buf())]);
    let argument = match accumulator {
        Accumulator::Sum => {
            Expr::Call(Operator::Cond, vec![is_there, Expr::Literal(1.into()), Expr::Literal(0.into())])
        }
        _ => finite(path),
    };
    GroupField { name: name.into(), accumulator, argument }
}

pub(super) fn statistics(given: Value, _: &Scope, stages: &mut Vec<Stage>) -> Result<()> {
    let [fields] = options("$statistics", given, ["fields"])?;
    let fields = Named::new("$statistics", "fields", fields);
    let paths = if fields.given.is_some() { fields.paths(STATISTICS_FIELDS_MAX)? } else { fields.fields(3)? };
    let (mut figures, mut result) = (vec![GroupField::count("count")], Writer::new());
    result.put("_id", 0).put("count", 1);
    for (number, path) in paths.iter().enumerate() {
        for (name, accumulator) in FIGURES {
            figures.push(figure(&format!("{name}{number}"), accumulator, path));
            result.put(format!("fields.{path}.{name}"), format!("${name}{number}"));
        }
    }
    let group = GroupSpec { key: Expr::Literal(Value::NULL.to_buf()), fields: figures };
    stages.extend([Stage::Group(group), Stage::Project(Projection::parse(result.finish().as_doc(), &Scope::EMPTY)?)]);
    Ok(())
}

pub(super) fn grid(given: Value, _: &Scope, stages: &mut Vec<Stage>) -> Result<()> {
    const NAMES: [&str; 4] = ["cell", "origin", "field", "fields"];
    let given = options("$grid", given, NAMES)?;
    let [cell, origin, field, fields] = std::array::from_fn(|at| Named::new("$grid", NAMES[at], given[at]));
    let cell =
        cell.read("a finite number above zero", |cell| cell.to_f64().filter(|cell| *cell > 0.0 && cell.is_finite()))?;
    let origin = origin.optional(Named::point)?.unwrap_or_default();
    let height = fields.optional(|fields| fields.paths(3))?.and_then(|paths| paths.into_iter().nth(2));
    let field = field.optional(Named::path)?.or(height).unwrap_or_else(|| Path::new("Z"));
    let fields = fields.fields(2)?;

    let number = |path: &Path, origin: f64| {
        let offset = Expr::Call(Operator::Subtract, vec![finite(path), Expr::Literal(origin.into())]);
        Expr::Call(Operator::CellNumber, vec![Expr::Call(Operator::Divide, vec![offset, Expr::Literal(cell.into())])])
    };
    let key = vec![("column".into(), number(&fields[0], origin.x)), ("row".into(), number(&fields[1], origin.y))];
    let figures = FIGURES[..4].iter().map(|(name, accumulator)| figure(name, accumulator.clone(), &field)).collect();
    let occupied = rawdoc! {"_id.column": {"$type": "long"}, "_id.row": {"$type": "long"}, "count": {"$gt": 0}};
    let center = |number: &str, origin: f64| rawdoc! {"$add": [origin, {"$multiply": [{"$add": [number, 0.5]}, cell]}]};
    let result = rawdoc! {
        "_id": 0, "column": "$_id.column", "row": "$_id.row",
        "x": center("$_id.column", origin.x), "y": center("$_id.row", origin.y),
        "count": "$count", "min": "$min", "max": "$max", "mean": "$mean",
    };
    stages.extend([
        Stage::Group(GroupSpec { key: Expr::Object(key), fields: figures }),
        Stage::Match(Filter::parse(Doc::from(&occupied), &Scope::EMPTY)?),
        Stage::Project(Projection::parse(Doc::from(&result), &Scope::EMPTY)?),
    ]);
    Ok(())
}

pub(super) fn thin(given: Value, _: &Scope, stages: &mut Vec<Stage>) -> Result<()> {
    let [budget] = options("$thin", given, ["budget"])?;
    let budget = Named::new("$thin", "budget", budget).count()?;
    if budget > BUDGET_MAX {
        bail!(BadValue, "'budget' of $thin can be at most {BUDGET_MAX}, not {budget}");
    }
    stages.extend([Stage::Thin, Stage::Limit(budget)]);
    Ok(())
}
