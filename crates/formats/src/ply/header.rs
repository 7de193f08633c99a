//! The header of a PLY file: how its values are encoded, and which elements follow.

use std::io::BufRead;

use crate::Problem;
use crate::lines::{Lines, quoted};

const HEADER_BYTES_MAX: u64 = 1 << 20;
const PROPERTIES_MAX: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    Ascii,
    LittleEndian,
    BigEndian,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Scalar {
    Signed { bytes: usize },
    Unsigned { bytes: usize },
    Float { bytes: usize },
}

impl Scalar {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "char" | "int8" => Self::Signed { bytes: 1 },
            "short" | "int16" => Self::Signed { bytes: 2 },
            "int" | "int32" => Self::Signed { bytes: 4 },
            "int64" => Self::Signed { bytes: 8 },
            "uchar" | "uint8" => Self::Unsigned { bytes: 1 },
            "ushort" | "uint16" => Self::Unsigned { bytes: 2 },
            "uint" | "uint32" => Self::Unsigned { bytes: 4 },
            "uint64" => Self::Unsigned { bytes: 8 },
            "float" | "float32" => Self::Float { bytes: 4 },
            "double" | "float64" => Self::Float { bytes: 8 },
            _ => return None,
        })
    }

    pub fn bytes(self) -> usize {
        let (Self::Signed { bytes } | Self::Unsigned { bytes } | Self::Float { bytes }) = self;
        bytes
    }
}

pub(super) struct Property {
    pub name: String,
    pub scalar: Scalar,
    /// The type of the count before the values, if the property is a list.
    pub length: Option<Scalar>,
}

pub(super) struct Element {
    pub name: String,
    pub count: u64,
    pub properties: Vec<Property>,
}

impl Element {
    /// The length of a binary record, unless it holds a list.
    pub fn record_bytes(&self) -> Option<usize> {
        self.properties.iter().map(|property| property.length.is_none().then(|| property.scalar.bytes())).sum()
    }
}

pub(super) fn read(lines: &mut Lines<impl BufRead>) -> Result<(Encoding, Vec<Element>), Problem> {
    let (mut encoding, mut elements) = (None, Vec::<Element>::new());
    while lines.advance()? && lines.bytes <= HEADER_BYTES_MAX {
        let text = String::from_utf8_lossy(lines.text());
        let bad = |cause: &str| lines.problem(format!("{} {cause}", quoted(lines.text())));
        let scalar = |name| Scalar::named(name).ok_or_else(|| bad("names a type that PLY does not have"));
        let words: Vec<&str> = text.trim_start_matches('\u{feff}').split_whitespace().collect();
        let (scalar, length, name) = match words[..] {
            ["ply"] | ["comment" | "obj_info", ..] => continue,
            ["end_header"] => return Ok((encoding.ok_or_else(|| bad("comes before any format line"))?, elements)),
            ["format", name, ..] => {
                encoding = Some(match name {
                    "ascii" => Encoding::Ascii,
                    "binary_little_endian" => Encoding::LittleEndian,
                    "binary_big_endian" => Encoding::BigEndian,
                    _ => return Err(bad("names a format that PLY does not have")),
                });
                continue;
            }
            ["element", name, count] => {
                let count = count.parse().map_err(|_| bad("has no count"))?;
                elements.push(Element { name: name.to_owned(), count, properties: Vec::new() });
                continue;
            }
            ["property", "list", length, item, ref name @ ..] => (scalar(item)?, Some(scalar(length)?), name),
            ["property", item, ref name @ ..] => (scalar(item)?, None, name),
            _ => return Err(bad("does not belong in a PLY header")),
        };
        let element = elements.last_mut().ok_or_else(|| bad("comes before any element"))?;
        if element.properties.len() == PROPERTIES_MAX {
            return Err(bad(&format!("passes the limit of {PROPERTIES_MAX} properties")));
        }
        element.properties.push(Property { name: name.join(" "), scalar, length });
    }
    Err(Problem::damaged("its PLY header has no end"))
}
