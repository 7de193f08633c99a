//! The named options of a stage, checked as MongoDB checks those that it declares by schema.

use stipple_document::{Code, Doc, Error, Path, Result, Value, bail};

use crate::field_path;

/// One option, which may be absent.
#[derive(Clone, Copy)]
pub(super) struct Setting<'a> {
    stage: &'static str,
    name: &'static str,
    pub given: Option<Value<'a>>,
}

/// The options of these names, in their order. Any other is refused with `unknown_code`.
pub(super) fn settings<'a, const N: usize>(
    stage: &'static str,
    options: Doc<'a>,
    names: [&'static str; N],
    unknown_code: Code,
) -> Result<[Setting<'a>; N]> {
    let mut found = names.map(|name| Setting { stage, name, given: None });
    for (name, value) in options.fields() {
        let Some(setting) = found.iter_mut().find(|setting| setting.name == name) else {
            return Err(Error::new(unknown_code, format!("{stage} has no option '{name:.100}'")));
        };
        if setting.given.replace(value).is_some() {
            bail!(40413, "option '{name}' of {stage} is given twice");
        }
    }
    Ok(found)
}

impl<'a> Setting<'a> {
    /// The same option, where null counts as absent.
    pub fn nullable(self) -> Setting<'a> {
        Setting { given: self.given.filter(|value| !value.is_nullish()), ..self }
    }

    /// Fails with `code` if the option is there and `read` refuses it.
    pub fn read<T>(self, wanted: &str, code: Code, read: impl FnOnce(Value<'a>) -> Option<T>) -> Result<Option<T>> {
        let Setting { stage, name, given } = self;
        let refusal = |value| Error::new(code, format!("'{name}' of {stage} must be {wanted}, not {value}"));
        given.map(|value| read(value).ok_or_else(|| refusal(value))).transpose()
    }

    pub fn text(self, code: Code) -> Result<Option<&'a str>> {
        self.read("a string", code, Value::as_str)
    }

    pub fn document(self, code: Code) -> Result<Option<Doc<'a>>> {
        self.read("a document", code, Value::as_doc)
    }

    pub fn path(self, code: Code) -> Result<Option<Path>> {
        self.text(code)?.map(field_path::parse).transpose()
    }

    /// Gives what was read of an option that must be there.
    pub fn required<T>(self, read: Option<T>, code: Code) -> Result<T> {
        read.ok_or_else(|| Error::new(code, format!("{} needs '{}'", self.stage, self.name)))
    }
}

/// The code for a required option that is absent.
pub(super) const ABSENT: Code = Code(40414);

pub(super) fn document<'a>(stage: &str, given: Value<'a>, code: i32) -> Result<Doc<'a>> {
    given.as_doc().ok_or_else(|| Error::new(Code(code), format!("{stage} needs a document, not {given}")))
}

/// Whether the value is written as a field path or an operator, as what a stage groups by must be.
pub(super) fn is_path_or_operator(given: Value) -> bool {
    match (given.as_str(), given.as_doc()) {
        (Some(text), _) => text.starts_with('$'),
        (_, Some(call)) => call.iter().next().is_some_and(|(name, _)| name.starts_with(b"$")),
        _ => false,
    }
}
