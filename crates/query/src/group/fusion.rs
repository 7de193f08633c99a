//! A `$group` that does the work of the stage before it, so that the kernel can read the table and each shard can
//! group its own documents.

use std::sync::Arc;

use stipple_document::Path;

use super::selection::{Pick, Selection};
use super::{Accumulator, GroupSpec};
use crate::{Expr, Projection, Sort, field_path};

/// A computed field is copied into each use, so a short pipeline could make a huge expression.
const NODES_MAX: usize = 200;

impl GroupSpec {
    /// The spec that gives these groups without the sort. `$first`, `$lastN` and the like then go by each document's sort key.
    pub(crate) fn after_sort(&self, sort: &Sort) -> Option<GroupSpec> {
        let mut spec = self.clone();
        for field in &mut spec.fields {
            field.accumulator = match &field.accumulator {
                Accumulator::First => Accumulator::Earliest,
                Accumulator::Last => Accumulator::Latest,
                other if !other.depends_on_order() => continue,
                Accumulator::Select(selection) => {
                    let pick = if selection.pick == Pick::First { Pick::Top } else { Pick::Bottom };
                    Accumulator::Select(Arc::new(Selection { pick, count: selection.count.clone() }))
                }
                _ => return None,
            };
            field.argument = Expr::Ranked(sort.clone(), Box::new(field.argument.clone()));
        }
        Some(spec)
    }

    /// The spec that gives these groups without the projection. It must use every computed field, which might fail.
    pub(crate) fn after_projection(&self, projection: &Projection) -> Option<GroupSpec> {
        let mut spec = self.clone();
        let mut inliner = Inliner { projection, unused: projection.computed_names().collect(), nodes: 0 };
        let arguments = spec.fields.iter_mut().map(|field| &mut field.argument);
        arguments.chain([&mut spec.key]).try_for_each(|expr| inliner.inline(expr))?;
        inliner.unused.is_empty().then_some(spec)
    }
}

struct Inliner<'a> {
    projection: &'a Projection,
    unused: Vec<&'a str>,
    nodes: usize,
}

impl Inliner<'_> {
    fn inline(&mut self, expr: &mut Expr) -> Option<()> {
        let is_kept = |path: &Path| matches!(self.projection.source(path), Some(Expr::Field(same)) if same == *path);
        match expr {
            Expr::Root => return None,
            Expr::Field(path) => {
                let source = self.projection.source(path)?;
                self.unused.retain(|name| *name != field_path::split(path.as_str()).0);
                *expr = source;
                expr.visit(&mut |_| self.nodes += 1);
            }
            Expr::Ranked(sort, inner) => {
                let mut paths = sort.fields.iter().map(|field| &field.path);
                (paths.all(is_kept) && is_kept(&Path::new("_id"))).then(|| self.inline(inner))??
            }
            Expr::Object(fields) => fields.iter_mut().try_for_each(|(_, inner)| self.inline(inner))?,
            Expr::Array(all) | Expr::Call(_, all) => all.iter_mut().try_for_each(|inner| self.inline(inner))?,
            _ => {}
        }
        self.nodes += 1;
        (self.nodes <= NODES_MAX).then_some(())
    }
}
