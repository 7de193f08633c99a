//! `$group` and `distinct` on the group kernel.

mod feed;
mod key;
mod leap;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use stipple_document::{Doc, Path, Result, ValueBuf};
use stipple_host::Workers;
use stipple_store::{Segment, Shape, Table};

use feed::Feed;
use key::KeyPart;
use leap::Leap;

use super::fold::{Folded, Inputs};
use super::mask::Mask;
use super::morsels::visit_narrowed;
use super::reduce::{Recipe, Reducer, Rows, reduce};
use super::scanner::Scanner;
use super::typed::Compiler;
use super::units::{Place, Unit, plan};
use crate::spill::{Budget, Grouper};
use crate::{Expr, Filter, GroupSpec, Groups};

/// The kernel and the threads take rows in any order. In a table this small, where it costs little, `$first`, `$last`
/// and `$push` keep to the stored order instead.
const ORDERED_DOCUMENTS_MAX: u64 = 2048;

/// The groups of the matching documents, taken in no particular order.
pub fn group(table: &Table, filter: &Filter, spec: &GroupSpec, budget: &Budget) -> Result<Grouper> {
    let is_ordered = spec.depends_on_order() && table.documents() <= ORDERED_DOCUMENTS_MAX;
    reduce(table, filter, &Grouping { is_ordered, ..Grouping::new(spec) }, budget)
}

/// A group for each value at the path in the matching documents, an array counting as its elements.
pub fn distinct(table: &Table, filter: &Filter, path: &Path, budget: &Budget) -> Result<Grouper> {
    let spec = &GroupSpec { key: Expr::Field(path.clone()), fields: Vec::new() };
    reduce(table, filter, &Grouping { distinct: Some(path), ..Grouping::new(spec) }, budget)
}

struct Grouping<'a> {
    spec: &'a GroupSpec,
    /// For `distinct`, which differs only where the key is missing or meets an array. The kernel takes no arrays.
    distinct: Option<&'a Path>,
    is_ordered: bool,
    reads: Option<BTreeSet<&'a [u8]>>,
}

impl<'a> Grouping<'a> {
    fn new(spec: &'a GroupSpec) -> Grouping<'a> {
        Grouping { spec, distinct: None, is_ordered: false, reads: spec.reads() }
    }

    fn add(&self, groups: &mut Groups, doc: Doc) -> Result<()> {
        match self.distinct {
            Some(path) => groups.add_distinct(path, doc),
            None => groups.add(self.spec, doc),
        }
    }
}

impl Reducer for Grouping<'_> {
    type Meaning = (KeyPart, Vec<Feed>);
    type Output = Grouper;

    fn start(&self, budget: &Budget) -> Grouper {
        Grouper::new(self.spec, budget)
    }

    fn plan(&self, table: &Table, filter: &Filter, workers: &Workers) -> Result<Vec<Unit>> {
        match self.distinct.map(Leap::of_distinct).or_else(|| Leap::of_group(self.spec)) {
            Some(leap) => leap.plan(table, filter, workers),
            None => plan(table, filter),
        }
    }

    fn reads(&self, name: &[u8]) -> bool {
        self.reads.as_ref().is_none_or(|reads| reads.contains(name))
    }

    fn compile(&self, segment: &Segment, shape: &Shape) -> Option<Recipe<Self::Meaning>> {
        if self.is_ordered {
            return None;
        }
        let (mut compiler, mut inputs) = (Compiler::new(segment, shape), Inputs::default());
        let key = KeyPart::compile(&self.spec.key, &mut compiler, &mut inputs)?;
        let feeds = self.spec.fields.iter().map(|field| Feed::compile(field, &mut compiler, &mut inputs));
        let feeds: Vec<Feed> = feeds.collect::<Option<_>>()?;
        let Compiler { program, is_local, .. } = compiler;
        Some(Recipe { program, condition: None, inputs, meaning: (key, feeds), is_local })
    }

    fn group(&self, groups: &mut Grouper, rows: &mut Rows, meaning: &Self::Meaning, group: Folded) -> Result<()> {
        let (key, feeds) = meaning;
        let key = match key.build(rows.segment, group.key)? {
            None if self.distinct.is_some() => return Ok(()),
            key => key.unwrap_or(ValueBuf::NULL),
        };
        let feeds = self.spec.fields.iter().zip(feeds);
        groups.update(|groups| {
            groups.update(key.as_value(), feeds, |state, (field, feed)| feed.apply(field, state, rows, &group))
        })
    }

    fn leftover(&self, groups: &mut Grouper, scanner: &mut Scanner, place: Place, mask: Mask) -> Result<()> {
        let mut add = |doc: Doc| groups.update(|groups| self.add(groups, doc));
        let (Place::Block { part, block }, Some(reads)) = (place, &self.reads) else {
            return scanner.visit_documents(place, &mask, |_, doc| add(doc));
        };
        scanner.effort.documents(mask.count());
        visit_narrowed(scanner.table.parts()[part].segment(), block, &mask, &|name| reads.contains(name), add)
    }

    fn join(&self, groups: &mut Grouper, other: Grouper) -> Result<()> {
        groups.merge(other)
    }
}

/// The item's position, after adding it if it is new.
pub(super) fn position_in<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items.iter().position(|known| *known == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}
