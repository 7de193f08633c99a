//! `$graphLookup`. All that a window of inputs can reach is fetched first, with one query for each step outwards. Each
//! input's search then runs in memory.

use hashbrown::HashSet;
use stipple_document::{Code, Doc, DocBuf, Kind, Path, Result, Value, Writer, bail};
use stipple_host::Host;

use super::attachment::{Attaching, Attachment};
use super::candidates::{Candidates, Fetched, Wanted, visit_keys};
use super::chain::Inlet;
use super::foreign::Foreign;
use super::joiner::{BRIEF_DOCUMENTS_MAX, Window};
use super::{BATCH_BYTES_MAX, Context, Link};
use crate::pace::long_if;
use crate::pipeline::aggregate::Draft;
use crate::pipeline::options::{Setting, settings};
use crate::pipeline::put::write_with;
use crate::pipeline::{BRIEF_STEPS_MAX, CollectionName};
use crate::{Batch, Expr, Filter, Pace, ValueSet, field_path};

#[derive(Debug)]
pub(in crate::pipeline) struct Graph {
    pub attachment: Attachment,
    pub start: Expr,
    foreign: Foreign,
    from_path: Path,
    to_path: Path,
    depth_max: i64,
    depth_path: Option<Path>,
    /// The `$match` that every document must pass, if there is one.
    restriction: Option<DocBuf>,
}

pub(super) struct Walker {
    window: Window,
    /// The keys with which each of the first documents of the inlet starts, the first last.
    starts: Vec<Vec<u32>>,
    candidates: Candidates,
    attaching: Option<Attaching>,
}

impl Graph {
    pub fn parse(given: Value, draft: &mut Draft) -> Result<Link> {
        let Some(options) = given.as_doc() else { bail!(FailedToParse, "$graphLookup needs a document, not {given}") };
        let names = [
            "from",
            "as",
            "startWith",
            "connectFromField",
            "connectToField",
            "maxDepth",
            "depthField",
            "restrictSearchWithMatch",
        ];
        let [from, into, start, from_field, to_field, depth, depth_field, restriction] =
            settings("$graphLookup", options, names, Code(40104))?;
        let collection =
            CollectionName::new(None, from.required(from.text(Code::FailedToParse)?, Code::FailedToParse)?)?;
        let start_expr = start.given.map(|start| Expr::parse(start, draft.scope)).transpose()?;
        depth.read("a number", Code(40100), Value::as_number)?;
        depth.read("at least zero", Code(40101), |depth| (!depth.to_f64()?.le(&-1.0)).then_some(()))?;
        let depth_max = depth.read("a whole number", Code(40102), Value::to_i64)?.unwrap_or(i64::MAX);
        let restriction = restriction.document(Code(40185))?;
        restriction.map(|filter| Filter::parse(filter, draft.scope)).transpose()?;
        let path = |field: Setting<'_>| {
            let name = field.text(Code(40103))?.filter(|name| !name.is_empty());
            field_path::parse(field.required(name, Code(40105))?)
        };
        let graph = Graph {
            depth_path: depth_field.path(Code(40103))?,
            attachment: Attachment::new(path(into)?),
            from_path: path(from_field)?,
            to_path: path(to_field)?,
            start: start.required(start_expr, Code(40105))?,
            foreign: Foreign::new(Some(collection), draft),
            depth_max,
            restriction: restriction.map(|filter| {
                let mut stage = Writer::new();
                stage.put("$match", filter);
                stage.finish()
            }),
        };
        Ok(Link::Graph(Box::new(graph)))
    }
}

impl Walker {
    pub fn new(host: &Host) -> Walker {
        Walker { window: Window::default(), starts: Vec::new(), candidates: Candidates::new(host), attaching: None }
    }

    pub async fn pull(&mut self, graph: &Graph, inlet: &mut Inlet, context: Context<'_>) -> Result<Option<Batch>> {
        let mut out = Batch::default();
        while out.bytes.len() < BATCH_BYTES_MAX {
            if let Some(attaching) = &mut self.attaching {
                let is_finished = attaching.resume(&graph.attachment, &mut out, context).await?;
                self.attaching.take_if(|_| is_finished);
            } else if !self.starts.is_empty() {
                let is_long = self.starts.len().max(self.candidates.document_count()) > BRIEF_DOCUMENTS_MAX;
                long_if(is_long, &context.host.workers, || self.write(graph, inlet, &mut out))?;
            } else if out.count > 0 || inlet.is_finished() {
                break;
            } else if !self.window.is_filled_by(inlet) {
                return Ok(None);
            } else if self.fetch(graph, inlet, context).await? {
                self.window.grow_after(&self.candidates, context.host);
            } else {
                match std::mem::take(&mut self.starts).len() {
                    1 => {
                        bail!(ExceededMemoryLimit, "what $graphLookup reaches from one document does not fit in memory")
                    }
                    count => self.window.shrink_below(count),
                }
            }
        }
        out.done = inlet.is_finished() && self.attaching.is_none();
        Ok(Some(out))
    }

    /// Whether all that the window reaches fits in memory.
    async fn fetch(&mut self, graph: &Graph, inlet: &Inlet, context: Context<'_>) -> Result<bool> {
        let (workers, mut pace) = (&context.host.workers, Pace::default());
        self.candidates = Candidates::new(context.host);
        long_if(self.window.0 > BRIEF_STEPS_MAX, workers, || {
            inlet.documents().take(self.window.0).try_for_each(|doc| {
                let start = graph.start.evaluate(doc)?;
                let keys: Vec<Value> = match start.or_null().as_array() {
                    Some(array) => array.values().collect(),
                    None => start.value().into_iter().collect(),
                };
                self.starts.push(keys.into_iter().map(|key| self.candidates.add_key(key)).collect());
                pace.step(doc.as_bytes().len())
            })
        })?;
        self.starts.reverse();
        for depth in 0.. {
            let (stages, known) = (graph.restriction.as_slice(), self.candidates.document_count());
            let (foreign, path) = (&graph.foreign, &graph.to_path);
            let wanted = Wanted { foreign, path, stages, null_finds_missing: false, documents_max: usize::MAX };
            if self.candidates.fetch(wanted, context).await? != Fetched::All {
                return Ok(false);
            }
            let reached = known as u32..self.candidates.document_count() as u32;
            if depth == graph.depth_max || reached.is_empty() {
                break;
            }
            long_if(reached.len() > BRIEF_STEPS_MAX, workers, || {
                reached.into_iter().try_for_each(|number| {
                    let mut keys = Vec::new();
                    visit_keys(self.candidates.document(number), &graph.from_path, |key| keys.push(key.to_buf()));
                    keys.iter().for_each(|key| _ = self.candidates.add_key(key.as_value()));
                    pace.step(keys.len())
                })
            })?;
        }
        Ok(true)
    }

    fn write(&mut self, graph: &Graph, inlet: &mut Inlet, out: &mut Batch) -> Result<()> {
        let (mut found, mut pace) = (Vec::new(), Pace::default());
        while out.bytes.len() < BATCH_BYTES_MAX
            && self.attaching.is_none()
            && let Some(start) = self.starts.pop()
        {
            found.clear();
            self.search(graph, start, &mut found, &mut pace)?;
            self.attaching = graph.attachment.write(inlet.first(), &found, out)?;
            inlet.remove_first();
        }
        Ok(())
    }

    /// Appends what can be reached from the keys, nearest first. As in MongoDB, `_id` tells documents apart.
    fn search(&self, graph: &Graph, mut frontier: Vec<u32>, found: &mut Vec<u8>, pace: &mut Pace) -> Result<()> {
        let (mut followed, mut visited) = (HashSet::new(), ValueSet::default());
        for depth in 0..=graph.depth_max {
            let keys = std::mem::take(&mut frontier).into_iter().filter(|&key| followed.insert(key));
            for &number in keys.flat_map(|key| self.candidates.having(key)) {
                let doc: Doc = self.candidates.document(number);
                pace.step(doc.as_bytes().len())?;
                if !visited.insert(doc.id().unwrap_or(doc.as_value())).1 {
                    continue;
                }
                match &graph.depth_path {
                    Some(path) => write_with(doc, path, Value::new(Kind::Int64, &depth.to_le_bytes()), found)?,
                    None => found.extend_from_slice(doc.as_bytes()),
                }
                visit_keys(doc, &graph.from_path, |key| frontier.extend(self.candidates.key_number(key)));
            }
            if frontier.is_empty() {
                break;
            }
        }
        Ok(())
    }

    pub fn held_bytes(&self) -> usize {
        self.candidates.held_bytes() + self.attaching.as_ref().map_or(0, Attaching::held_bytes)
    }
}
