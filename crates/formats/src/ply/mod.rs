//! The vertices of a PLY file, in ASCII or in either byte order. Faces and other elements are passed over.

mod header;
#[cfg(test)]
mod tests;
mod values;

use std::fs::File;
use std::io::{BufReader, ErrorKind, Read};
use std::path::Path;

use bson::Bson;
use stipple_document::columns::{Column, Columns};

use header::{Element, Encoding, Scalar};

use crate::Problem;
use crate::lines::{Lines, quoted};
use crate::names::{POSITION, field_names, position_first};
use crate::reader::Reader;
use crate::text::WINDOW_BYTES_MAX;

const LIST_ITEMS_MAX: f64 = 65_536.0;

pub(crate) fn open(path: &Path) -> Result<impl Reader + use<>, Problem> {
    let file = File::open(path)?;
    let file_bytes = file.metadata()?.len();
    let mut lines = Lines::new(BufReader::with_capacity(1 << 16, file), b'\n');
    let (encoding, mut elements) = header::read(&mut lines)?;
    let unsupported = |reason: &str| Problem::Unsupported(reason.to_owned());
    let at = elements.iter().position(|element| element.name.eq_ignore_ascii_case("vertex"));
    let at = at.ok_or_else(|| unsupported("it has no vertex element"))?;
    let vertices = elements.remove(at);
    let names = field_names(&vertices.properties.iter().map(|property| &property.name).collect::<Vec<_>>());
    let single =
        |axis| names.iter().position(|name| name == axis).filter(|&at| vertices.properties[at].length.is_none());
    let [Some(x), Some(y), Some(z)] = POSITION.map(single) else {
        return Err(unsupported("its vertices have no x, y and z"));
    };

    let mut records = Records { lines, encoding, bytes: Vec::new() };
    for element in &elements[..at] {
        if !records.skip(element)? {
            return Err(Problem::MissingPoints { declared: vertices.count, present: 0 });
        }
    }
    let is_last = elements[at..].iter().all(|element| element.count == 0);
    if let Some(record_bytes) = vertices.record_bytes().filter(|_| encoding != Encoding::Ascii) {
        let present = file_bytes.saturating_sub(records.lines.bytes) / record_bytes as u64;
        if present < vertices.count {
            return Err(Problem::MissingPoints { declared: vertices.count, present });
        }
    }
    let others = elements.iter().filter(|element| element.count > 0);
    let notices = others.map(|other| format!("its {} {:?} elements are not loaded", other.count, other.name)).collect();
    Ok(PlyReader { records, vertices, names, position: [x, y, z], is_last, rows_read: 0, unplaced: 0, notices })
}

struct PlyReader {
    records: Records,
    vertices: Element,
    names: Vec<String>,
    /// Which properties are X, Y and Z.
    position: [usize; 3],
    /// Whether the file should end with the vertices.
    is_last: bool,
    rows_read: u64,
    unplaced: u64,
    notices: Vec<String>,
}

/// The values of one property, and the length of each row's list if it has them.
#[derive(Clone, Default)]
struct Values {
    words: Vec<u64>,
    lengths: Vec<usize>,
}

impl Values {
    fn pop_row(&mut self) {
        self.words.truncate(self.words.len() - self.lengths.pop().unwrap_or(1));
    }
}

impl Reader for PlyReader {
    fn read(&mut self, rows_max: usize) -> Result<Option<Columns>, Problem> {
        let Element { count: declared, ref properties, .. } = self.vertices;
        let record_bytes = self.vertices.record_bytes();
        let mut columns = vec![Values::default(); properties.len()];
        let (mut rows, mut window_bytes) = (0, 0);
        while rows < rows_max && self.rows_read < declared && window_bytes < WINDOW_BYTES_MAX {
            if !self.records.read(&self.vertices, record_bytes, &mut columns)? {
                return Err(Problem::MissingPoints { declared, present: self.rows_read });
            }
            self.rows_read += 1;
            // A depth camera keeps a vertex for each pixel, with NaN where it saw nothing.
            if !self.position.iter().all(|&at| properties[at].scalar.double(columns[at].words[rows]).is_finite()) {
                columns.iter_mut().for_each(Values::pop_row);
                self.unplaced += 1;
                continue;
            }
            rows += 1;
            window_bytes += size_of::<u64>() * columns.len();
            if record_bytes.is_none() {
                let lengths = columns.iter().filter_map(|values| values.lengths.last());
                window_bytes += lengths.map(|length| (length + 1) * size_of::<Bson>()).sum::<usize>();
            }
        }
        if self.rows_read == declared
            && self.is_last
            && self
                .records
                .read(&self.vertices, record_bytes, &mut vec![Values::default(); properties.len()])
                .unwrap_or(false)
        {
            return Err(Problem::damaged(format!("its header counts {declared} points, but it holds more")));
        }
        let fields = columns.into_iter().enumerate().map(|(at, Values { words, lengths })| {
            let scalar = properties[at].scalar;
            let column = match properties[at].length {
                Some(_) => scalar.lists(words, &lengths),
                None if self.position.contains(&at) => {
                    Column::Double(words.into_iter().map(|word| scalar.double(word)).collect())
                }
                None => scalar.column(words),
            };
            (self.names[at].clone(), column)
        });
        Ok((rows > 0).then(|| position_first(fields.collect())))
    }

    fn point_count(&self) -> Option<u64> {
        Some(self.vertices.count - self.unplaced)
    }

    fn bytes_read(&self) -> u64 {
        self.records.lines.bytes
    }

    fn notices(&self) -> Vec<String> {
        let unplaced = format!("{} vertices whose position is not a number are left out", self.unplaced);
        self.notices.iter().cloned().chain((self.unplaced > 0).then_some(unplaced)).collect()
    }
}

/// What follows the header. Each method says whether the file held all that was asked for.
struct Records {
    lines: Lines<BufReader<File>>,
    encoding: Encoding,
    bytes: Vec<u8>,
}

impl Records {
    fn skip(&mut self, element: &Element) -> Result<bool, Problem> {
        let (record_bytes, mut columns) = (element.record_bytes(), vec![Values::default(); element.properties.len()]);
        // A record with no properties takes no room, however many there are.
        for _ in 0..if columns.is_empty() { 0 } else { element.count } {
            if !self.read(element, record_bytes, &mut columns)? {
                return Ok(false);
            }
            columns.iter_mut().for_each(Values::pop_row);
        }
        Ok(true)
    }

    /// Adds one record to `columns`. `record_bytes` is the element's own, which is costly to work out each time.
    fn read(
        &mut self,
        element: &Element,
        record_bytes: Option<usize>,
        columns: &mut [Values],
    ) -> Result<bool, Problem> {
        let encoding = self.encoding;
        if encoding == Encoding::Ascii {
            return Ok(self.lines.advance()? && self.read_line(element, columns)?);
        }
        let properties = element.properties.iter().zip(columns);
        if let Some(record_bytes) = record_bytes {
            let Some(mut bytes) = self.take(record_bytes)? else { return Ok(false) };
            for (property, values) in properties {
                values.words.push(property.scalar.decode(bytes, encoding));
                bytes = &bytes[property.scalar.bytes()..];
            }
            return Ok(true);
        }
        for (property, values) in properties {
            let mut items = 1;
            if let Some(length) = property.length {
                let Some(bytes) = self.take(length.bytes())? else { return Ok(false) };
                items = list_length(length, length.decode(bytes, encoding)).map_err(Problem::damaged)?;
                values.lengths.push(items);
            }
            let scalar = property.scalar;
            let Some(bytes) = self.take(items * scalar.bytes())? else { return Ok(false) };
            values.words.extend(bytes.chunks_exact(scalar.bytes()).map(|item| scalar.decode(item, encoding)));
        }
        Ok(true)
    }

    fn take(&mut self, length: usize) -> Result<Option<&[u8]>, Problem> {
        self.bytes.resize(length, 0);
        match self.lines.input.read_exact(&mut self.bytes) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(None),
            other => other?,
        }
        self.lines.bytes += length as u64;
        Ok(Some(&self.bytes))
    }

    fn read_line(&self, element: &Element, columns: &mut [Values]) -> Result<bool, Problem> {
        let mut cells = self.lines.text().split(u8::is_ascii_whitespace).filter(|cell| !cell.is_empty());
        let mut read = || {
            for (property, values) in element.properties.iter().zip(&mut *columns) {
                let name = &property.name;
                let mut next = |scalar: Scalar| {
                    let cell =
                        cells.next().ok_or_else(|| format!("it ends before the {} has its {name}", element.name))?;
                    scalar.parse(cell).ok_or_else(|| format!("{name} is {}, which its type cannot hold", quoted(cell)))
                };
                let mut items = 1;
                if let Some(length) = property.length {
                    items = list_length(length, next(length)?)?;
                    values.lengths.push(items);
                }
                for _ in 0..items {
                    values.words.push(next(property.scalar)?);
                }
            }
            cells.next().map_or(Ok(()), |_| Err(format!("it has more values than a {} has properties", element.name)))
        };
        match read() {
            Err(reason) if self.lines.has_ending() => Err(self.lines.problem(reason)),
            result => Ok(result.is_ok()),
        }
    }
}

fn list_length(scalar: Scalar, word: u64) -> Result<usize, String> {
    match scalar.double(word) {
        length @ 0.0..=LIST_ITEMS_MAX => Ok(length as usize),
        length => Err(format!("a list has {length} items, and the limit is {LIST_ITEMS_MAX}")),
    }
}
