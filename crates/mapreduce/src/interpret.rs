//! Calls the three functions of a job in a sandbox.

use std::cell::RefCell;
use std::rc::Rc;

use rquickjs::function::{IntoJsFunc, ParamRequirement, Params, This};
use rquickjs::{Array, Atom, Function, Object, Value as Js};
use stipple_document::{Doc, Docs, Kind, Result, Value, ValueBuf, bail};
use stipple_query::scan::Morsels;
use stipple_query::spill::Claim;
use stipple_query::{Pace, Values};

use crate::Job;
use crate::gather::Gather;
use crate::groups::Groups;
use crate::lower::Reducer;
use crate::sandbox::{Fault, Sandbox, Supervisor, Watchdog, define, to_js, write_bson};
use crate::script::Reads;

/// What an emitted value costs besides its bytes, once it is in the array given to `reduce`.
const EMIT_OVERHEAD_BYTES: usize = 32;

/// Runs `reduce` and `finalize`.
pub(crate) struct Reduce<'a, 'js> {
    sandbox: &'a Sandbox<'js>,
    reduce: Function<'js>,
    finalize: Option<Function<'js>>,
}

impl<'a, 'js> Reduce<'a, 'js> {
    pub fn new(job: &Job, sandbox: &'a Sandbox<'js>) -> Result<Self> {
        let reduce = sandbox.compile("reduce", &job.reduce)?;
        let finalize = job.finalize.as_ref().map(|script| sandbox.compile("finalize", script)).transpose()?;
        Ok(Reduce { sandbox, reduce, finalize })
    }

    pub fn call<'v>(&self, key: Value, values: impl Iterator<Item = Value<'v>>) -> Result<ValueBuf> {
        self.result("reduce", &self.reduce, key, || {
            let array = Array::new(self.sandbox.ctx.clone())?;
            for (index, value) in values.enumerate() {
                array.set(index, to_js(&self.sandbox.ctx, value)?)?;
            }
            Ok(array.into_value())
        })
    }

    pub fn finalize(&self, key: Value, value: ValueBuf) -> Result<ValueBuf> {
        let Some(finalize) = &self.finalize else { return Ok(value) };
        self.result("finalize", finalize, key, || to_js(&self.sandbox.ctx, value.as_value()))
    }

    fn result(
        &self,
        name: &str,
        function: &Function<'js>,
        key: Value,
        argument: impl FnOnce() -> rquickjs::Result<Js<'js>>,
    ) -> Result<ValueBuf> {
        self.sandbox.call(name, || {
            let result = function.call((to_js(&self.sandbox.ctx, key)?, argument()?))?;
            let mut bytes = Vec::new();
            Ok(ValueBuf::from_vec(defined(write_bson(&result, &mut bytes)?), bytes))
        })
    }
}

/// No stored `_id` or result is `undefined`.
fn defined(kind: Kind) -> Kind {
    if kind == Kind::Undefined { Kind::Null } else { kind }
}

/// What `emit` works on. It is borrowed whenever `emit` may not be called.
struct Emitted {
    groups: Groups,
    claim: Claim,
    /// The key and the value of the call in progress.
    buffer: Vec<u8>,
    /// How much the current document has emitted.
    document_bytes: usize,
}

struct Emit {
    emitted: Rc<RefCell<Emitted>>,
    watchdog: Rc<Watchdog>,
    document_bytes_max: usize,
    /// The values are only counted, so each is replaced by 1.
    counts: bool,
}

impl Emit {
    fn emit(&self, arguments: &Params) -> Result<(), Fault> {
        self.watchdog.check()?;
        let (Some(key), Some(value), 2) = (arguments.arg(0), arguments.arg(1), arguments.len()) else {
            bail!(31220, "emit takes 2 arguments, not {}", arguments.len());
        };
        let Ok(mut emitted) = self.emitted.try_borrow_mut() else {
            bail!(9712400, "emit can be called only by the map function");
        };
        let Emitted { groups, buffer, document_bytes, .. } = &mut *emitted;
        buffer.clear();
        let key_kind = defined(write_bson(&key, buffer)?);
        let key_bytes = buffer.len();
        let value_kind = write_bson(&value, buffer)?;
        *document_bytes += buffer.len() + EMIT_OVERHEAD_BYTES;
        if *document_bytes > self.document_bytes_max {
            bail!(ExceededMemoryLimit, "map emitted more than {} MiB for one document", self.document_bytes_max >> 20);
        }
        const ONE: Value = Value { kind: Kind::Double, bytes: &1f64.to_le_bytes() };
        let value = if self.counts { ONE } else { Value::new(value_kind, &buffer[key_bytes..]) };
        groups.add(Value::new(key_kind, &buffer[..key_bytes]), value);
        Ok(())
    }
}

impl<'js> IntoJsFunc<'js, ()> for Emit {
    fn param_requirements() -> ParamRequirement {
        ParamRequirement::any()
    }

    fn call<'a>(&self, arguments: Params<'a, 'js>) -> rquickjs::Result<Js<'js>> {
        match self.emit(&arguments) {
            Ok(()) => Ok(Js::new_undefined(arguments.ctx().clone())),
            Err(Fault::Thrown(error)) => Err(error),
            Err(Fault::Refused(error)) => {
                Err(rquickjs::Exception::throw_message(arguments.ctx(), &self.watchdog.fail(error).message))
            }
        }
    }
}

/// Runs `map` on documents, and `reduce` on what gathers between them.
pub(crate) struct Mapper<'a, 'js> {
    sandbox: &'a Sandbox<'js>,
    map: Function<'js>,
    reduce: Reduce<'a, 'js>,
    counts: bool,
    emitted: Rc<RefCell<Emitted>>,
    gather: &'a Gather,
    fields: Option<Fields<'js>>,
}

/// The only fields that `map` reads.
struct Fields<'js> {
    names: Vec<String>,
    atoms: Vec<Atom<'js>>,
    /// One `this` for every document that has all the fields, since overwriting is cheaper than building.
    reused: Option<Object<'js>>,
}

impl Mapper<'_, '_> {
    /// Adds to `gather` the reduced values of all that `feed` maps.
    pub fn run(
        job: &Job,
        supervisor: &Supervisor,
        gather: &Gather,
        feed: impl FnOnce(&Mapper) -> Result<()>,
    ) -> Result<()> {
        supervisor.enter(job.scope.as_doc(), |sandbox| {
            let mapper = Mapper::new(job, sandbox, gather)?;
            feed(&mapper)?;
            let emitted = &mut *mapper.emitted.borrow_mut();
            mapper.reduce_pending(emitted)?;
            mapper.hand_over(emitted)
        })
    }
}

impl<'a, 'js> Mapper<'a, 'js> {
    fn new(job: &Job, sandbox: &'a Sandbox<'js>, gather: &'a Gather) -> Result<Self> {
        let (map, reduce) = (sandbox.compile("map", &job.map)?, Reduce::new(job, sandbox)?);
        let counts = job.reducer == Some(Reducer::Count);
        let (groups, claim) = (Groups::default(), gather.budget().claim());
        let emitted = Rc::new(RefCell::new(Emitted { groups, claim, buffer: Vec::new(), document_bytes: 0 }));
        let ctx = &sandbox.ctx;
        let fields = sandbox.call("map", || {
            let watchdog = sandbox.watchdog.clone();
            let emit =
                Emit { emitted: emitted.clone(), watchdog, document_bytes_max: job.limits.emitted_bytes_max, counts };
            ctx.globals().set("emit", Function::new(ctx.clone(), emit)?)?;
            let Some(Reads { names, may_outlive_call }) = job.map.reads() else { return Ok(None) };
            let atoms = names.iter().map(|name| Atom::from_str(ctx.clone(), name)).collect::<rquickjs::Result<_>>()?;
            let reused = (!may_outlive_call).then(|| Object::new(ctx.clone())).transpose()?;
            Ok(Some(Fields { names, atoms, reused }))
        })?;
        Ok(Mapper { sandbox, map, reduce, counts, emitted, gather, fields })
    }

    pub fn map_morsel(&self, morsels: &Morsels, number: usize) -> Result<()> {
        let Some(fields) = &self.fields else {
            return morsels.visit_documents(number, |document| self.map_document(document));
        };
        let names: Vec<_> = fields.names.iter().map(String::as_str).collect();
        morsels.visit_fields(number, &names, |values| self.map_fields(fields, values))
    }

    /// Takes documents that are laid end to end.
    pub fn map_documents(&self, documents: &[u8]) -> Result<()> {
        let mut pace = Pace::default();
        Docs::trusted(documents).try_for_each(|document| {
            pace.step(document.as_bytes().len())?;
            self.map_document(document)
        })
    }

    fn map_document(&self, document: Doc) -> Result<()> {
        match &self.fields {
            Some(fields) => {
                self.map_fields(fields, &fields.names.iter().map(|name| document.get(name)).collect::<Vec<_>>())
            }
            None => self.map(|| to_js(&self.sandbox.ctx, document.as_value())),
        }
    }

    fn map_fields(&self, fields: &Fields<'js>, values: &[Option<Value>]) -> Result<()> {
        let ctx = &self.sandbox.ctx;
        let present = fields.atoms.iter().zip(values).filter_map(|(atom, value)| Some((atom.clone(), (*value)?)));
        self.map(|| match &fields.reused {
            Some(this) if values.iter().all(Option::is_some) => {
                for (atom, value) in present {
                    this.set(atom, to_js(ctx, value)?)?;
                }
                Ok(this.clone().into_value())
            }
            _ => {
                let this = Object::new(ctx.clone())?;
                for (atom, value) in present {
                    define(&this, atom, to_js(ctx, value)?)?;
                }
                Ok(this.into_value())
            }
        })
    }

    fn map(&self, this: impl FnOnce() -> rquickjs::Result<Js<'js>>) -> Result<()> {
        self.sandbox.call("map", || Ok(self.map.call::<_, ()>((This(this()?),))?))?;
        let emitted = &mut *self.emitted.borrow_mut();
        emitted.document_bytes = 0;
        if emitted.groups.is_due() { self.reduce_pending(emitted) } else { Ok(()) }
    }

    /// A result can be far larger than its values, so the memory is checked after each.
    fn reduce_pending(&self, emitted: &mut Emitted) -> Result<()> {
        let reduce = |key: Value, values: Values| {
            let count = self.counts.then(|| Reducer::Count.combine(values.clone())).flatten();
            count.map_or_else(|| self.reduce.call(key, values), Ok)
        };
        // What is still pending cannot be handed over, so it must not be the reason to try again.
        let mut kept_bytes = 0;
        while emitted.groups.reduce_one(reduce)? {
            let held_bytes = emitted.groups.held_bytes();
            if held_bytes > 2 * kept_bytes && !emitted.claim.fits(held_bytes) {
                self.hand_over(emitted)?;
                kept_bytes = emitted.groups.held_bytes();
            }
        }
        if emitted.claim.fits(emitted.groups.held_bytes()) { Ok(()) } else { self.hand_over(emitted) }
    }

    fn hand_over(&self, emitted: &mut Emitted) -> Result<()> {
        emitted.claim.release();
        emitted.groups.give_reduced(|key, value| self.gather.add(key, value))
    }
}
