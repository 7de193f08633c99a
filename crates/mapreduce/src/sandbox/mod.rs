//! A JavaScript interpreter that can reach nothing outside itself, within limits on time and memory.
//!
//! Each sandbox is a new QuickJS runtime that lives for one call of [`Supervisor::enter`], so
//! nothing passes from one job to the next.

mod convert;
mod raw;
mod watchdog;
mod wrapped;

use std::cell::RefCell;
use std::rc::Rc;

use rquickjs::context::EvalOptions;
use rquickjs::{Coerced, Ctx, Function, Object, Value as Js};
use stipple_document::{Code, Doc, Error, Kind, Result, Value, bail};
use stipple_host::Host;

pub(crate) use convert::{define, to_js, write_bson};
pub(crate) use watchdog::{Limits, Supervisor, Watchdog};

use crate::script::Script;

/// Well within the 2 MiB that any Rust thread has by default.
const STACK_BYTES_MAX: usize = 512 << 10;
const MESSAGE_CHARACTERS_MAX: usize = 1000;

/// Why work in a sandbox stopped.
pub(crate) enum Fault {
    /// The interpreter holds an exception.
    Thrown(rquickjs::Error),
    Refused(Error),
}

impl From<rquickjs::Error> for Fault {
    fn from(error: rquickjs::Error) -> Fault {
        Fault::Thrown(error)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Fault {
        Fault::Refused(error)
    }
}

pub(crate) struct Sandbox<'js> {
    pub ctx: Ctx<'js>,
    pub watchdog: Rc<Watchdog>,
}

impl Supervisor {
    /// Runs `work` in a new sandbox, whose globals include the fields of `scope`. If it fails, so do
    /// the supervisor's other sandboxes, with the same error.
    pub fn enter<T>(&self, scope: Doc, work: impl FnOnce(&Sandbox) -> Result<T>) -> Result<T> {
        let watchdog = Rc::new(Watchdog::new(self.clone()));
        let cannot_start = |error| Error::new(Code::JSInterpreterFailure, format!("cannot start JavaScript: {error}"));
        let run = || {
            watchdog.check()?;
            let (runtime, context) = raw::start(watchdog.clone()).map_err(cannot_start)?;
            runtime.set_max_stack_size(STACK_BYTES_MAX);
            let polled = watchdog.clone();
            runtime.set_interrupt_handler(Some(Box::new(move || polled.must_stop())));
            context.with(|ctx| {
                let sandbox = Sandbox { ctx, watchdog: watchdog.clone() };
                sandbox.call("scope", || sandbox.furnish(scope, &self.host))?;
                work(&sandbox)
            })
        };
        self.host.workers.script(run).map_err(stipple_query::refused).flatten().map_err(|error| watchdog.fail(error))
    }
}

impl<'js> Sandbox<'js> {
    /// Runs `work` as one call under the time limit. `name` says in an error which function failed.
    #[inline]
    pub fn call<T>(&self, name: &str, work: impl FnOnce() -> Result<T, Fault>) -> Result<T> {
        self.watchdog.begin_call();
        let result = work();
        // A script can catch what a broken limit throws, but that does not save it.
        self.watchdog.check()?;
        result.map_err(|fault| self.explain(name, fault))
    }

    pub fn compile(&self, name: &str, script: &Script) -> Result<Function<'js>> {
        self.call(name, || self.evaluate(name, script))
    }

    fn evaluate(&self, name: &str, script: &Script) -> Result<Function<'js>, Fault> {
        let mut options = EvalOptions::default();
        options.strict = false;
        options.filename = Some(name.to_owned());
        match self.ctx.eval_with_options::<Js, _>(script.source(), options)?.into_function() {
            Some(function) => Ok(function),
            None => bail!(JSInterpreterFailure, "'{name}' is not a function"),
        }
    }

    fn furnish(&self, scope: Doc, host: &Host) -> Result<(), Fault> {
        let (clock, watchdog) = (host.clock.clone(), self.watchdog.clone());
        let now = Function::new(self.ctx.clone(), move || clock.wall().as_millis() as f64)?;
        let must_stop = Function::new(self.ctx.clone(), move || watchdog.must_stop())?;
        self.ctx.eval::<Function, _>(include_str!("built_ins.js"))?.call::<_, ()>((now,))?;
        self.ctx.eval::<Function, _>(include_str!("stoppable.js"))?.call::<_, ()>((must_stop,))?;
        wrapped::install_prelude(&self.ctx)?;
        let globals = self.ctx.globals();
        let random = RefCell::new(fastrand::Rng::with_seed(host.random()));
        let random = Function::new(self.ctx.clone(), move || random.borrow_mut().f64())?;
        globals.get::<_, Object>("Math")?.set("random", random)?;
        for (name, value) in scope.fields() {
            globals.set(name, self.scope_value(name, value)?)?;
        }
        Ok(())
    }

    /// Code in the scope is a function. Code in a document is only data.
    fn scope_value(&self, name: &str, value: Value) -> Result<Js<'js>, Fault> {
        if let (Kind::Code, Some(text)) = (value.kind, value.as_text()) {
            return Ok(self.evaluate(name, &Script::returning(&String::from_utf8_lossy(text)))?.into_value());
        }
        convert::container_to_js(&self.ctx, value, &|inner| self.scope_value(name, inner))
            .unwrap_or_else(|| Ok(to_js(&self.ctx, value)?))
    }

    #[cold]
    fn explain(&self, name: &str, fault: Fault) -> Error {
        let cause = match fault {
            Fault::Refused(error) => return error,
            Fault::Thrown(rquickjs::Error::Exception) => {
                let thrown = self.ctx.catch();
                let text = excerpt(&thrown).unwrap_or_else(|| "a value that cannot be shown".to_owned());
                let stack = thrown.as_exception().and_then(|exception| exception.get::<_, Js>("stack").ok());
                let stack = stack.filter(Js::is_string).as_ref().and_then(excerpt).unwrap_or_default();
                format!("{text} {}", stack.lines().next().unwrap_or_default().trim())
            }
            Fault::Thrown(error) => error.to_string(),
        };
        let cause: String = cause.trim_end().chars().take(MESSAGE_CHARACTERS_MAX).collect();
        Error::new(Code::JSInterpreterFailure, format!("{name} failed: {cause}"))
    }
}

/// As much of the value's text as a message can show. The rest stays in the interpreter's heap.
fn excerpt(value: &Js) -> Option<String> {
    let text = value.get::<Coerced<rquickjs::String>>().ok()?.0.to_cstring().ok()?;
    let bytes_max = MESSAGE_CHARACTERS_MAX * size_of::<char>();
    Some(String::from_utf8_lossy(&text.as_bytes()[..text.len().min(bytes_max)]).into_owned())
}
