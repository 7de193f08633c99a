//! Which names and dotted paths expressions, projections and sorts accept, and what a part of a path means in an array.

use stipple_document::{DOCUMENT_DEPTH_MAX, Path, Result, bail};

pub(crate) fn parse(dotted: &str) -> Result<Path> {
    check(dotted)?;
    Ok(Path::new(dotted))
}

pub(crate) fn check(dotted: &str) -> Result<()> {
    if dotted.is_empty() {
        bail!(40352, "a field path cannot be empty");
    }
    if dotted.ends_with('.') {
        bail!(40353, "field path '{dotted}' cannot end with '.'");
    }
    check_depth(dotted)?;
    dotted.split('.').try_for_each(check_name)
}

/// Paths become trees that are walked by recursion, so their length is bounded.
pub(crate) fn check_depth(dotted: &str) -> Result<()> {
    if dotted.bytes().filter(|&byte| byte == b'.').count() >= DOCUMENT_DEPTH_MAX {
        bail!(Overflow, "a field path has more than {DOCUMENT_DEPTH_MAX} parts");
    }
    Ok(())
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    match name {
        "" => bail!(15998, "a field name in a path cannot be empty"),
        "$id" | "$ref" | "$db" => Ok(()),
        _ if name.starts_with('$') => bail!(16410, "field name '{name}' cannot start with '$'"),
        _ if name.contains('.') => bail!(16412, "field name '{name}' cannot contain '.'"),
        _ if name.contains('\0') => bail!(16411, "a field name cannot contain a zero byte"),
        _ => Ok(()),
    }
}

/// The first part of a path, and the rest if there is any.
#[inline]
pub(crate) fn split(dotted: &str) -> (&str, Option<&str>) {
    match dotted.bytes().position(|byte| byte == b'.') {
        Some(dot) => (&dotted[..dot], Some(&dotted[dot + 1..])),
        None => (dotted, None),
    }
}

/// The position in an array that a part names, if it is all digits.
pub(crate) fn position(part: &str) -> Option<usize> {
    part.bytes().all(|byte| byte.is_ascii_digit()).then(|| part.parse().ok())?
}
