//! How an operator's arguments are written, as its row of the table declares it.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use stipple_document::{Code, Doc, Error, Kind, Result, Value, bail};

use super::{Expr, Scope};

/// Reads what follows the operator's name, which it is given for its messages.
type ParseArguments = fn(&str, Value, &Scope) -> Result<Vec<Expr>>;

/// Does once what depends only on constant arguments. It gives nothing if they are not constant.
type Prepare = fn(&[Expr]) -> Result<Option<Prepared>>;

#[derive(Clone, Copy)]
pub(crate) struct Syntax {
    form: Form,
    pub(super) prepare: Option<Prepare>,
    /// Whether a call with constant arguments is replaced by its value.
    pub(super) folds: bool,
}

#[derive(Clone, Copy)]
enum Form {
    /// The least and the most arguments.
    Positional(usize, usize),
    Named(Named),
    Custom(ParseArguments),
}

/// Arguments that are the fields of a document. They are evaluated by their positions in `parameters`.
#[derive(Clone, Copy)]
pub(crate) struct Named {
    pub not_document_code: i32,
    pub unknown_code: i32,
    /// Each name, with the code for its absence or else [`OPTIONAL`].
    pub parameters: &'static [(&'static str, i32)],
}

pub(crate) const OPTIONAL: i32 = 0;

/// State that an operator made at parse time. It follows from the other arguments, so all of it counts as equal.
#[derive(Clone)]
pub struct Prepared(Arc<dyn Any + Send + Sync>);

impl Syntax {
    pub const ANY: Syntax = Syntax::between(0, usize::MAX);

    pub const fn exactly(count: usize) -> Syntax {
        Syntax::between(count, count)
    }

    pub const fn between(least: usize, most: usize) -> Syntax {
        Syntax::of(Form::Positional(least, most))
    }

    pub const fn named(
        not_document_code: i32,
        unknown_code: i32,
        parameters: &'static [(&'static str, i32)],
    ) -> Syntax {
        Syntax::of(Form::Named(Named { not_document_code, unknown_code, parameters }))
    }

    pub const fn custom(parse: ParseArguments) -> Syntax {
        Syntax::of(Form::Custom(parse))
    }

    const fn of(form: Form) -> Syntax {
        Syntax { form, prepare: None, folds: true }
    }

    pub const fn prepared(self, prepare: Prepare) -> Syntax {
        Syntax { prepare: Some(prepare), ..self }
    }

    pub const fn unfolded(self) -> Syntax {
        Syntax { folds: false, ..self }
    }

    pub(super) fn parse(self, name: &str, given: Value, scope: &Scope) -> Result<Vec<Expr>> {
        let (least, most) = match self.form {
            Form::Positional(least, most) => (least, most),
            Form::Named(named) => return named.parse(name, given, scope),
            Form::Custom(parse) => return parse(name, given, scope),
        };
        let arguments = positional(given, scope)?;
        match arguments.len() {
            count if (least..=most).contains(&count) => Ok(arguments),
            count if least == most => bail!(16020, "{name} takes exactly {least} arguments, not {count}"),
            count => bail!(28667, "{name} takes {least} to {most} arguments, not {count}"),
        }
    }
}

/// The elements of an array. Any other value is the only argument.
pub(crate) fn positional(given: Value, scope: &Scope) -> Result<Vec<Expr>> {
    match given.kind {
        Kind::Array => Doc::trusted(given.bytes).values().map(|value| Expr::parse(value, scope)).collect(),
        _ => Ok(vec![Expr::parse(given, scope)?]),
    }
}

impl Named {
    /// An optional argument that is not given is [`Expr::Absent`].
    pub fn parse(self, name: &str, given: Value, scope: &Scope) -> Result<Vec<Expr>> {
        let parse = |value: Option<Value>| value.map_or(Ok(Expr::Absent), |value| Expr::parse(value, scope));
        self.values(name, given)?.into_iter().map(parse).collect()
    }

    /// The arguments as they are written.
    pub fn values<'a>(self, name: &str, given: Value<'a>) -> Result<Vec<Option<Value<'a>>>> {
        let refusal = |code, cause: String| Err(Error::new(Code(code), format!("{name} {cause}")));
        let Some(given) = given.as_doc() else {
            return refusal(
                self.not_document_code,
                format!("needs a document of arguments, not {}", given.kind.name()),
            );
        };
        let mut values = vec![None; self.parameters.len()];
        for (field, value) in given.fields() {
            match self.parameters.iter().position(|(known, _)| *known == field) {
                Some(at) => values[at] = Some(value),
                None => return refusal(self.unknown_code, format!("has no argument '{field}'")),
            }
        }
        match self.parameters.iter().zip(&values).find(|((_, code), value)| *code != OPTIONAL && value.is_none()) {
            Some(((field, code), _)) => refusal(*code, format!("needs the argument '{field}'")),
            None => Ok(values),
        }
    }
}

impl Prepared {
    pub(crate) fn new(state: impl Any + Send + Sync) -> Prepared {
        Prepared(Arc::new(state))
    }

    #[inline]
    pub(crate) fn get<T: Any>(&self) -> Option<&T> {
        self.0.downcast_ref()
    }
}

impl PartialEq for Prepared {
    fn eq(&self, _: &Prepared) -> bool {
        true
    }
}

impl fmt::Debug for Prepared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Prepared")
    }
}
