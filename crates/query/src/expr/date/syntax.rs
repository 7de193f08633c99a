//! How the arguments of date operators are written, and what is checked and prepared at parse time.

use stipple_document::{Result, Value, ValueBuf, bail};

use super::units::{self, Unit};
use super::zone::Zone;
use crate::expr::{Expr, Named, OPTIONAL, Prepared, Scope, Syntax, positional};

const ZONE: (&str, i32) = ("timezone", OPTIONAL);

/// An argument that is checked at parse time if it is constant: its position, and its check.
type Setting = (usize, fn(Value) -> Result<()>);

const ZONE_SETTING: Setting = (0, |given| Zone::parse(given).map(drop));
const WEEK_START_SETTING: Setting = (4, |given| units::parse_week_start(given).map(drop));
const BIN_SIZE_SETTING: Setting = (3, |given| units::parse_bin_size(given).map(drop));

const fn unit_setting(position: usize) -> Setting {
    (position, |given| Unit::parse(given).map(drop))
}

pub const PART: Syntax = Syntax::custom(parse_part).prepared(prepare);
pub const FROM_PARTS: Syntax = Syntax::custom(parse_from_parts).prepared(prepare);
pub const TO_STRING: Syntax =
    Syntax::named(18629, 18534, &[ZONE, ("date", 18628), ("format", OPTIONAL), ("onNull", OPTIONAL)]).prepared(prepare);
pub const FROM_STRING: Syntax = Syntax::named(
    40540,
    40541,
    &[ZONE, ("dateString", 40542), ("format", OPTIONAL), ("onNull", OPTIONAL), ("onError", OPTIONAL)],
)
.prepared(prepare);

/// Declares named arguments as [`Syntax::named`] does, and then the settings among them.
macro_rules! with_settings {
    ($not_document_code:literal, $unknown_code:literal, $parameters:expr, $settings:expr) => {
        Syntax::custom(|name, given, scope| {
            let (not_document_code, unknown_code) = ($not_document_code, $unknown_code);
            let named = Named { not_document_code, unknown_code, parameters: &$parameters };
            settled(named.parse(name, given, scope)?, &$settings)
        })
        .prepared(prepare)
    };
}

pub const TO_PARTS: Syntax =
    with_settings!(40524, 40520, [ZONE, ("date", 40522), ("iso8601", OPTIONAL)], [ZONE_SETTING]);
pub const SHIFT: Syntax = with_settings!(
    5166400,
    5166401,
    [ZONE, ("startDate", 5166402), ("unit", 5166402), ("amount", 5166402)],
    [unit_setting(2), ZONE_SETTING]
);
pub const DIFFERENCE: Syntax = with_settings!(
    5166301,
    5166302,
    [ZONE, ("startDate", 5166303), ("endDate", 5166304), ("unit", 5166305), ("startOfWeek", OPTIONAL)],
    [unit_setting(3), WEEK_START_SETTING, ZONE_SETTING]
);
pub const TRUNCATE: Syntax = with_settings!(
    5439007,
    5439008,
    [ZONE, ("date", 5439009), ("unit", 5439010), ("binSize", OPTIONAL), ("startOfWeek", OPTIONAL)],
    [unit_setting(2), WEEK_START_SETTING, ZONE_SETTING, BIN_SIZE_SETTING]
);

fn parse_part(name: &str, given: Value, scope: &Scope) -> Result<Vec<Expr>> {
    const NAMED: Named = Named { not_document_code: 0, unknown_code: 40535, parameters: &[ZONE, ("date", 40539)] };
    if given.as_doc().is_some_and(|doc| doc.iter().next().is_none_or(|(field, _)| !field.starts_with(b"$"))) {
        return settled(NAMED.parse(name, given, scope)?, &[ZONE_SETTING]);
    }
    match <[Expr; 1]>::try_from(positional(given, scope)?) {
        Ok([date]) => Ok(vec![Expr::Absent, date]),
        Err(all) => bail!(40536, "{name} takes exactly one argument, not {}", all.len()),
    }
}

#[rustfmt::skip]
pub(super) const PARTS: &[(&str, i32)] = &[
    ZONE, ("hour", OPTIONAL), ("minute", OPTIONAL), ("second", OPTIONAL), ("millisecond", OPTIONAL),
    ("year", OPTIONAL), ("month", OPTIONAL), ("day", OPTIONAL),
    ("isoWeekYear", OPTIONAL), ("isoWeek", OPTIONAL), ("isoDayOfWeek", OPTIONAL),
];
pub(super) const YEAR_AT: usize = 5;
pub(super) const ISO_YEAR_AT: usize = 8;

fn parse_from_parts(name: &str, given: Value, scope: &Scope) -> Result<Vec<Expr>> {
    let arguments =
        Named { not_document_code: 40519, unknown_code: 40518, parameters: PARTS }.parse(name, given, scope)?;
    let has_any = |from: usize, count: usize| arguments[from..][..count].iter().any(|it| *it != Expr::Absent);
    match (has_any(YEAR_AT, 1), has_any(ISO_YEAR_AT, 1)) {
        (false, false) => bail!(40516, "{name} needs 'year' or 'isoWeekYear'"),
        (true, _) if has_any(ISO_YEAR_AT, 3) => bail!(40489, "{name} cannot have ISO parts with 'year'"),
        (_, true) if has_any(YEAR_AT, 3) => bail!(40525, "{name} cannot have a month or a day with 'isoWeekYear'"),
        _ => settled(arguments, &[ZONE_SETTING]),
    }
}

/// Nothing unless the argument is a constant other than null.
pub(super) fn constant<T>(argument: &Expr, parse: impl Fn(Value) -> Result<T>) -> Result<Option<T>> {
    argument.constant().and_then(|value| value.present().map(parse)).transpose()
}

/// A call that is all constants is evaluated once, and needs nothing prepared.
fn varies(arguments: &[Expr]) -> bool {
    arguments.iter().any(|argument| argument.constant().is_none())
}

fn prepare(arguments: &[Expr]) -> Result<Option<Prepared>> {
    Ok(if varies(arguments) { constant(&arguments[0], Zone::parse)?.map(Prepared::new) } else { None })
}

/// Checks the settings that are constant. One that is null makes every argument null, and so the whole call a constant.
fn settled(mut arguments: Vec<Expr>, settings: &[Setting]) -> Result<Vec<Expr>> {
    for &(position, check) in if varies(&arguments) { settings } else { &[] } {
        let setting = &arguments[position];
        if *setting != Expr::Absent && setting.constant().is_some() && constant(setting, check)?.is_none() {
            arguments.fill(Expr::Literal(ValueBuf::NULL));
            break;
        }
    }
    Ok(arguments)
}
