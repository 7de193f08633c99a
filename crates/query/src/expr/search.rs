//! Operators that search a string, for another string or for a regular expression.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memmem;
use stipple_document::{Code, Error, Result, Value, Writer, bail};

use super::build::{Array, Piece, Text, check_held_bytes};
use super::string::{code_point_offset, count_code_points};
use super::{Call, Computed, Expr, OPTIONAL, Operator, Prepared, Syntax, text_of};
use crate::{Pace, Pattern};

pub(super) const REGEX: Syntax =
    Syntax::named(51103, 31024, &[("input", 31022), ("regex", 31023), ("options", OPTIONAL)])
        .prepared(prepare_regex)
        .unfolded();

pub(super) const REPLACE: Syntax =
    Syntax::named(51751, 51750, &[("input", 51749), ("find", 51748), ("replacement", 51747)])
        .prepared(prepare_separator)
        .unfolded();

/// Where each group of a pattern matched, if it did.
type Groups<'a> = &'a [Option<Range<usize>>];

enum Sought<'a> {
    Text(&'a [u8]),
    Pattern(Cow<'a, Pattern>),
}

impl Sought<'_> {
    /// Visits matches from left to right for as long as `visit` says true. An empty one moves on by a code point.
    fn each_match(&self, text: &[u8], mut visit: impl FnMut(Range<usize>, Groups) -> Result<bool>) -> Result<()> {
        let (mut start, mut pace) = (0, Pace::default());
        while start <= text.len() {
            let groups;
            let (found, groups) = match self {
                Sought::Text(sought) => {
                    let offset = memmem::find(&text[start..], sought);
                    (offset.map(|offset| start + offset..start + offset + sought.len()), &[][..])
                }
                Sought::Pattern(pattern) => {
                    groups = pattern.captures_at(text, start)?.unwrap_or_default();
                    groups.split_first().map_or((None, &[][..]), |(whole, groups)| (whole.clone(), groups))
                }
            };
            // `\K` in a lookaround can report a match that lies outside the search.
            let Some(found) = found.filter(|found| start <= found.start && found.start <= found.end) else { break };
            start = found.end + if found.is_empty() { code_point_offset(&text[found.end..], 1).max(1) } else { 0 };
            pace.step(0)?;
            if !visit(found, groups)? {
                break;
            }
        }
        Ok(())
    }
}

fn compile(source: &[u8], options: &[u8]) -> Result<Pattern> {
    let of_expression = |error: Error| if error.code.0 == 51091 { Error { code: Code(51111), ..error } } else { error };
    Pattern::new(source, options).map_err(of_expression)
}

/// A constant pattern of `$split` or a replacement. Its faults show only once there is a string to search.
pub(super) fn prepare_separator(arguments: &[Expr]) -> Result<Option<Prepared>> {
    let Expr::Literal(separator) = &arguments[1] else { return Ok(None) };
    let pattern = Pattern::parts(separator.as_value()).and_then(|(source, options)| compile(source, options).ok());
    Ok(pattern.map(Prepared::new))
}

fn check_separator<'v>(call: Call, given: &'v Computed, code: i32) -> Result<Option<Value<'v>>> {
    match given.present() {
        Some(value) if text_of(value).is_none() && Pattern::parts(value).is_none() => {
            Err(call.refusal(code, "a string or a regular expression to look for", given))
        }
        value => Ok(value),
    }
}

fn separator<'a>(call: Call<'a>, checked: Value<'a>) -> Result<Sought<'a>> {
    Ok(match (call.prepared(), Pattern::parts(checked)) {
        (Some(pattern), _) => Sought::Pattern(Cow::Borrowed(pattern)),
        (_, Some((source, options))) => Sought::Pattern(Cow::Owned(compile(source, options)?)),
        _ => Sought::Text(checked.as_text().unwrap_or_default()),
    })
}

fn group_text<'a>(text: &'a [u8], group: &Option<Range<usize>>) -> Option<Piece<'a>> {
    text.get(group.clone()?).map(Piece)
}

/// The groups of a pattern go between the pieces.
pub(super) fn split(call: Call<'_>) -> Result<Computed<'_>> {
    let (input, given) = (call.argument(0)?, call.argument(1)?);
    if input.present().is_none() || given.present().is_none() {
        return Ok(Computed::NULL);
    }
    let text = call.text(&input, 40085)?;
    check_separator(call, &given, 40086)?;
    let (sought, mut pieces, mut start) = (separator(call, given.or_null())?, Array::default(), 0);
    if matches!(sought, Sought::Text([])) {
        bail!(40087, "the separator of $split cannot be empty");
    }
    sought.each_match(text, |found, groups| {
        pieces.push(Piece(&text[std::mem::replace(&mut start, found.end)..found.start]))?;
        groups.iter().try_for_each(|group| pieces.push(group_text(text, group).unwrap_or(Piece(&[]))))?;
        Ok(true)
    })?;
    pieces.push(Piece(&text[start..]))?;
    pieces.finish()
}

pub(super) fn replace(call: Call<'_>, replaces_all: bool) -> Result<Computed<'_>> {
    let (input, find, replacement) = (call.argument(0)?, call.argument(1)?, call.argument(2)?);
    let (text, find) = (call.text_or_null(&input, 10503904)?, check_separator(call, &find, 10503903)?);
    let (Some(text), Some(find), Some(replacement)) = (text, find, call.text_or_null(&replacement, 10503902)?) else {
        return Ok(Computed::NULL);
    };
    let (mut replaced, mut start) = (Text::with_capacity(text.len() + replacement.len()), 0);
    separator(call, find)?.each_match(text, |found, _| {
        replaced.push(&text[std::mem::replace(&mut start, found.end)..found.start])?;
        replaced.push(replacement).map(|()| replaces_all)
    })?;
    replaced.push(&text[start..])?;
    replaced.finish()
}

fn prepare_regex(arguments: &[Expr]) -> Result<Option<Prepared>> {
    if !Expr::are_constant(&arguments[1..]) {
        return Ok(None);
    }
    Ok(pattern(Call::of_constants(Operator::RegexMatch, arguments))?.map(Prepared::new))
}

/// Nothing if `regex` is null or missing.
fn pattern(call: Call) -> Result<Option<Pattern>> {
    let (regex, options) = (call.argument(1)?, call.argument(2)?);

    let (written, options) = (check_separator(call, &regex, 51105)?, call.text_or_null(&options, 51106)?);
    let (source, own_options) = match written.map(|value| (Pattern::parts(value), value.as_text())) {
        Some((Some((source, own_options)), _)) => (Some(source), own_options),
        other => (other.and_then(|(_, text)| text), &[][..]),
    };
    match options {
        Some(_) if !own_options.is_empty() => bail!(51107, "options are given both in 'regex' and in 'options'"),
        _ if source.is_some_and(|source| source.contains(&0)) => bail!(51109, "'regex' cannot hold a zero byte"),
        Some(options) if options.contains(&0) => bail!(51110, "'options' cannot hold a zero byte"),
        _ => source.map(|source| compile(source, options.unwrap_or(own_options))).transpose(),
    }
}

/// Gives `search` the input and the pattern, unless either is null or missing.
fn with_regex<T>(call: Call, search: impl FnOnce(&[u8], &Pattern) -> Result<T>) -> Result<Option<T>> {
    let input = call.argument(0)?;
    let compiled = if call.prepared::<Pattern>().is_some() { None } else { pattern(call)? };
    let text = call.text_or_null(&input, 51104)?;
    text.zip(call.prepared().or(compiled.as_ref())).map(|(text, pattern)| search(text, pattern)).transpose()
}

pub(super) fn is_match(call: Call<'_>) -> Result<Computed<'_>> {
    Ok(Computed::boolean(with_regex(call, |text, pattern| pattern.is_match(text))?.unwrap_or(false)))
}

fn describe(text: &[u8], found: Range<usize>, index: usize, groups: Groups, out: &mut Writer) -> Result<()> {
    out.put("match", Piece(&text[found])).put("idx", index as i32).open_array("captures");
    for group in groups {
        match group_text(text, group) {
            Some(piece) => out.push(piece),
            None => out.push(Value::NULL),
        };
        check_held_bytes(out.written_bytes())?;
    }
    check_held_bytes(out.close().written_bytes())
}

pub(super) fn find(call: Call<'_>) -> Result<Computed<'_>> {
    let mut first = Computed::NULL;
    with_regex(call, |text, pattern| {
        Sought::Pattern(Cow::Borrowed(pattern)).each_match(text, |found, groups| {
            let mut out = Writer::new();
            describe(text, found.clone(), count_code_points(&text[..found.start]), groups, &mut out)?;
            first = Computed::owned(out.finish());
            Ok(false)
        })
    })?;
    Ok(first)
}

pub(super) fn find_all(call: Call<'_>) -> Result<Computed<'_>> {
    let mut all = Array::default();
    with_regex(call, |text, pattern| {
        let (mut counted_bytes, mut index) = (0, 0);
        Sought::Pattern(Cow::Borrowed(pattern)).each_match(text, |found, groups| {
            index += count_code_points(&text[std::mem::replace(&mut counted_bytes, found.start)..found.start]);
            describe(text, found.clone(), index, groups, all.0.push_doc())?;
            all.0.close();
            // Unlike a replacement, it starts no search at the very end.
            let rest = &text[found.end..];
            Ok(code_point_offset(rest, usize::from(found.is_empty())) < rest.len())
        })
    })?;
    all.finish()
}
