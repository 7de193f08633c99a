//! Which top-level fields a pipeline reads, so that no others are built or sent.

use std::collections::BTreeSet;

use stipple_document::{DocBuf, Path, Writer};

use super::stage::Stage;
use crate::{Expr, Filter, GroupSpec, field_path};

/// Names of top-level fields. The default is all of them.
#[derive(Clone, Debug, Default)]
pub(super) struct Fields(Option<BTreeSet<Box<[u8]>>>);

impl Fields {
    pub const NONE: Fields = Fields(Some(BTreeSet::new()));

    pub fn of_filter(filter: &Filter) -> Fields {
        let mut fields = Fields::NONE;
        fields.add_filter(filter);
        fields
    }

    pub fn is_all(&self) -> bool {
        self.0.is_none()
    }

    pub fn has(&self, name: &[u8]) -> bool {
        self.0.as_ref().is_none_or(|names| names.contains(name))
    }

    /// Whether it has the field with which the path starts.
    pub fn has_start_of(&self, path: &Path) -> bool {
        self.has(field_path::split(path.as_str()).0.as_bytes())
    }

    /// Nothing if it has all.
    pub fn names(&self) -> Option<impl Iterator<Item = &str>> {
        Some(self.0.as_ref()?.iter().map(|name| str::from_utf8(name).expect("the names were given as text")))
    }

    /// A `$project` stage that keeps just these fields, if there can be one.
    pub fn projection(&self) -> Option<DocBuf> {
        let mut stage = Writer::new();
        stage.open_doc("$project").put("_id", 1);
        for name in self.names()?.filter(|name| *name != "_id") {
            field_path::check_name(name).ok()?;
            stage.put(name, 1);
        }
        stage.close();
        Some(stage.finish())
    }

    /// Adds the field with which a path starts.
    pub fn add(&mut self, dotted: &str) {
        if let Some(names) = &mut self.0 {
            names.insert(field_path::split(dotted).0.as_bytes().into());
        }
    }

    pub fn add_all(&mut self, other: &Fields) {
        match (&mut self.0, &other.0) {
            (Some(names), Some(more)) => names.extend(more.iter().cloned()),
            _ => self.0 = None,
        }
    }

    /// `note_reads` names fields, and says whether those are all that is read.
    fn add_noted(&mut self, note_reads: impl FnOnce(&mut dyn FnMut(&str) -> bool) -> bool) {
        let mut note = |name: &str| {
            self.add(name);
            true
        };
        if !note_reads(&mut note) {
            self.0 = None;
        }
    }

    pub fn add_expr(&mut self, expr: &Expr) {
        self.add_noted(|note| expr.note_reads(&mut |name| note(name)));
    }

    pub fn add_filter(&mut self, filter: &Filter) {
        self.add_noted(|note| filter.note_reads(&mut |name| note(name)));
    }

    fn add_group(&mut self, spec: &GroupSpec) {
        match spec.reads() {
            Some(more) => self.0.iter_mut().for_each(|names| names.extend(more.iter().map(|&name| name.into()))),
            None => self.0 = None,
        }
    }

    /// Turns what is read after a stage into what is read from its start on. A field that the stage sets is still
    /// needed, because the stored one decides its place.
    pub fn step_back(&mut self, stage: &mut Stage) {
        let makes_anew = match stage {
            Stage::Project(projection) => projection.is_inclusive(),
            Stage::Group(_) | Stage::Distinct(_) | Stage::AutoBuckets(_) | Stage::Replace(_) => true,
            _ => false,
        };
        if makes_anew {
            *self = Fields::NONE;
        }
        match stage {
            Stage::Match(filter) => self.add_filter(filter),
            Stage::Project(projection) => self.add_noted(|note| projection.note_reads(&mut |name| note(name))),
            Stage::Group(spec) => self.add_group(spec),
            Stage::Distinct(path) => self.add(path.as_str()),
            Stage::Sort(sort) => sort.key_fields().for_each(|(path, _)| self.add(path)),
            Stage::Unwind(unwind) => self.add(unwind.path.as_str()),
            Stage::Replace(root) => self.add_expr(root),
            Stage::AutoBuckets(buckets) => {
                self.add_group(&buckets.spec);
                self.add_expr(&buckets.key);
            }
            Stage::Sequence(sequence) => sequence.note_reads(self),
            Stage::Link(link) => link.step_back(self),
            Stage::Skip(_) | Stage::Limit(_) | Stage::LimitEach(_) | Stage::Thin | Stage::Shuffle => {}
            Stage::Redact(_) | Stage::NameBuckets(_) | Stage::Columns { .. } => self.0 = None,
        }
    }
}
