//! Paths and variables, and the operators that bind variables: `$let`, `$map`, `$filter` and `$reduce`.

use std::cell::RefCell;

use smallvec::SmallVec;
use stipple_document::{Code, Doc, Error, Kind, Result, Value, ValueBuf, bail};

use super::build::{Array, check_depth};
use super::call::{Context, Frame};
use super::scope::Binding;
use super::{Call, Computed, Expr, Local, Named, OPTIONAL, Operator, Scope, follow_value, meta};
use crate::{Pace, field_path};

/// A larger constant of `$let` stays a local, so that nested uses cannot multiply it.
const INLINED_BYTES_MAX: usize = 64;

/// `$reduce` checks the depth of its value once in so many elements, as that takes a pass over it.
const UNCHECKED_ELEMENTS_MAX: usize = 8;

/// Reads what follows the first `$` of a path or a variable.
pub(super) fn reference(text: &str, scope: &Scope) -> Result<Expr> {
    let (name, path) = match text.strip_prefix('$') {
        _ if text.is_empty() => bail!(16872, "'$' alone is not a field path"),
        Some(variable) => field_path::split(variable),
        None => ("CURRENT", Some(text)),
    };
    Scope::check_spelling(name, u8::is_ascii_alphabetic)?;
    let path = || path.map(field_path::parse).transpose();
    let constant = |value: Option<Value>| {
        let path = path()?;
        let value = value.map_or(Computed::Missing, |value| follow_value(value, path.as_ref()));
        scope.charge(value.or_null().bytes.len())?;
        Ok(value.into_expr())
    };
    match (scope.find(name), name) {
        (Some((Binding::Constant(value), _)), _) => constant(value.as_ref().map(ValueBuf::as_value)),
        (Some((&Binding::Local(slot), frames)), _) => Ok(Expr::Local(Local { frames, slot, path: path()? })),
        (_, "ROOT" | "CURRENT") => Ok(match path()? {
            Some(path) => Expr::Field(path),
            None if meta::has_notes(scope) => {
                Expr::Call(Operator::UnsetField, vec![Expr::Literal(meta::NOTES.into()), Expr::Root])
            }
            None => Expr::Root,
        }),
        (_, "REMOVE") => constant(None),
        (_, "NOW") => constant(Some(ValueBuf::date(scope.now()?).as_value())),
        (_, "USER_ROLES") => bail!(NotImplemented, "$$USER_ROLES is not supported: give each role a view of its own"),
        (_, "CLUSTER_TIME") => bail!(10071200, "$$CLUSTER_TIME is not supported: there is no cluster time"),
        (_, "SEARCH_META") => bail!(6347902, "$$SEARCH_META is not supported: there is no $search"),
        _ => bail!(17276, "variable $${name} is not defined"),
    }
}

impl Local {
    #[inline]
    pub(super) fn value<'a>(&self, context: Context<'a>) -> Computed<'a> {
        let frame = std::iter::successors(context.frame, |frame| frame.outer).nth(self.frames);
        let value = frame.expect("a local is read inside its operator").values[self.slot];
        value.map_or(Computed::Missing, |value| follow_value(value, self.path.as_ref()))
    }
}

impl Expr {
    /// The value of an expression that was parsed under one local. A missing one is null.
    pub(crate) fn evaluate_with(&self, root: Doc, local: Value) -> Result<ValueBuf> {
        let frame = Frame { values: &[Some(local)], outer: None, pace: &RefCell::default() };
        Ok(self.evaluate_in(Context { root, frame: Some(&frame) })?.or_null().to_buf())
    }
}

/// Evaluates an operator's last argument over locals.
struct Body<'a> {
    call: Call<'a>,
    own_pace: RefCell<Pace>,
}

impl<'a> Body<'a> {
    fn of(call: Call<'a>) -> Body<'a> {
        Body { call, own_pace: RefCell::default() }
    }

    #[inline]
    fn with<T>(&self, values: &[Option<Value>], take: impl FnOnce(Computed) -> Result<T>) -> Result<T> {
        let Call { arguments, context: Context { root, frame: outer }, .. } = self.call;
        let frame = Frame { values, outer, pace: outer.map_or(&self.own_pace, |outer| outer.pace) };
        let result = arguments[arguments.len() - 1].evaluate_in(Context { root, frame: Some(&frame) })?;
        frame.pace.borrow_mut().step(result.or_null().bytes.len())?;
        take(result)
    }
}

/// The values of the variables that are not constants, and then `in`.
pub(super) fn parse_let(name: &str, given: Value, scope: &Scope) -> Result<Vec<Expr>> {
    let parameters = &[("vars", 16876), ("in", 16877)];
    let given = Named { not_document_code: 16874, unknown_code: 16875, parameters }.values(name, given)?;
    let [variables, body] = [0, 1].map(|at| given[at].expect("both are required"));
    let Some(variables) = variables.as_container() else {
        bail!(10065, "'vars' of $let must be a document, not {variables}");
    };
    let (mut arguments, mut bindings) = (Vec::new(), Vec::new());
    for (name, value) in variables.fields() {
        Scope::check_name(name)?;
        let expr = Expr::parse(value, scope)?;
        let small = expr.constant().filter(|constant| constant.or_null().bytes.len() <= INLINED_BYTES_MAX);
        let binding = small.map(|constant| Binding::constant(constant.value()));
        bindings.push((
            name,
            binding.unwrap_or_else(|| {
                arguments.push(expr);
                Binding::Local(arguments.len() - 1)
            }),
        ));
    }
    arguments.push(Expr::parse(body, &scope.with_bindings(bindings))?);
    Ok(arguments)
}

pub(super) fn bind(call: Call<'_>) -> Result<Computed<'_>> {
    let variables = Call { arguments: &call.arguments[..call.arguments.len() - 1], ..call };
    let held = variables.all(|variable| variable.check_own_depth().map(|()| true))?.unwrap_or_default();
    let values: SmallVec<[_; 4]> = held.iter().map(Computed::value).collect();
    Body::of(call).with(&values, |result| Ok(result.into_owned()))
}

/// Reads an operator whose `parameters` are its plain arguments, its body, and then one for the name of each local.
fn parse_loop(named: Named, locals: &[&str], name: &str, given: Value, scope: &Scope) -> Result<Vec<Expr>> {
    let given = named.values(name, given)?;
    let (arguments, renamed) = given.split_at(given.len() - locals.len());
    let mut names = locals.to_vec();
    for (name, renamed) in names.iter_mut().zip(renamed) {
        if let Some(renamed) = renamed {
            *name = renamed.as_str().unwrap_or_default();
            Scope::check_name(name)?;
        }
    }
    // `$reduce` lets a given name hide a default one.
    let is_reduce = locals.len() == 3;
    let compared: Vec<_> = names.iter().zip(renamed).filter(|(_, given)| given.is_some() || !is_reduce).collect();
    if let Some(at) = (1..compared.len()).find(|&at| compared[..at].iter().any(|(own, _)| *own == compared[at].0)) {
        let code = Code(if is_reduce {
            9298401
        } else if name == "$map" {
            9375801
        } else {
            9375802
        });
        return Err(Error::new(code, format!("two variables of {name} are named '{}'", compared[at].0)));
    }
    let inner = scope.with_locals(names);
    let parse = |(at, value): (usize, &Option<Value>)| {
        value.map_or(Ok(Expr::Absent), |value| {
            Expr::parse(value, if at + 1 == arguments.len() { &inner } else { scope })
        })
    };
    arguments.iter().enumerate().map(parse).collect()
}

pub(super) fn parse_map(name: &str, given: Value, scope: &Scope) -> Result<Vec<Expr>> {
    let parameters = &[("input", 16880), ("in", 16882), ("as", OPTIONAL), ("arrayIndexAs", OPTIONAL)];
    let named = Named { not_document_code: 16878, unknown_code: 16879, parameters };
    parse_loop(named, &["this", "IDX"], name, given, scope)
}

pub(super) fn parse_filter(name: &str, given: Value, scope: &Scope) -> Result<Vec<Expr>> {
    let parameters =
        &[("input", 28648), ("limit", OPTIONAL), ("cond", 28650), ("as", OPTIONAL), ("arrayIndexAs", OPTIONAL)];
    let named = Named { not_document_code: 28646, unknown_code: 28647, parameters };
    parse_loop(named, &["this", "IDX"], name, given, scope)
}

pub(super) fn parse_reduce(name: &str, given: Value, scope: &Scope) -> Result<Vec<Expr>> {
    let parameters = &[
        ("input", 40077),
        ("initialValue", 40078),
        ("in", 40079),
        ("as", OPTIONAL),
        ("valueAs", OPTIONAL),
        ("arrayIndexAs", OPTIONAL),
    ];
    let named = Named { not_document_code: 40075, unknown_code: 40076, parameters };
    parse_loop(named, &["this", "value", "IDX"], name, given, scope)
}

/// Each element with the bytes of its position.
fn indexed(array: Doc<'_>) -> impl Iterator<Item = (Value<'_>, [u8; 4])> {
    array.values().zip((0..i32::MAX).map(i32::to_le_bytes))
}

pub(super) fn map(call: Call<'_>) -> Result<Computed<'_>> {
    let (input, body) = (call.argument(0)?, Body::of(call));
    input.check_own_depth()?;
    let Some(input) = call.array_or_null(&input, 16883)? else { return Ok(Computed::NULL) };
    let mut mapped = Array::default();
    for (element, index) in indexed(input) {
        body.with(&[Some(element), Some(Value::new(Kind::Int32, &index))], |result| mapped.push(result.or_null()))?;
    }
    mapped.finish()
}

pub(super) fn filter(call: Call<'_>) -> Result<Computed<'_>> {
    let (given, body) = (call.argument(0)?, Body::of(call));
    given.check_own_depth()?;
    let input = match call.array_or_null(&given, 28651)? {
        None => return Ok(Computed::NULL),
        Some(input) if input.is_empty() => return Ok(given),
        Some(input) => input,
    };
    let (limit, mut kept) = (call.argument(1)?, Array::default());
    let mut wanted = match limit.present().map_or(Ok(i32::MAX), |_| call.integer("limit", &limit, [327391; 2]))? {
        ..=0 => return Err(call.refusal(327392, "a positive limit", &limit)),
        wanted => wanted,
    };
    for (element, index) in indexed(input) {
        if body.with(&[Some(element), Some(Value::new(Kind::Int32, &index))], |result| Ok(result.is_truthy()))? {
            kept.push(element)?;
            wanted -= 1;
            if wanted == 0 {
                break;
            }
        }
    }
    kept.finish()
}

pub(super) fn reduce(call: Call<'_>) -> Result<Computed<'_>> {
    let (input, body) = (call.argument(0)?, Body::of(call));
    input.check_own_depth()?;
    let Some(input) = call.array_or_null(&input, 40080)? else { return Ok(Computed::NULL) };
    let mut value = call.argument(1)?;
    for (position, (element, index)) in indexed(input).enumerate() {
        if position % UNCHECKED_ELEMENTS_MAX == 0 {
            value.check_own_depth()?;
        }
        let locals = [Some(element), value.value(), Some(Value::new(Kind::Int32, &index))];
        value = body.with(&locals, |result| Ok(result.into_owned()))?;
    }
    value.check_own_depth()?;
    Ok(value)
}

impl Computed<'_> {
    /// What is borrowed was checked where it was stored or bound.
    #[inline]
    fn check_own_depth(&self) -> Result<()> {
        if let Computed::Owned(value) = self { check_depth(value.as_value()) } else { Ok(()) }
    }
}
