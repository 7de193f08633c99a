//! A column's type: the narrowest that holds every cell of it and loses nothing.

use stipple_document::{ValueBuf, Writer};

use super::dates::Dates;
use super::spelling::Spelled;
use crate::Problem;
use crate::cells;
use crate::lines::quoted;
use crate::names::key;
use crate::notation::{EXACT_DIGITS_MAX, Notation};
use crate::places::{Options, plain};
use crate::table::rearmed;

/// A column whose name ends so holds codes, even in a file where none starts with a zero.
const CODE_ENDINGS: [&str; 11] =
    ["zip", "zipcode", "zip5", "postcode", "postal", "postalcode", "codepostal", "plz", "fips", "phone", "phonenumber"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    /// It has had no value yet.
    Unknown,
    Boolean,
    Integer,
    /// One that a double cannot hold.
    LongInteger,
    Double,
    Moment,
    ObjectId,
    Text,
}

impl Kind {
    fn widened(self, found: Kind) -> Kind {
        match (self, found) {
            (known, found) if known == found || known == Kind::Unknown => found,
            (Kind::Integer, wider @ (Kind::LongInteger | Kind::Double)) => wider,
            (wider @ (Kind::LongInteger | Kind::Double), Kind::Integer) => wider,
            _ => Kind::Text,
        }
    }

    fn is_number(self) -> bool {
        matches!(self, Kind::Integer | Kind::LongInteger | Kind::Double)
    }
}

pub(super) struct Column {
    pub name: String,
    kind: Kind,
    is_text: bool,
    /// For a table of readings, the type of the cells that are numbers.
    measured: Option<Kind>,
    notation: Notation,
    dates: Dates,
    /// How many cells are numbers or dates, and which of the two the latest was.
    numbers: u64,
    noun: &'static str,
    /// How many cells are neither those nor codes, and the first of them.
    others: (u64, Option<String>),
}

impl Column {
    pub fn new(name: String, is_text: bool, notation: Notation, options: &Options) -> Self {
        let is_code = CODE_ENDINGS.iter().any(|ending| key(&name).ends_with(ending));
        let is_text = is_text || is_code;
        let kind = if is_text { Kind::Text } else { Kind::Unknown };
        let measured = (options.readings.is_some() && !is_text).then_some(Kind::Unknown);
        let (notation, dates) =
            (Notation { grouped: true, ..notation }, Dates::new(options.dates, options.zone.clone()));
        Column { name, kind, is_text, measured, notation, dates, numbers: 0, noun: "", others: (0, None) }
    }

    /// Widens the type to hold this cell.
    pub fn allow(&mut self, line: u64, cell: &[u8]) {
        let is_settled =
            self.kind == Kind::Text && self.others.0 > self.numbers + STRAYS_MAX && self.measured.is_none();
        if is_settled || is_missing(cell) {
            return;
        }
        let found = self.kind_of(cell);
        match found {
            Kind::Integer | Kind::LongInteger | Kind::Double => {
                (self.numbers, self.noun) = (self.numbers + 1, "numbers");
                self.measured = self.measured.map(|known| known.widened(found));
            }
            Kind::Moment => {
                (self.numbers, self.noun) = (self.numbers + 1, "dates");
                self.dates.allow(line, cell, Spelled::read(cell).expect("it is a date"));
            }
            _ if self.notation.number(cell).is_some_and(f64::is_finite) => {
                (self.others.0, self.measured) = (self.others.0 + STRAYS_MAX + self.numbers + 1, None);
            }
            _ => self.others = (self.others.0 + 1, self.others.1.take().or_else(|| Some(quoted(cell)))),
        }
        self.kind = self.kind.widened(found);
    }

    fn kind_of(&self, cell: &[u8]) -> Kind {
        if self.name == "_id" && plain::object_id(cell).is_some() {
            return Kind::ObjectId;
        }
        let digits = cell.strip_prefix(b"-").unwrap_or(cell);
        // A leading zero or plus belongs to a code, such as a postal or a dialling one.
        let is_code =
            matches!(digits, [b'0', b'0'..=b'9', ..]) || cell[0] == b'+' && !cell.contains(&self.notation.decimal_mark);
        if !cell.last().is_some_and(u8::is_ascii_digit)
            || is_code
            || !self.notation.number(cell).is_some_and(f64::is_finite)
        {
            return match boolean(cell) {
                Some(_) => Kind::Boolean,
                None if Spelled::read(cell).is_some_and(|it| !it.clock.is_finer)
                    && self.notation.number(cell).is_none() =>
                {
                    Kind::Moment
                }
                None => Kind::Text,
            };
        }
        match self.integer(cell) {
            Some(number) if number.unsigned_abs() < 10u64.pow(EXACT_DIGITS_MAX as u32) => Kind::Integer,
            Some(_) => Kind::LongInteger,
            None if digits.iter().all(u8::is_ascii_digit) => Kind::Text,
            None => Kind::Double,
        }
    }

    fn integer(&self, cell: &[u8]) -> Option<i64> {
        match str::from_utf8(cell).ok()?.parse() {
            Ok(number) => Some(number),
            Err(_) if cell.contains(&self.notation.decimal_mark) => None,
            Err(_) => self.notation.plain(cell)?.parse().ok(),
        }
    }

    /// Once every cell has been seen, it gives what the user should know of the column.
    pub fn settle(&mut self) -> Result<Vec<String>, Problem> {
        // A logger's word for a fault makes a bad row. As text, the other readings would be lost to every summary.
        if let Some(kind) = self.measured.filter(|kind| kind.is_number() && self.others.0 <= self.numbers) {
            self.kind = kind;
        }
        match self.kind {
            Kind::Moment => self.dates.settle(&self.name).map_err(|problem| match problem {
                Problem::Line { line, reason } => Problem::Line { line, reason: reason + ", or keep it with --text" },
                other => other,
            }),
            _ => Ok(Vec::from_iter(self.notice_of_strays())),
        }
    }

    /// What to say of a column of numbers or dates that a few other cells have made text.
    fn notice_of_strays(&self) -> Option<String> {
        let (count, Some(example)) = &self.others else { return None };
        let is_stray = self.kind == Kind::Text && *count <= STRAYS_MAX && *count < self.numbers;
        is_stray.then(|| format!("{} is text, because it holds {example} among its {}", self.name, self.noun))
    }

    /// An empty cell adds no field, and neither does a word for a missing value, unless the column is text.
    pub fn write(&self, cell: &[u8], out: &mut Writer) -> Result<(), String> {
        self.write_as(self.kind, cell, out)
    }

    /// Gives a cell the type that it would have alone, so that a sensor has one name whatever others share its file.
    pub fn write_alone(&self, cell: &[u8], out: &mut Writer) -> Result<(), String> {
        let own = (!self.is_text && !cell.is_empty()).then(|| self.kind_of(cell));
        self.write_as(own.filter(|kind| kind.is_number()).unwrap_or(Kind::Text), cell, out)
    }

    fn write_as(&self, kind: Kind, cell: &[u8], out: &mut Writer) -> Result<(), String> {
        let value = match kind {
            _ if cell.is_empty() => return Ok(()),
            Kind::Text | Kind::Unknown => {
                let Ok(text) = str::from_utf8(cell) else {
                    let (name, cell) = (&self.name, quoted(cell));
                    return Err(format!(
                        "{name} is {cell}, which is not UTF-8; name the encoding, as in --encoding 1252"
                    ));
                };
                let text = rearmed(text);
                match text.contains('"') {
                    true => out.put(&self.name, text.replace("\"\"", "\"")),
                    false => out.put(&self.name, text),
                };
                return Ok(());
            }
            _ if is_missing(cell) => return Ok(()),
            Kind::Boolean => boolean(cell).map(ValueBuf::from),
            Kind::Integer | Kind::LongInteger => self.integer(cell).map(plain::integer),
            Kind::Double => self.notation.number(cell).map(ValueBuf::from),
            Kind::Moment => {
                let instant = Spelled::read(cell).map(|spelled| self.dates.instant(spelled)).transpose();
                let refusal = |reason| format!("{} is {}, which {reason}", self.name, quoted(cell));
                instant.map_err(refusal)?.map(ValueBuf::date)
            }
            Kind::ObjectId => plain::object_id(cell),
        };
        let misfit = || format!("{} is {}, unlike its other cells; --text keeps them as text", self.name, quoted(cell));
        out.put(&self.name, value.ok_or_else(misfit)?);
        Ok(())
    }
}

/// More cells that are no numbers than this are no slip.
const STRAYS_MAX: u64 = 10;

/// NumPy, R and MATLAB write `NaN` for a number that is not known.
pub(super) fn is_missing(cell: &[u8]) -> bool {
    cells::is_missing(cell) || cell.eq_ignore_ascii_case(b"nan")
}

fn boolean(cell: &[u8]) -> Option<bool> {
    [true, false].into_iter().find(|&truth| cell.eq_ignore_ascii_case(if truth { b"true" } else { b"false" }))
}
