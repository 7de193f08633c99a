//! `$setWindowFields`: fields computed from the documents around each one, within its partition.

use std::sync::Arc;

use stipple_document::{Code, Doc, DocBuf, Kind, Lookup, Path, Result, Value, ValueBuf, Writer, bail, order};

use super::function::Function;
use super::queue::Queue;
use super::series::Series;
use super::{Sequence, Sequencer};
use crate::pipeline::fields::Fields;
use crate::pipeline::options::{ABSENT, document, settings};
use crate::pipeline::put::with;
use crate::pipeline::stage::Stage;
use crate::sort::SortField;
use crate::spill::{Budget, Claim};
use crate::{Expr, Pace, Projection, Scope, Sort, field_path};

const NAME: &str = "$setWindowFields";
/// Holds a computed partition while the documents are sorted.
const PARTITION_FIELD: &str = "\u{1}partition";

#[derive(Debug)]
pub struct Windows {
    partition: Expr,
    /// The first field of `sortBy`.
    sorted: Expr,
    outputs: Vec<(Path, Function)>,
    /// Whether any of them needs the end of the partition.
    needs_end: bool,
    /// Drops a computed partition before any function sees it.
    restoration: Option<Projection>,
}

pub fn parse(given: Value, scope: &Scope, stages: &mut Vec<Stage>) -> Result<()> {
    let names = ["partitionBy", "sortBy", "output"];
    let [partition, sort, output] = settings(NAME, document(NAME, given, Code::FailedToParse.0)?, names, Code(40415))?;
    let (sort, output) = (sort.nullable().document(Code::TypeMismatch)?, {
        output.required(output.nullable().document(Code::TypeMismatch)?, ABSENT)?
    });
    let mut order = Sort::parse_in(sort.unwrap_or(Doc::EMPTY), scope)?.fields;
    let parse_output = |(name, given)| Ok((field_path::parse(name)?, Function::parse(name, given, &order, scope)?));
    let outputs = output.fields().map(parse_output).collect::<Result<Vec<_>>>()?;
    let mut paths = Vec::from_iter(outputs.iter().map(|(path, _)| Vec::from_iter(path.parts())));
    paths.sort_unstable();
    if let Some(pair) = paths.windows(2).find(|pair| pair[1].starts_with(&pair[0])) {
        bail!(6307900, "outputs '{}' and '{}' of {NAME} conflict", pair[0].join("."), pair[1].join("."));
    }
    let sorted = order.first().map_or(Expr::Missing, |first| Expr::Field(first.path.clone()));

    let given = partition.given.unwrap_or(Value::NULL);
    let (path, is_computed) = match Expr::parse(given, scope)? {
        Expr::Field(path) => (Some(path), false),
        ref key if let Some(constant) = key.constant() => (check_partition(constant.or_null()).map(|()| None)?, false),
        _ => {
            let mut fields = Writer::new();
            // As an argument, a document is a value and not a set of fields to add.
            fields.open_doc(PARTITION_FIELD).open_array("$ifNull").push(given).push(Value::NULL).close().close();
            stages.push(Stage::Project(Projection::adding(fields.finish().as_doc(), scope)?));
            (Some(Path::new(PARTITION_FIELD)), true)
        }
    };
    if let Some(path) = path.clone() {
        order.retain(|field| field.path != path);
        order.insert(0, SortField { path, descending: false });
    }
    stages.extend((!order.is_empty()).then_some(Stage::Sort(Sort { fields: order })));
    let needs_end = outputs.iter().any(|(_, function)| function.needs_end());
    let restoration = is_computed.then(|| Projection::dropping([PARTITION_FIELD])).transpose()?;
    let partition = path.map_or(Expr::Missing, Expr::Field);
    let windows = Windows { partition, sorted, outputs, needs_end, restoration };
    stages.push(Stage::Sequence(Sequence::Windows(Arc::new(windows))));
    Ok(())
}

fn check_partition(key: Value) -> Result<()> {
    if key.kind == Kind::Array {
        bail!(TypeMismatch, "'partitionBy' cannot give an array, such as {key}");
    }
    Ok(())
}

impl Windows {
    pub(super) fn note_reads(&self, fields: &mut Fields) {
        for (path, function) in &self.outputs {
            fields.add(path.as_str());
            fields.add_expr(&function.input);
        }
    }

    fn start(&self) -> Vec<Series> {
        self.outputs.iter().map(|(_, function)| Series::new(&function.method)).collect()
    }
}

/// The functions that need the partition's end see each document as it comes. If there are any, the others see it only
/// after that end, so that they hold no more than their own windows.
pub(super) struct Windower {
    windows: Arc<Windows>,
    partition: ValueBuf,
    /// By output.
    series: Vec<Series>,
    /// The documents that only the functions that need the end have seen.
    early: Queue,
    /// Those that every function has seen.
    waiting: Queue,
    /// The first document of the next partition, which waits until this one is out.
    next: Option<DocBuf>,
    has_ended: bool,
    claim: Claim,
    pace: Pace,
}

impl Windower {
    pub fn new(windows: Arc<Windows>, budget: impl Fn() -> Budget) -> Windower {
        let (series, claim, queued) = (windows.start(), budget().claim(), budget());
        let (early, waiting) = (Queue::new(queued.clone()), Queue::new(queued));
        let (next, has_ended, pace) = Default::default();
        Windower { windows, partition: ValueBuf::NULL, series, early, waiting, next, has_ended, claim, pace }
    }

    fn series_bytes(&self) -> usize {
        self.series.iter().map(Series::held_bytes).sum()
    }

    /// Takes a document of the present partition.
    fn admit(&mut self, doc: Doc) -> Result<()> {
        self.show(doc, self.windows.needs_end)?;
        if self.windows.needs_end { self.early.push(doc) } else { self.waiting.push(doc) }
    }

    /// Shows a document to the functions that need the end, or to the others.
    fn show(&mut self, doc: Doc, needs_end: bool) -> Result<()> {
        for ((_, function), series) in self.windows.outputs.iter().zip(&mut self.series) {
            if function.needs_end() == needs_end {
                self.pace.step(doc.as_bytes().len())?;
                series.push(function, &self.windows.sorted, doc)?;
            }
        }
        let bytes = self.series_bytes();
        if !self.claim.fits(bytes) {
            bail!(5414201, "the windows of {NAME} need more than {bytes} bytes of memory; narrow them, or partition");
        }
        Ok(())
    }

    /// Whether every result is known for the first document that waits.
    fn advance(&mut self, has_ended: bool) -> Result<bool> {
        for ((_, function), series) in self.windows.outputs.iter().zip(&mut self.series) {
            if !series.advance(&function.method, has_ended && (function.needs_end() || self.early.is_empty()))? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Sequencer for Windower {
    fn push(&mut self, doc: Doc) -> Result<()> {
        let partition = self.windows.partition.evaluate(doc)?;
        check_partition(partition.or_null())?;
        let restored = self.windows.restoration.as_ref().map(|dropping| dropping.apply(doc)).transpose()?;
        if order::equal(partition.or_null(), self.partition.as_value()) {
            return self.admit(restored.as_ref().map_or(doc, DocBuf::as_doc));
        }
        (self.partition, self.next) = (partition.or_null().to_buf(), Some(restored.unwrap_or_else(|| doc.to_buf())));
        Ok(())
    }

    fn end(&mut self) {
        self.has_ended = true;
    }

    fn pop(&mut self) -> Result<Option<DocBuf>> {
        if self.early.is_empty() && self.waiting.is_empty() {
            let Some(first) = self.next.take() else { return Ok(None) };
            self.series = self.windows.start();
            self.admit(first.as_doc())?;
        }
        let has_ended = self.has_ended || self.next.is_some();
        while self.waiting.is_empty() || !self.advance(has_ended)? {
            let Some(doc) = (if has_ended { self.early.pop()? } else { None }) else { return Ok(None) };
            self.show(doc.as_doc(), false)?;
            self.waiting.push(doc.as_doc())?;
        }
        let mut doc = self.waiting.pop()?.expect("a document waits");
        for ((path, _), series) in self.windows.outputs.iter().zip(&mut self.series) {
            doc = with_field(doc.as_doc(), path, series.take().as_value())?;
            self.pace.step(doc.as_bytes().len())?;
        }
        Ok(Some(doc))
    }

    fn held_bytes(&self) -> usize {
        self.series_bytes() + self.early.held_bytes() + self.waiting.held_bytes()
    }
}

/// As `$set` does it, which sets the field in each element of an array on the way.
fn with_field(doc: Doc, path: &Path, value: Value) -> Result<DocBuf> {
    if path.as_str().contains('.') && matches!(path.lookup(doc), Lookup::ThroughArray) {
        let mut fields = Writer::new();
        fields.open_doc(path.as_str()).put("$literal", value).close();
        return Projection::adding(fields.finish().as_doc(), &Scope::EMPTY)?.apply(doc);
    }
    with(doc, path, value)
}
