//! The variables that are visible where something is parsed, with the request's time and randomness.
//!
//! A command's `let`, `$$NOW` and a `$lookup`'s `let` are constants: parsing puts their values in their place. The
//! router settles them once and sends the values along, so that every shard parses the same thing. `$let`, `$map`,
//! `$filter` and `$reduce` bind locals, which get their values during evaluation.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use stipple_document::{Doc, DocBuf, Error, Result, Value, ValueBuf, Writer, bail};
use stipple_host::Host;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Expr, check_depth};
use crate::check_built_bytes;

/// The field of a read command in which shards find the scope.
const CARRIER: &str = "$scope";

/// Each use of a constant is a copy, so a short command could otherwise make a huge plan.
const INLINED_BYTES_MAX: usize = 256 << 20;

/// Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    moment: Option<Arc<Moment>>,
    innermost: Option<Arc<Bindings>>,
    is_unreachable: bool,
}

/// What a request takes from the host.
#[derive(Debug)]
struct Moment {
    now_milliseconds: i64,
    seed: u64,
    /// How many sources of random numbers have been made from the seed.
    sources: AtomicU64,
    is_used: AtomicBool,
    is_long: AtomicBool,
}

#[derive(Debug)]
struct Bindings {
    names: BTreeMap<Box<str>, Binding>,
    /// Whether these are an operator's, which has a frame during evaluation.
    has_frame: bool,
    outer: Option<Arc<Bindings>>,
    inlined_bytes: AtomicUsize,
}

#[derive(Clone, Debug)]
pub(super) enum Binding {
    /// Nothing stands for a missing value.
    Constant(Option<ValueBuf>),
    /// The place in its frame.
    Local(usize),
}

/// Random numbers that follow from the request's seed.
#[derive(Debug)]
pub struct Random {
    seed: u64,
    drawn: AtomicU64,
}

impl Scope {
    /// No variables, no time and no randomness.
    pub const EMPTY: Scope = Scope { moment: None, innermost: None, is_unreachable: false };

    /// Fixes the time and the seed, and evaluates the command's `let`. Each variable can use those before it.
    pub fn of_request(variables: Option<Doc>, host: &Host) -> Result<Scope> {
        let mut scope = Scope::at(host.clock.wall().as_millis() as i64, host.random());
        let Some(variables) = variables else { return Ok(scope) };
        let mut built_bytes = 0;
        scope = scope.with_constants([]);
        for (name, given) in variables.fields() {
            if name == "NOW" {
                bail!(4738901, "a command cannot set $$NOW");
            }
            Scope::check_name(name)?;
            let expr = Expr::parse(given, &scope)?;
            if expr.contains(|inner| matches!(inner, Expr::Field(_) | Expr::Root)) {
                bail!(4890500, "variable '{name}' of the command cannot read a field, as there is no document");
            }
            let value = expr.evaluate(Doc::EMPTY)?;
            check_depth(value.or_null())?;
            built_bytes += value.or_null().bytes.len();
            check_built_bytes(built_bytes)?;
            let bindings = scope.innermost.as_mut().and_then(Arc::get_mut).expect("parsing keeps no scope");
            bindings.names.insert(name.into(), Binding::constant(value.value()));
        }
        Ok(scope)
    }

    /// A scope with no variables, at a time since 1970.
    pub fn at(now_milliseconds: i64, seed: u64) -> Scope {
        let moment = Moment { now_milliseconds, seed, sources: 0.into(), is_used: false.into(), is_long: false.into() };
        Scope { moment: Some(Arc::new(moment)), ..Scope::EMPTY }
    }

    /// The same variables and time, with other random numbers.
    pub(crate) fn reseeded(&self, seed: u64) -> Scope {
        let moment = self.moment.as_ref().and_then(|moment| Scope::at(moment.now_milliseconds, seed).moment);
        Scope { moment, ..self.clone() }
    }

    /// Adds constants, which hide outer variables of their names. `None` is a missing value.
    pub(crate) fn with_constants<'a>(
        &self,
        constants: impl IntoIterator<Item = (&'a str, Option<Value<'a>>)>,
    ) -> Scope {
        self.with(constants.into_iter().map(|(name, value)| (name, Binding::constant(value))), false)
    }

    /// Adds the fields of a document as constants.
    pub fn with_document(&self, constants: Option<Doc>) -> Scope {
        let added = |constants: Doc| self.with_constants(constants.fields().map(|(name, value)| (name, Some(value))));
        constants.map_or_else(|| self.clone(), added)
    }

    /// Adds locals, in the order of their frame.
    pub(crate) fn with_locals<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Scope {
        self.with_bindings(names.into_iter().enumerate().map(|(slot, name)| (name, Binding::Local(slot))))
    }

    /// Adds the variables of an operator, which has a frame for them.
    pub(super) fn with_bindings<'a>(&self, names: impl IntoIterator<Item = (&'a str, Binding)>) -> Scope {
        self.with(names, true)
    }

    fn with<'a>(&self, names: impl IntoIterator<Item = (&'a str, Binding)>, has_frame: bool) -> Scope {
        let names = names.into_iter().map(|(name, binding)| (name.into(), binding)).collect();
        let bindings = Bindings { names, has_frame, outer: self.innermost.clone(), inlined_bytes: 0.into() };
        Scope { innermost: Some(Arc::new(bindings)), ..self.clone() }
    }

    /// For an expression that will never be evaluated, so that the failure of a constant part is no error.
    pub(super) fn unreachable(&self) -> Scope {
        Scope { is_unreachable: true, ..self.clone() }
    }

    /// Runs a parser, but puts a fault of syntax anywhere before the failure of a constant part, as MongoDB does.
    pub(crate) fn syntax_first<T>(&self, parse: impl Fn(&Scope) -> Result<T>) -> Result<T> {
        parse(self).or_else(|error| parse(&self.unreachable()).and(Err(error)))
    }

    pub(super) fn is_reachable(&self) -> bool {
        !self.is_unreachable
    }

    /// Counts a copy of a constant.
    pub(super) fn charge(&self, bytes: usize) -> Result<()> {
        let constants = self.levels().find(|bindings| !bindings.has_frame);
        if constants.is_some_and(|constants| constants.inlined_bytes.fetch_add(bytes, Relaxed) > INLINED_BYTES_MAX) {
            bail!(ExceededMemoryLimit, "the uses of variables come to more than {INLINED_BYTES_MAX} bytes");
        }
        Ok(())
    }

    fn levels(&self) -> impl Iterator<Item = &Bindings> {
        std::iter::successors(self.innermost.as_deref(), |bindings| bindings.outer.as_deref())
    }

    /// The variable, and how many frames lie between here and its own.
    pub(super) fn find(&self, name: &str) -> Option<(&Binding, usize)> {
        let mut frames = 0;
        self.levels().find_map(|bindings| {
            let found = bindings.names.get(name).map(|binding| (binding, frames));
            frames += usize::from(bindings.has_frame);
            found
        })
    }

    /// Checks the name of a variable that a user defines.
    pub fn check_name(name: &str) -> Result<()> {
        if name == "CURRENT" { Ok(()) } else { Scope::check_spelling(name, u8::is_ascii_lowercase) }
    }

    /// Any character beyond ASCII will do anywhere.
    pub(super) fn check_spelling(name: &str, can_start: fn(&u8) -> bool) -> Result<()> {
        match name.as_bytes() {
            [] => bail!(FailedToParse, "the name of a variable cannot be empty"),
            [first, ..] if first.is_ascii() && !can_start(first) => {
                bail!(FailedToParse, "the name of variable '{name}' must start with a lowercase letter")
            }
            all if all.iter().any(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric() && *byte != b'_') => {
                bail!(FailedToParse, "the name of variable '{name}' can hold only letters, digits and '_'")
            }
            _ => Ok(()),
        }
    }

    /// `$$NOW`, in milliseconds since 1970.
    pub fn now(&self) -> Result<i64> {
        Ok(self.moment("the current time")?.now_milliseconds)
    }

    /// A new source, independent of the others of this request.
    pub fn random(&self) -> Result<Random> {
        let moment = self.moment("a random number")?;
        let seed = xxh3_64_with_seed(&moment.sources.fetch_add(1, Relaxed).to_le_bytes(), moment.seed);
        Ok(Random { seed, drawn: 0.into() })
    }

    /// Notes that one document may take long. Shards then get the moment, and so note the same.
    pub(super) fn expect_long_work(&self) {
        if let Some(moment) = &self.moment {
            moment.is_used.store(true, Relaxed);
            moment.is_long.store(true, Relaxed);
        }
    }

    /// Whether what has been parsed in this scope must take turns with long queries from its first document.
    pub(crate) fn expects_long_work(&self) -> bool {
        self.moment.as_ref().is_some_and(|moment| moment.is_long.load(Relaxed))
    }

    pub(super) fn is_within_operator(&self) -> bool {
        self.levels().any(|bindings| bindings.has_frame)
    }

    fn moment(&self, wanted: &str) -> Result<&Moment> {
        let moment =
            self.moment.as_deref().ok_or_else(|| Error::unsupported(format_args!("{wanted} in this place")))?;
        moment.is_used.store(true, Relaxed);
        Ok(moment)
    }

    /// What a shard needs in order to parse what has been parsed in this scope. It is empty if that is nothing.
    pub fn encode(&self) -> Vec<u8> {
        if self.innermost.is_none() && !self.moment.as_ref().is_some_and(|moment| moment.is_used.load(Relaxed)) {
            return Vec::new();
        }
        let mut out = Writer::new();
        if let Some(moment) = &self.moment {
            out.put("now", moment.now_milliseconds).put("seed", moment.seed as i64);
        }
        out.open_doc("constants");
        // Outer variables go first, so that inner ones of the same names replace them.
        for (name, binding) in Vec::from_iter(self.levels()).into_iter().rev().flat_map(|bindings| &bindings.names) {
            if let Binding::Constant(value) = binding {
                value.iter().fold(out.open_array(&**name), |list, value| list.push(value)).close();
            }
        }
        out.close();
        out.into_buffer()
    }

    /// Reads what [`Scope::encode`] gave.
    pub fn decode(encoded: &[u8]) -> Scope {
        Scope::EMPTY.with_encoded(encoded)
    }

    /// Adds the constants of an encoded scope. One that has its own time and seed takes the place of this one.
    pub fn with_encoded(&self, encoded: &[u8]) -> Scope {
        if encoded.is_empty() {
            return self.clone();
        }
        let encoded = Doc::trusted(encoded);
        let [now, seed] = ["now", "seed"].map(|name| encoded.get(name).and_then(Value::to_i64));
        let scope = now.zip(seed).map_or_else(|| self.clone(), |(now, seed)| Scope::at(now, seed as u64));
        let constants = encoded.get("constants").and_then(Value::as_doc).unwrap_or(Doc::EMPTY).fields();
        scope.with_constants(constants.map(|(name, list)| (name, list.as_array().and_then(|it| it.values().next()))))
    }

    /// A read command that was parsed in this scope, as shards must get it. Nothing if it can go as it is.
    pub fn attach(&self, command: Doc) -> Option<DocBuf> {
        let encoded = Some(self.encode()).filter(|encoded| !encoded.is_empty())?;
        let mut out = Writer::new();
        for (name, value) in command.fields().filter(|(name, _)| !["let", CARRIER].contains(name)) {
            out.put(name, value);
        }
        out.put(CARRIER, Doc::trusted(&encoded));
        Some(out.finish())
    }

    /// The scope that [`Scope::attach`] put in a command.
    pub fn attached_to(command: Doc) -> Scope {
        Scope::decode(command.get(CARRIER).and_then(Value::as_doc).map_or(&[], Doc::as_bytes))
    }
}

impl Binding {
    pub(super) fn constant(value: Option<Value>) -> Binding {
        Binding::Constant(value.map(Value::to_buf))
    }
}

impl Random {
    /// Shards share a seed, so `salt` is something of the document at hand, such as its `_id`.
    pub fn bits(&self, salt: &[u8]) -> u64 {
        xxh3_64_with_seed(&self.drawn.fetch_add(1, Relaxed).to_le_bytes(), xxh3_64_with_seed(salt, self.seed))
    }

    /// From 0 up to, but not including, 1.
    pub(crate) fn fraction(&self, salt: &[u8]) -> f64 {
        (self.bits(salt) >> 11) as f64 / (1u64 << 53) as f64
    }
}
