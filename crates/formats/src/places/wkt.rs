//! Geometries as well-known text, which is how tables hold them: `POLYGON ((0 0, 1 0, 0 1, 0 0))`.

use std::fmt::Write;

use super::geometry::{Geometry, Nested, Position, with_contents};

pub(super) fn parse(text: &str) -> Option<Geometry> {
    let mut reader = Reader { rest: text, has_measures: false, depth: 0 };
    Geometry::parse(&mut reader).filter(|_| reader.rest.trim().is_empty())
}

pub(super) fn text(geometry: &mut Geometry) -> String {
    let (mut out, has_heights) = (String::new(), geometry.try_each(&mut |at| at.z.map(drop).ok_or(())).is_ok());
    geometry.write(has_heights, &mut out);
    out
}

const COLLECTION_DEPTH_MAX: usize = 16;

struct Reader<'a> {
    rest: &'a str,
    /// Whether a third number is a measure, which GeoJSON has no place for.
    has_measures: bool,
    depth: usize,
}

impl<'a> Reader<'a> {
    fn take(&mut self, word: &str) -> bool {
        let rest = self.rest.trim_start();
        let is_next = rest.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        self.rest = if is_next { &rest[word.len()..] } else { rest };
        is_next
    }

    /// All up to the next bracket or comma.
    fn words(&mut self) -> &'a str {
        let words;
        (words, self.rest) = self.rest.split_at(self.rest.find(['(', ')', ',']).unwrap_or(self.rest.len()));
        words
    }
}

trait Text: Sized {
    fn parse(reader: &mut Reader) -> Option<Self>;
    fn write(&self, has_heights: bool, out: &mut String);
}

impl Text for Position {
    /// Each point of a multipoint may have brackets of its own.
    fn parse(reader: &mut Reader) -> Option<Self> {
        let is_bracketed = reader.take("(");
        let numbers: Vec<f64> =
            reader.words().split_whitespace().map(|word| word.parse().ok()).collect::<Option<_>>()?;
        let (x, y, z) = match numbers[..] {
            [x, y] => (x, y, None),
            [x, y, z] | [x, y, z, _] => (x, y, Some(z).filter(|_| !reader.has_measures)),
            _ => return None,
        };
        (!is_bracketed || reader.take(")")).then_some(Position { x, y, z })
    }

    fn write(&self, has_heights: bool, out: &mut String) {
        _ = match self.z.filter(|_| has_heights) {
            Some(z) => write!(out, "{} {} {z}", self.x, self.y),
            None => write!(out, "{} {}", self.x, self.y),
        };
    }
}

impl<T: Text> Text for Vec<T> {
    fn parse(reader: &mut Reader) -> Option<Self> {
        let mut items = Vec::new();
        while reader.take(if items.is_empty() { "(" } else { "," }) {
            items.push(T::parse(reader)?);
        }
        reader.take(if items.is_empty() { "EMPTY" } else { ")" }).then_some(items)
    }

    fn write(&self, has_heights: bool, out: &mut String) {
        for (position, item) in self.iter().enumerate() {
            out.push_str(if position == 0 { "(" } else { ", " });
            item.write(has_heights, out);
        }
        out.push_str(if self.is_empty() { "EMPTY" } else { ")" });
    }
}

impl Text for Geometry {
    fn parse(reader: &mut Reader) -> Option<Self> {
        // PostGIS puts the system first. Any other than this is left to be refused.
        reader.take("SRID=4326;");
        let is_multi = reader.take("MULTI");
        let kind =
            ["POINT", "LINESTRING", "POLYGON", "GEOMETRYCOLLECTION"].into_iter().find(|kind| reader.take(kind))?;
        let has_heights = reader.take("Z");
        reader.has_measures = reader.take("M") && !has_heights;
        Some(match (kind, is_multi) {
            ("POINT", false) if reader.take("EMPTY") => Geometry::MultiPoint(Vec::new()),
            ("POINT", false) => Geometry::Point(Text::parse(reader)?),
            ("POINT", true) => Geometry::MultiPoint(Text::parse(reader)?),
            ("LINESTRING", false) => Geometry::LineString(Text::parse(reader)?),
            ("LINESTRING", true) => Geometry::MultiLineString(Text::parse(reader)?),
            ("POLYGON", false) => Geometry::Polygon(Text::parse(reader)?),
            ("POLYGON", true) => Geometry::MultiPolygon(Text::parse(reader)?),
            (_, false) if reader.depth < COLLECTION_DEPTH_MAX => {
                reader.depth += 1;
                let members = Text::parse(reader)?;
                reader.depth -= 1;
                Geometry::Collection(members)
            }
            _ => return None,
        })
    }

    fn write(&self, has_heights: bool, out: &mut String) {
        out.push_str(&self.name().to_ascii_uppercase());
        out.push_str(if has_heights { " Z " } else { " " });
        match self {
            Geometry::Point(position) => vec![*position].write(has_heights, out),
            _ => with_contents!(self, |contents| contents.write(has_heights, out)),
        }
    }
}
