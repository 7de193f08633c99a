//! What an operator has to work with: its arguments, the document, and the locals that are bound around it.

use std::cell::RefCell;
use std::fmt::Display;

use smallvec::SmallVec;
use stipple_document::{Code, Doc, Error, Result, Value};

use super::build::check_held_bytes;
use super::{Computed, Expr, Operator};
use crate::Pace;

#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub root: Doc<'a>,
    pub frame: Option<&'a Frame<'a>>,
}

/// The locals that one operator has bound.
pub(super) struct Frame<'a> {
    pub values: &'a [Option<Value<'a>>],
    pub outer: Option<&'a Frame<'a>>,
    /// Nested loops share it, since each alone may be too short ever to poll.
    pub pace: &'a RefCell<Pace>,
}

/// One use of an operator. Arguments are evaluated on demand, so an operator can skip some.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub(super) operator: Operator,
    pub(super) arguments: &'a [Expr],
    pub(super) context: Context<'a>,
}

/// Evaluated arguments that an operator holds together.
pub(super) type Held<'a> = SmallVec<[Computed<'a>; 4]>;

impl<'a> Call<'a> {
    /// For checking at parse time the arguments that are constant.
    pub(super) fn of_constants(operator: Operator, arguments: &'a [Expr]) -> Call<'a> {
        Call { operator, arguments, context: Context { root: Doc::EMPTY, frame: None } }
    }

    #[inline]
    pub(super) fn argument(self, position: usize) -> Result<Computed<'a>> {
        self.arguments[position].evaluate_in(self.context)
    }

    #[inline]
    pub(super) fn each(self) -> impl Iterator<Item = Result<Computed<'a>>> {
        self.arguments.iter().map(move |argument| argument.evaluate_in(self.context))
    }

    /// Nothing if the argument was not given.
    #[inline]
    pub(super) fn optional(self, position: usize) -> Result<Option<Computed<'a>>> {
        match self.arguments.get(position) {
            None | Some(Expr::Absent | Expr::Prepared(_)) => Ok(None),
            Some(_) => self.argument(position).map(Some),
        }
    }

    /// What the operator prepared, if it could.
    #[inline]
    pub(super) fn prepared<T: std::any::Any>(self) -> Option<&'a T> {
        if let Some(Expr::Prepared(prepared)) = self.arguments.last() { prepared.get() } else { None }
    }

    pub(super) fn name(self) -> &'static str {
        self.operator.name()
    }

    /// All the arguments, unless `admit` declines one. The rest are then not evaluated.
    pub(super) fn all(self, admit: impl Fn(&Computed) -> Result<bool>) -> Result<Option<Held<'a>>> {
        let (mut held, mut held_bytes) = (Held::new(), 0);
        for argument in self.each() {
            let argument = argument?;
            if !admit(&argument)? {
                return Ok(None);
            }
            held_bytes += argument.or_null().bytes.len();
            check_held_bytes(held_bytes)?;
            held.push(argument);
        }
        Ok(Some(held))
    }

    /// All the arguments, which are arrays, unless one is null or missing.
    pub(super) fn arrays(self, code: i32) -> Result<Option<Held<'a>>> {
        self.all(|argument| Ok(self.array_or_null(argument, code)?.is_some()))
    }

    #[cold]
    pub(super) fn refusal(self, code: i32, wanted: impl Display, given: &Computed) -> Error {
        let given = given.value().map_or("a missing value".to_owned(), |value| format!("{value:?}"));
        Error::new(Code(code), format!("{} needs {wanted}, not {given}", self.name()))
    }

    #[inline]
    pub(super) fn array<'v>(self, given: &'v Computed, code: i32) -> Result<Doc<'v>> {
        given.or_null().as_array().ok_or_else(|| self.refusal(code, "an array", given))
    }

    #[inline]
    pub(super) fn array_or_null<'v>(self, given: &'v Computed, code: i32) -> Result<Option<Doc<'v>>> {
        given.present().map(|_| self.array(given, code)).transpose()
    }

    #[inline]
    pub(super) fn document_or_null<'v>(self, given: &'v Computed, code: i32) -> Result<Option<Doc<'v>>> {
        let document = |value: Value<'v>| value.as_doc().ok_or_else(|| self.refusal(code, "a document", given));
        given.present().map(document).transpose()
    }

    #[inline]
    pub(super) fn text<'v>(self, given: &'v Computed, code: i32) -> Result<&'v [u8]> {
        super::text_of(given.or_null()).ok_or_else(|| self.refusal(code, "a string", given))
    }

    #[inline]
    pub(super) fn text_or_null<'v>(self, given: &'v Computed, code: i32) -> Result<Option<&'v [u8]>> {
        given.present().map(|_| self.text(given, code)).transpose()
    }

    /// A number that is exactly a 32-bit integer. The codes are for a value of another type, and for another number.
    #[inline]
    pub(super) fn integer(self, role: &str, given: &Computed, codes: [i32; 2]) -> Result<i32> {
        let value = given.or_null();
        value.to_i64().and_then(|whole| whole.try_into().ok()).ok_or_else(|| {
            let code = codes[usize::from(value.kind.is_number())];
            self.refusal(code, format_args!("a 32-bit integer as its {role}"), given)
        })
    }

    /// The optional start or end of a search. The codes are for what is no 32-bit integer, and for a negative one.
    pub(super) fn search_bound(self, position: usize, [code, negative_code]: [i32; 2]) -> Result<Option<usize>> {
        let Some(given) = self.optional(position)? else { return Ok(None) };
        let role = if position == 2 { "start" } else { "end" };
        let negative = |_| self.refusal(negative_code, format_args!("a {role} that is not negative"), &given);
        usize::try_from(self.integer(role, &given, [code; 2])?).map(Some).map_err(negative)
    }
}
