//! `$setWindowFields`: fields computed from the documents around each one, within its partition.

use std::sync::Arc;

use stipple_document::{Code, Doc, DocBuf, Kind, Lookup, Path, Result, Value, ValueBuf, Writer, bail, order};

use super::function::Function;
use super::queue::Queue;
use super::series::Series;
use super::summary::Sample;
use super::{Sequence, Sequencer};
use crate::pipeline::fields::Fields;
use crate::pipeline::options::{ABSENT, document, settings};
use crate::pipeline::stage::Stage;
use crate::pipeline::unwind::write_with;
use crate::sort::SortField;
use crate::spill::{Budget, Claim};
use crate::{Expr, Projection, Scope, Sort, field_path};

const NAME: &str = "$setWindowFields";
/// Holds a computed partition while the documents are sorted.
const PARTITION_FIELD: &str = "\u{1}partition";

#[derive(Debug)]
pub struct Windows {
    partition: Expr,
    /// The first field of `sortBy`.
    sorted: Expr,
    outputs: Vec<(Path, Function)>,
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
    let windows = Windows { partition: path.map_or(Expr::Missing, Expr::Field), sorted, outputs };
    stages.push(Stage::Sequence(Sequence::Windows(Arc::new(windows))));
    if is_computed {
        stages.push(Stage::Project(Projection::dropping([PARTITION_FIELD])?));
    }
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

pub(super) struct Windower {
    windows: Arc<Windows>,
    partition: ValueBuf,
    /// By output.
    series: Vec<Series>,
    waiting: Queue,
    waiting_count: usize,
    /// The first document of the next partition, which waits until this one is out.
    next: Option<DocBuf>,
    has_ended: bool,
    claim: Claim,
}

impl Windower {
    pub fn new(windows: Arc<Windows>, budget: impl Fn() -> Budget) -> Windower {
        let (series, waiting, claim) = (windows.start(), Queue::new(budget()), budget().claim());
        Windower {
            windows,
            partition: ValueBuf::NULL,
            series,
            waiting,
            waiting_count: 0,
            next: None,
            has_ended: false,
            claim,
        }
    }

    fn series_bytes(&self) -> usize {
        self.series.iter().map(Series::held_bytes).sum()
    }
}

impl Sequencer for Windower {
    fn push(&mut self, doc: Doc) -> Result<()> {
        let partition = self.windows.partition.evaluate(doc)?;
        check_partition(partition.or_null())?;
        if !order::equal(partition.or_null(), self.partition.as_value()) {
            (self.partition, self.next) = (partition.or_null().to_buf(), Some(doc.to_buf()));
            return Ok(());
        }
        for ((_, function), series) in self.windows.outputs.iter().zip(&mut self.series) {
            let sorted = match function.needs_place() {
                true => self.windows.sorted.evaluate(doc)?.or_null().to_buf(),
                false => ValueBuf::NULL,
            };
            let input = function.input.evaluate(doc)?.value().map(Value::to_buf);
            series.push(&function.method, Sample { sorted, input })?;
        }
        let bytes = self.series_bytes();
        if !self.claim.fits(bytes) {
            bail!(5414201, "the windows of {NAME} need more than {bytes} bytes of memory; narrow them, or partition");
        }
        self.waiting_count += 1;
        self.waiting.push(doc)
    }

    fn end(&mut self) {
        self.has_ended = true;
    }

    fn pop(&mut self) -> Result<Option<DocBuf>> {
        if self.waiting_count == 0 {
            let Some(first) = self.next.take() else { return Ok(None) };
            self.series = self.windows.start();
            self.push(first.as_doc())?;
        }
        let has_ended = self.has_ended || self.next.is_some();
        for ((_, function), series) in self.windows.outputs.iter().zip(&mut self.series) {
            if !series.advance(&function.method, has_ended)? {
                return Ok(None);
            }
        }
        self.waiting_count -= 1;
        let mut doc = self.waiting.pop()?.expect("a document waits");
        for ((path, _), series) in self.windows.outputs.iter().zip(&mut self.series) {
            doc = with_field(doc.as_doc(), path, series.take().as_value())?;
        }
        Ok(Some(doc))
    }

    fn held_bytes(&self) -> usize {
        self.series_bytes() + self.waiting.held_bytes()
    }
}

/// As `$set` does it, which sets the field in each element of an array on the way.
fn with_field(doc: Doc, path: &Path, value: Value) -> Result<DocBuf> {
    if path.as_str().contains('.') && matches!(path.lookup(doc), Lookup::ThroughArray) {
        let mut fields = Writer::new();
        fields.open_doc(path.as_str()).put("$literal", value).close();
        return Projection::adding(fields.finish().as_doc(), &Scope::EMPTY)?.apply(doc);
    }
    let mut out = Vec::with_capacity(doc.as_bytes().len() + path.as_str().len() + value.bytes.len() + 2);
    write_with(doc, path, value, &mut out)?;
    Ok(DocBuf::trusted(out))
}
