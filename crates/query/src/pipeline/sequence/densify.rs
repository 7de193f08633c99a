//! `$densify`: a document for each step along a field that no document has.

use std::collections::BTreeMap;
use std::sync::Arc;

use stipple_document::{
    Code, Doc, DocBuf, Error, Key, Kind, Lookup, Number, Path, Result, Value, ValueBuf, bail, order,
};

use super::axis::Axis;
use super::fill::partition_paths;
use super::{Sequence, Sequencer};
use crate::pipeline::fields::Fields;
use crate::pipeline::options::{ABSENT, Setting, document, settings};
use crate::pipeline::put::with;
use crate::pipeline::stage::Stage;
use crate::sort::SortField;
use crate::spill::{Budget, Claim};
use crate::{Scope, Sort};

const NAME: &str = "$densify";
/// A step that is far too small ends in an error, and not in a full disk.
const MADE_DOCUMENTS_MAX: u64 = 100_000_000;

#[derive(Debug)]
pub struct Densify {
    field: Path,
    partition: Vec<Path>,
    axis: Axis,
    step: Number,
    bounds: Bounds,
}

#[derive(Clone, Copy, Debug)]
enum Bounds {
    /// From the least value of all the documents to the greatest.
    Full,
    /// The same within each partition.
    Partition,
    /// From the first, up to but without the second.
    Given([Number; 2]),
}

pub fn parse(given: Value, _: &Scope, stages: &mut Vec<Stage>) -> Result<()> {
    let (names, unknown, mistyped) = (["field", "partitionByFields", "range"], Code(40415), Code::TypeMismatch);
    let options = settings(NAME, document(NAME, given, Code::FailedToParse.0)?, names, unknown)?;
    let [field, partition, range] = options.map(Setting::nullable);
    let (field, partition) = (field.required(field.path(mistyped)?, ABSENT)?, partition_paths(partition)?);
    let range = range.required(range.document(mistyped)?, ABSENT)?;
    let [step, unit, bounds] = settings(NAME, range, ["step", "unit", "bounds"], unknown)?;
    let step = step.required(step.nullable().read("a number", mistyped, Value::as_number)?, ABSENT)?;
    let bounds = bounds.required(bounds.given, ABSENT)?;
    if step.compare(Number::Int32(0)).is_le() {
        bail!(5733401, "the step of {NAME} must be positive");
    }
    let axis = Axis::of(unit.nullable(), mistyped)?;
    if axis.has_dates() && step.to_i64().is_none() {
        bail!(6586400, "the step of {NAME} must be a whole number, since there is a 'unit'");
    }
    let (bounds, partition) = (parse_bounds(bounds, axis, step)?, partition.unwrap_or_default());
    let starts_with =
        |path: &Path, start: &Path| Vec::from_iter(path.parts()).starts_with(&Vec::from_iter(start.parts()));
    if let Some(path) = partition.iter().find(|path| starts_with(path, &field)) {
        bail!(8993000, "{NAME} cannot be partitioned by '{path}', which is within the field that it fills");
    } else if let Some(path) = partition.iter().find(|path| starts_with(&field, path)) {
        bail!(9554500, "{NAME} cannot be partitioned by '{path}', which holds the field that it fills");
    } else if partition.is_empty() && matches!(bounds, Bounds::Partition) {
        bail!(5733408, "the bounds \"partition\" of {NAME} need 'partitionByFields'");
    }
    // The least value of all must be known before any partition can start.
    let leading = partition.iter().filter(|_| !matches!(bounds, Bounds::Full));
    let fields = leading.chain([&field]).map(|path| SortField { path: path.clone(), descending: false }).collect();
    let densify = Densify { field, partition, axis, step, bounds };
    stages.extend([Stage::Sort(Sort { fields }), Stage::Sequence(Sequence::Densify(Arc::new(densify)))]);
    Ok(())
}

fn parse_bounds(given: Value, axis: Axis, step: Number) -> Result<Bounds> {
    let pair = match (given.as_str(), given.as_array()) {
        (Some("full"), _) => return Ok(Bounds::Full),
        (Some("partition"), _) => return Ok(Bounds::Partition),
        (_, Some(pair)) => Vec::from_iter(pair.values().take(3)),
        (Some(_), _) => bail!(5946802, "the bounds of {NAME} must be \"full\" or \"partition\", not {given}"),
        _ => bail!(5733402, "the bounds of {NAME} must be a string or an array, not {given}"),
    };
    let [lower, upper] = pair[..] else { bail!(5733403, "the bounds of {NAME} must be two, unlike {given}") };
    if order::compare(lower, upper).is_gt() {
        bail!(5733402, "the bounds of {NAME} must rise, unlike {given}");
    }
    match (axis.place(lower), axis.place(upper), lower.kind) {
        (Some(_), Some(_), kind)
            if kind != Kind::Date && (kind != upper.kind || kind != ValueBuf::from(step).as_value().kind) =>
        {
            bail!(5876900, "the bounds and the step of {NAME} must be numbers of one type")
        }
        (Some(lower), Some(upper), _) => Ok(Bounds::Given([lower, upper])),
        (first, _, kind) => {
            let code = match (first, kind) {
                (Some(_), Kind::Date) => 5733405,
                (Some(_), _) => 5733406,
                (None, Kind::Date) => 5733410,
                _ if kind.is_number() => 5733409,
                _ => 5946800,
            };
            let message = format!("the bounds of {NAME} must be {}, unlike {given}", axis.describe());
            Err(Error::new(Code(code), message))
        }
    }
}

impl Densify {
    pub(super) fn note_reads(&self, fields: &mut Fields) {
        self.partition.iter().chain([&self.field]).for_each(|path| fields.add(path.as_str()));
    }

    /// The key of the document's partition, and the fields that the documents made for it have.
    fn partition_of(&self, doc: Doc) -> Result<(Key, DocBuf)> {
        let (mut key, mut fields) = (Key::MIN, Doc::EMPTY.to_buf());
        for path in &self.partition {
            let value = match path.lookup(doc) {
                Lookup::Found(value) => Some(value),
                Lookup::Missing => None,
                Lookup::ThroughArray => {
                    bail!(5733308, "{NAME} cannot be partitioned by '{path}', which is in an array")
                }
            };
            key.push(value.unwrap_or(Value::MIN_KEY));
            if let Some(value) = value {
                fields = with(fields.as_doc(), path, value)?;
            }
        }
        Ok((key, fields))
    }
}

/// How far a partition has been filled.
struct Walk {
    fields: DocBuf,
    /// The first step that has neither been made nor passed by a document.
    next: Number,
}

pub(super) struct Densifier {
    densify: Arc<Densify>,
    /// Partitions that sort alike, such as null and missing, come mixed, so none is complete before the end.
    walks: BTreeMap<Key, Walk>,
    walks_bytes: usize,
    /// The document that comes once its partition has reached its place. One that has no value comes at once.
    waiting: Option<(DocBuf, Option<(Key, Number)>)>,
    /// The first and the latest place. Under full bounds those are the least and the greatest.
    span: Option<[Number; 2]>,
    has_ended: bool,
    made: u64,
    claim: Claim,
}

impl Densifier {
    pub fn new(densify: Arc<Densify>, budget: Budget) -> Densifier {
        let (mut walks, walks_bytes, waiting, span, has_ended, made): (BTreeMap<_, _>, _, _, _, _, _) =
            Default::default();
        // Given bounds are filled even if no document comes.
        if let (Bounds::Given([next, _]), []) = (densify.bounds, &densify.partition[..]) {
            walks.insert(Key::MIN, Walk { fields: Doc::EMPTY.to_buf(), next });
        }
        Densifier { densify, walks, walks_bytes, waiting, span, has_ended, made, claim: budget.claim() }
    }

    /// The partition's next document, if its place is below `end`, or at it and that `is_included`.
    fn make(&mut self, key: &Key, end: Number, is_included: bool) -> Result<Option<DocBuf>> {
        let (densify, walk) = (&self.densify, self.walks.get_mut(key).expect("the partition has begun"));
        let (place, order) = (walk.next, walk.next.compare(end));
        let is_beyond = matches!(densify.bounds, Bounds::Given([_, upper]) if place.compare(upper).is_ge());
        if order.is_gt() || is_beyond {
            return Ok(None);
        }
        walk.next = densify.axis.moved(place, densify.step)?;
        self.made += 1;
        if walk.next.compare(place).is_le() {
            bail!(5897900, "the step of {NAME} makes no difference to {}", densify.axis.value(place).as_value());
        } else if self.made > MADE_DOCUMENTS_MAX {
            bail!(5897900, "{NAME} takes more than {MADE_DOCUMENTS_MAX} steps; use a longer step or closer bounds");
        }
        let value = densify.axis.value(place);
        (order.is_lt() || is_included).then(|| with(walk.fields.as_doc(), &densify.field, value.as_value())).transpose()
    }

    /// The next document that follows the last given one of some partition.
    fn complete(&mut self) -> Result<Option<DocBuf>> {
        while let Some(key) = self.walks.keys().next().cloned() {
            let made = match (self.densify.bounds, self.span) {
                (Bounds::Given([_, end]), _) | (Bounds::Full, Some([_, end])) => self.make(&key, end, true)?,
                _ => None,
            };
            if made.is_some() {
                return Ok(made);
            }
            self.walks.remove(&key);
        }
        Ok(None)
    }
}

impl Sequencer for Densifier {
    fn push(&mut self, doc: Doc) -> Result<()> {
        let Densify { field, axis, bounds, .. } = &*self.densify;
        let value = match field.lookup(doc) {
            Lookup::Found(value) if !value.is_nullish() => value,
            _ => {
                self.waiting = Some((doc.to_buf(), None));
                return Ok(());
            }
        };
        let place = match (axis.place(value), value.kind) {
            (Some(place), _) => place,
            (_, kind) if kind == Kind::Date || kind.is_number() => {
                bail!(6053600, "'{field}' of {NAME} must hold {}, not {value}", axis.describe())
            }
            _ => bail!(5733201, "'{field}' of {NAME} must hold numbers or dates, not {value}"),
        };
        let [least, _] = *self.span.insert([self.span.map_or(place, |[least, _]| least), place]);
        let (key, fields) = self.densify.partition_of(doc)?;
        if !self.walks.contains_key(&key) {
            let next = match *bounds {
                Bounds::Full => least,
                Bounds::Partition => place,
                Bounds::Given([lower, _]) => lower,
            };
            self.walks_bytes += size_of::<(Key, Walk)>() + key.len() + fields.as_bytes().len();
            if !self.claim.fits(self.walks_bytes) {
                bail!(6007200, "the partitions of {NAME} need more than {} bytes of memory", self.walks_bytes);
            }
            self.walks.insert(key.clone(), Walk { fields, next });
        }
        self.waiting = Some((doc.to_buf(), Some((key, place))));
        Ok(())
    }

    fn end(&mut self) {
        self.has_ended = true;
    }

    fn pop(&mut self) -> Result<Option<DocBuf>> {
        let Some((doc, reached)) = self.waiting.take() else {
            return if self.has_ended { self.complete() } else { Ok(None) };
        };
        let Some((key, place)) = &reached else { return Ok(Some(doc)) };
        let Some(made) = self.make(key, *place, false)? else { return Ok(Some(doc)) };
        self.waiting = Some((doc, reached));
        Ok(Some(made))
    }

    fn held_bytes(&self) -> usize {
        self.walks_bytes + self.waiting.as_ref().map_or(0, |(doc, _)| doc.as_bytes().len())
    }
}
