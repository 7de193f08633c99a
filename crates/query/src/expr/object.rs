//! Operators on documents, and the sizes of values.

use stipple_document::{Doc, Kind, Result, Value, Writer, bail};

use super::build::{Array, Merged, Piece, check_held_bytes};
use super::{Call, Computed, Expr, Named, Scope, text_of};

/// A lone argument may be an array of the documents.
pub(super) fn merge(call: Call<'_>) -> Result<Computed<'_>> {
    let is_alone = call.arguments.len() == 1;
    let is_list = |argument: &Computed| is_alone && argument.or_null().kind == Kind::Array;
    let admit = |argument: &Computed| Ok(is_list(argument) || call.document_or_null(argument, 40400).map(|_| true)?);
    let (arguments, mut merged) = (call.all(admit)?.unwrap_or_default(), Merged::default());
    for argument in &arguments {
        let listed = is_list(argument).then(|| argument.elements()).into_iter().flatten();
        for value in listed.chain(argument.value().filter(|_| !is_list(argument))) {
            call.document_or_null(&Computed::Borrowed(value), 40400)?;
            value.as_doc().into_iter().flatten().for_each(|(name, value)| merged.set(name, value));
        }
    }
    merged.finish()
}

pub(super) fn to_array(call: Call<'_>) -> Result<Computed<'_>> {
    let (given, mut pairs) = (call.argument(0)?, Array::default());
    let Some(document) = call.document_or_null(&given, 40390)? else { return Ok(Computed::NULL) };
    for (name, value) in document {
        pairs.0.push_doc().put("k", Piece(name)).put("v", value).close();
        pairs.check()?;
    }
    pairs.finish()
}

/// The first element decides whether all are `[name, value]` or `{k: name, v: value}`.
pub(super) fn from_array(call: Call<'_>) -> Result<Computed<'_>> {
    let (given, mut merged) = (call.argument(0)?, Merged::default());
    let Some(pairs) = call.array_or_null(&given, 40386)? else { return Ok(Computed::NULL) };
    let form = pairs.values().next().map(|first| first.kind);
    for pair in pairs.values() {
        let refusal = |code, wanted: &str| call.refusal(code, wanted, &Computed::Borrowed(pair));
        let mut parts = pair.as_container().unwrap_or(Doc::EMPTY).values();
        let only_two = parts.next().zip(parts.next()).filter(|_| parts.next().is_none());
        let ((name, value), [type_code, zero_code]) = match (form, pair.as_doc()) {
            (Some(Kind::Array), _) if pair.kind != Kind::Array => return Err(refusal(40396, "only arrays")),
            (Some(Kind::Array), _) => (only_two.ok_or_else(|| refusal(40397, "[name, value]"))?, [40395, 4940400]),
            (Some(Kind::Document), Some(fields)) => {
                only_two.ok_or_else(|| refusal(40392, "{k, v}"))?;
                (fields.get("k").zip(fields.get("v")).ok_or_else(|| refusal(40393, "{k, v}"))?, [40394, 4940401])
            }
            (Some(Kind::Document), None) => return Err(refusal(40391, "only documents")),
            _ => return Err(refusal(40398, "[name, value] or {k, v}")),
        };
        match text_of(name) {
            None => return Err(refusal(type_code, "a string as each name")),
            Some(name) if name.contains(&0) => return Err(refusal(zero_code, "names with no zero byte")),
            Some(name) if str::from_utf8(name).is_err() => bail!(BadValue, "$arrayToObject needs names in UTF-8"),
            Some(name) => merged.set(name, value),
        }
    }
    merged.finish()
}

/// `{field, input}`, or the field alone, which is then one of `$$CURRENT`.
pub(super) fn parse_get_field(name: &str, given: Value, scope: &Scope) -> Result<Vec<Expr>> {
    if given.as_doc().is_none_or(|doc| doc.iter().next().is_some_and(|(first, _)| first.starts_with(b"$"))) {
        return Ok(vec![Expr::parse(given, scope)?, super::variable::reference("$CURRENT", scope)?]);
    }
    let parameters = &[("field", 3041702), ("input", 3041703)];
    Named { not_document_code: 0, unknown_code: 3041701, parameters }.parse(name, given, scope)
}

pub(super) fn get_field(call: Call<'_>) -> Result<Computed<'_>> {
    let name = call.argument(0)?;
    let (name, input) = (call.text(&name, 3041704)?, call.argument(1)?);
    Ok(match input.value().map(|input| input.kind) {
        Some(Kind::Null | Kind::Undefined) => Computed::NULL,
        Some(Kind::Document) => input.part(|input| input.get(name)),
        _ => Computed::Missing,
    })
}

/// Reads `$setField`, and `$unsetField`, which has no `value`.
pub(super) fn parse_set_field(name: &str, given: Value, scope: &Scope) -> Result<Vec<Expr>> {
    let parameters = match name {
        "$setField" => &[("field", 4161102), ("value", 4161103), ("input", 4161109)][..],
        _ => &[("field", 4161102), ("input", 4161109)],
    };
    let named = Named { not_document_code: 4161100, unknown_code: 4161101, parameters };
    let arguments = named.parse(name, given, scope)?;
    let field = named.values(name, given)?[0].expect("the field is required");
    let is_quoted = field.as_doc().is_some_and(|doc| doc.get("$literal").or(doc.get("$const")).is_some());
    if text_of(field).is_some_and(|text| text.starts_with(b"$")) {
        bail!(4161108, "'field' of {name} cannot be the path {field}; quote a name with $literal");
    } else if field.as_container().is_some() && !is_quoted {
        bail!(4161106, "'field' of {name} must be a constant, not {field}");
    }
    match arguments[0].constant().as_ref().and_then(|field| field.or_null().as_str()) {
        None => bail!(4161107, "'field' of {name} must be a string, not {field}"),
        Some(text) if text.contains('\0') => bail!(9534700, "'field' of {name} cannot hold a zero byte"),
        Some(_) => Ok(arguments),
    }
}

pub(super) fn set_field(call: Call<'_>) -> Result<Computed<'_>> {
    let (name, input) = (call.argument(0)?, call.argument(call.arguments.len() - 1)?);
    let Some(input) = call.document_or_null(&input, 4161105)? else { return Ok(Computed::NULL) };
    let value = if call.arguments.len() == 3 { call.argument(1)? } else { Computed::Missing };
    let (name, mut value, mut out) = (call.text(&name, 4161107)?, value.value(), Writer::new());
    for (own, stored) in input {
        if let Some(value) = if own == name { value.take() } else { Some(stored) } {
            out.put(own, value);
        }
    }
    value.map(|value| out.put(name, value));
    check_held_bytes(out.written_bytes())?;
    Ok(Computed::owned(out.finish()))
}

pub(super) fn bson_size(call: Call<'_>) -> Result<Computed<'_>> {
    let given = call.argument(0)?;
    Ok(call.document_or_null(&given, 31393)?.map_or(Computed::NULL, |doc| Computed::owned(doc.as_bytes().len() as i32)))
}

pub(super) fn binary_size(call: Call<'_>) -> Result<Computed<'_>> {
    let given = call.argument(0)?;
    let Some(value) = given.present() else { return Ok(Computed::NULL) };
    match text_of(value).or(value.as_binary().map(|(_, data)| data)) {
        Some(bytes) => Ok(Computed::owned(bytes.len() as i32)),
        None => Err(call.refusal(51276, "a string or binary data", &given)),
    }
}
