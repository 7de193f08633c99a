//! The name and the type of each column of a text cloud, and how its numbers are written, from its first lines.
//!
//! What could be read in two ways is refused. Types depend as little as they can on the sample, so that the files of
//! one survey agree: a number is a double unless LAS has it as an integer, or a double would lose some of it.

use super::field::{Field, Kind, whole};
use super::opening::{Line, Opening};
use crate::Problem;
use crate::cells::{COLUMNS_MAX, Separator, count, is_missing};
use crate::lines::quoted;
use crate::names::{POSITION, field_names, is_whole};
use crate::notation::{EXACT_DIGITS_MAX, Notation, is_number};

/// The name that leaves a column out.
const SKIP: &str = "-";
/// With fewer rows, what they have in common may be chance.
const PATTERN_ROWS_MIN: usize = 10;

pub(super) struct Dialect {
    pub separator: Separator,
    pub notation: Notation,
    /// One for each cell of a line, up to the last that is in use.
    pub fields: Vec<Field>,
    /// The number of the first line to read.
    pub first_line: u64,
    pub header: Option<Vec<u8>>,
    pub counted: bool,
    /// How many decimals the last cell has, if that is the same in every row.
    pub last_decimals: Option<usize>,
    pub notices: Vec<String>,
}

/// The lines of the sample that hold points, each with its cells.
struct Rows<'a>(Vec<(&'a Line, Vec<&'a [u8]>)>);

impl Rows<'_> {
    fn column(&self, column: usize) -> impl Iterator<Item = &[u8]> + Clone {
        self.0.iter().filter_map(move |(_, cells)| cells.get(column).copied()).filter(|cell| !cell.is_empty())
    }

    fn is_unused(&self, column: usize) -> bool {
        self.column(column).next().is_none()
    }
}

impl Dialect {
    pub fn of(sample: &[Line], is_pts: bool, given: Option<&[String]>) -> Result<Self, Problem> {
        let Opening { header, separator, body, counted, titles } = Opening::find(sample, given.is_some())?;
        let header_text = header.as_ref().map(|(line, _)| line.text.clone());
        let is_point = |line: &&Line| {
            !line.is_idle() && Some(&line.text) != header_text.as_ref() && !(counted && count(&line.text).is_some())
        };
        let rows = Rows(body.iter().filter(is_point).map(|line| (line, separator.cells(&line.text))).collect());
        let mut notices = Vec::new();
        if let [first, rest @ ..] = &titles[..] {
            let more =
                if rest.is_empty() { String::new() } else { format!(" and {} more above the points", rest.len()) };
            notices.push(format!("line {}, {},{more} is taken for a title", first.number, quoted(&first.text)));
        }

        let (mut names, mut kinds) = (Vec::new(), Vec::new());
        match (given, &header) {
            (Some(given), _) => {
                (names, kinds) = given.iter().map(|name| name_and_kind(name)).collect::<Result<_, _>>()?
            }
            (None, Some((_, header))) => names.clone_from(header),
            (None, None) => names = conventional_names(&rows, is_pts, &mut notices)?,
        }
        if names.len() > COLUMNS_MAX {
            return Err(Problem::Unsupported(format!("it has over {COLUMNS_MAX} columns")));
        }
        let fields = field_names(&names);
        let position = POSITION.map(|axis| fields.iter().position(|field| field == axis));
        match (position, header.filter(|_| given.is_none())) {
            ([Some(_), Some(_), Some(_)], _) => {}
            (_, Some((line, _))) => {
                return Err(line.problem(format!(
                    "the header {} names no Z; name the columns with --columns",
                    quoted(&line.text)
                )));
            }
            ([Some(_), Some(_), None], _) => notices.push("no column is Z, so Z is 0".to_owned()),
            _ => return Err(Problem::Unsupported("--columns names no X and Y".to_owned())),
        }

        let notation = notation(&rows, separator, &position.into_iter().flatten().collect::<Vec<_>>())?;
        let fields = fields.into_iter().enumerate().map(|(column, name)| {
            let kind = match &names[column][..] {
                SKIP => Kind::Skipped,
                "" if rows.is_unused(column) => Kind::Empty,
                _ if POSITION.contains(&&name[..]) => Kind::Coordinate,
                _ => kinds.get(column).copied().flatten().unwrap_or_else(|| kind(&name, rows.column(column), notation)),
            };
            Field::new(name, kind)
        });
        let mut fields: Vec<Field> = fields.collect();
        while fields.pop_if(|field| field.kind == Kind::Empty).is_some() {}

        let ended = rows.0.iter().filter(|(line, _)| line.has_ending);
        let decimals: Vec<_> = ended.map(|(_, cells)| decimals(cells.last()?, notation)).collect();
        let is_fixed = decimals.len() >= PATTERN_ROWS_MIN && decimals.iter().all(|count| *count == decimals[0]);
        Ok(Self {
            separator,
            notation,
            fields,
            first_line: body.first().map_or(sample.last().map_or(0, |last| last.number + 1), |line| line.number),
            header: header_text,
            counted,
            last_decimals: is_fixed.then(|| decimals[0]).flatten(),
            notices,
        })
    }
}

pub(super) fn decimals(cell: &[u8], notation: Notation) -> Option<usize> {
    cell.iter().rev().position(|&byte| byte == notation.decimal_mark).filter(|_| notation.number(cell).is_some())
}

/// Reads `Name` or `Name:type`.
fn name_and_kind(given: &str) -> Result<(String, Option<Kind>), Problem> {
    let (name, kind) = match given.trim().rsplit_once(':') {
        None => (given.trim(), None),
        Some((name, "int")) => (name, Some(Kind::Int32)),
        Some((name, "long")) => (name, Some(Kind::Int64)),
        Some((name, "double")) => (name, Some(Kind::Double)),
        Some((name, "text")) => (name, Some(Kind::Text)),
        Some((_, other)) => {
            return Err(Problem::Unsupported(format!("--columns: {other:?} is not int, long, double or text")));
        }
    };
    Ok((name.to_owned(), kind))
}

/// Names for a file with no header. A column that no convention covers gets an empty one.
fn conventional_names(rows: &Rows, is_pts: bool, notices: &mut Vec<String>) -> Result<Vec<String>, Problem> {
    let (first, cells) = &rows.0[0];
    let width = cells.len().min(COLUMNS_MAX + 1);
    let used: Vec<usize> = (0..width).filter(|&column| !rows.is_unused(column)).collect();
    let integers = |column: usize| rows.column(column).map(count).collect::<Option<Vec<u64>>>();
    // Surveyors' lists start with a point's number, and often give the northing before the easting.
    let is_numbered = used.len() > 3
        && integers(used[0]).is_some_and(|numbers| numbers.is_sorted_by(|a, b| a < b))
        && integers(used[1]).is_none()
        && is_number(cells[used[3]]);
    if (is_numbered && !is_pts) || !is_number(cells[used[0]]) {
        let reason = "there is no header, and the first column seems to name the points; name the columns, as in \
                      --columns Point,Y,X,Z";
        return Err(first.problem(reason.to_owned()));
    }
    let is_byte = |&column: &usize| integers(column).is_some_and(|values| values.iter().all(|&value| value < 256));
    let rest: &[&str] = match used.len() {
        4 if is_pts => &["Intensity"],
        7 if is_pts => &["Intensity", "Red", "Green", "Blue"],
        6 if is_pts || used[3..].iter().all(is_byte) => &["Red", "Green", "Blue"],
        _ => &[],
    };
    let mut names = vec![String::new(); width];
    for (&column, &name) in used.iter().zip(POSITION.iter().chain(rest)) {
        names[column] = name.to_owned();
    }
    if used.len() > 3 && (!is_pts || rest.is_empty()) {
        let fields = field_names(&names);
        let list = used.iter().map(|&column| &fields[column][..]).collect::<Vec<_>>().join(", ");
        notices.push(format!("there is no header, so the columns are taken for {list}; --columns names them"));
    }
    Ok(names)
}

/// The plainest notation that reads the most coordinates. The other columns decide where those leave it open.
fn notation(rows: &Rows, separator: Separator, position: &[usize]) -> Result<Notation, Problem> {
    let coordinates = || position.iter().flat_map(|&column| rows.column(column));
    let all = || rows.0.iter().flat_map(|(_, cells)| cells.iter().copied());
    let is_marked = |cell: &&[u8]| cell.iter().any(|byte| !byte.is_ascii_digit() && *byte != b'-');
    let mut telling: Vec<&[u8]> = coordinates().filter(is_marked).collect();
    if telling.is_empty() {
        telling = all().filter(is_marked).filter(|cell| is_number(cell)).collect();
    }
    let reads_all = |notation: &Notation| telling.iter().all(|cell| notation.number(cell).is_some());
    let best = Notation::ALL.into_iter().find(reads_all).unwrap_or_else(|| {
        let read = |notation: &Notation| telling.iter().filter(|cell| notation.number(cell).is_some()).count();
        Notation::ALL.into_iter().rev().max_by_key(read).unwrap_or(Notation::POINT)
    });
    // Semicolons are what spreadsheets use where the comma is the decimal mark.
    let [_, comma, thousands, _] = Notation::ALL;
    if best == comma && separator != Separator::Byte(b';') && reads_all(&thousands) {
        let marked =
            |(line, cells): &(&Line, Vec<&[u8]>)| {
                let cell = quoted(cells.iter().find(|cell| cell.contains(&b',') && is_number(cell))?);
                Some(line.problem(format!(
                    "the comma in {cell} may mark decimals or thousands; write decimals with a point"
                )))
            };
        return rows.0.iter().find_map(marked).map_or(Ok(best), Err);
    }
    Ok(best)
}

fn kind<'a>(name: &str, cells: impl Iterator<Item = &'a [u8]> + Clone, notation: Notation) -> Kind {
    let mut values = cells.filter(|cell| !is_missing(cell));
    let numbers = values.clone().filter(|cell| notation.number(cell).is_some());
    let (numbers_count, count) = (numbers.clone().count(), values.clone().count());
    if is_whole(name) && numbers_count * 2 >= count {
        let fits = |cell| whole(cell, notation).is_some_and(|value| i32::try_from(value).is_ok());
        return if numbers.clone().all(fits) { Kind::Int32 } else { Kind::Double };
    }
    let is_digits = |cell: &[u8]| cell.strip_prefix(b"-").unwrap_or(cell).iter().all(u8::is_ascii_digit);
    // Leading zeros belong to a code, such as a postal one.
    let is_code = |cell: &[u8]| cell.len() > 1 && cell[0] == b'0' && is_digits(cell);
    if count == 0 || numbers_count < count || values.clone().any(is_code) {
        return Kind::Text;
    }
    match values.clone().all(is_digits) && values.clone().any(|cell| cell.len() > EXACT_DIGITS_MAX) {
        true if values.all(|cell| whole(cell, notation).is_some()) => Kind::Int64,
        true => Kind::Text,
        false => Kind::Double,
    }
}
