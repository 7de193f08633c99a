//! Documents as rows in the binary format of `COPY`: a count of fields, then each field's length and bytes, big-endian.

use std::ops::Range;

use stipple_document::{Doc, Kind, Value};

use super::bound::Bound;
use crate::changes::Encoder;
use crate::convert::{Cell, Misfit, Type, digits_and_power, hex};
use crate::fields::{Field, Picker, REST};
use crate::geometry::{self, Shape};
use crate::identity::{Identity, Keyed};
use crate::json::{self, Dialect, Style};
use crate::offset::Plan;

const NULL: [u8; 4] = (-1i32).to_be_bytes();
/// An entry of the primary key's index has at most 2,704 bytes.
const ID_BYTES_MAX: usize = 2600;
const JSONB_VERSION: u8 = 1;
const YEAR_2000_MILLISECONDS: i64 = 946_684_800_000;
/// From 4714 BC to AD 294276, in microseconds since 2000.
const TIMESTAMPS: Range<i64> = -211_813_488_000_000_000..9_223_371_331_200_000_000;

/// A column's type, as the table has it now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Column {
    pub kind: Type,
    /// Of geometries that the column constrains.
    pub shape: Option<Shape>,
    pub bound: Option<Bound>,
}

#[derive(Default)]
pub struct Rows {
    /// The plan's columns, then `_shard_key` and `_rest` if the table has them.
    pub puts: Vec<u8>,
    /// `_id`, and `_shard_key` if the table has it.
    pub removals: Vec<u8>,
}

pub struct RowEncoder {
    picker: Picker,
    /// `_id` is the first.
    columns: Vec<(Field, Column)>,
    identity: Identity,
    has_rest: bool,
    has_object_ids: bool,
}

impl RowEncoder {
    pub fn new(plan: &Plan, columns: Vec<Column>) -> RowEncoder {
        let fields = plan.columns();
        RowEncoder {
            picker: Picker::new(&fields),
            columns: fields.into_iter().zip(columns).collect(),
            identity: plan.identity(),
            has_rest: plan.fields.has_rest,
            has_object_ids: plan.has_object_ids,
        }
    }

    fn id(&self, id: Value, out: &mut Vec<u8>) -> Result<(), Misfit> {
        let (_, column) = self.columns[0];
        let spells_object_id =
            |text: &str| text.len() == 24 && text.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'));
        let is_ambiguous =
            if self.has_object_ids { id.as_str().is_some_and(spells_object_id) } else { id.kind == Kind::ObjectId };
        if column.kind == Type::Text && is_ambiguous {
            return Err(Misfit::of(
                id,
                if self.has_object_ids { "a column of ObjectIds" } else { "a column of strings" },
            ));
        }
        let start = out.len() + NULL.len();
        column.write(id, out)?;
        if out.len() - start > ID_BYTES_MAX {
            return Err(Misfit::new(format_args!("a primary key takes at most {ID_BYTES_MAX} bytes")));
        }
        Ok(())
    }

    fn shard_key(&self, document: Keyed, out: &mut Vec<u8>) {
        if self.identity.needs_shard_key() {
            fixed(self.identity.shard_key_hash(document).to_be_bytes(), out);
        }
    }

    fn row(&self, document: Doc, out: &mut Vec<u8>) -> Result<(), Misfit> {
        let count = self.columns.len() + usize::from(self.identity.needs_shard_key()) + usize::from(self.has_rest);
        out.extend_from_slice(&(count as u16).to_be_bytes());
        let mut rest = Vec::new();
        let picked = self.picker.pick(document, |name, value| {
            if self.has_rest {
                rest.push((name, value));
            }
        });
        for (place, (field, column)) in self.columns.iter().enumerate() {
            let written = picked.get(place).and_then(|value| match value {
                _ if place == 0 => self.id(value.unwrap_or(Value::NULL), out),
                Some(value) if value.kind != Kind::Null || column.kind == Type::Json => {
                    // The top of a longer path is among the rest already.
                    if self.has_rest
                        && column.kind == Type::Geometry
                        && geometry::has_other_members(value)
                        && field.top() == field.path.as_str()
                    {
                        rest.push((field.top().as_bytes(), value));
                    }
                    column.write(value, out)
                }
                _ => {
                    out.extend_from_slice(&NULL);
                    Ok(())
                }
            });
            written.map_err(|misfit| misfit.in_field(&field.name))?;
        }
        self.shard_key(Keyed::Whole(document), out);
        if rest.is_empty() {
            out.extend_from_slice(if self.has_rest { &NULL } else { &[] });
            return Ok(());
        }
        sized(out, |out| {
            out.extend_from_slice(&[JSONB_VERSION, b'{']);
            for (name, value) in rest {
                let field = || format!("{REST}.{}", String::from_utf8_lossy(name));
                Style::Jsonb.member(name, value, out).map_err(|misfit| misfit.in_field(&field()))?;
            }
            json::close(b'}', out);
            Ok(())
        })
    }
}

impl Encoder for RowEncoder {
    type Rows = Rows;
    const MERGES: bool = true;
    const REMEDY: &str = "correct the document or alter the column's type, and run sync again";

    fn rows(&self) -> Rows {
        Rows::default()
    }

    fn put(&self, rows: &mut Rows, document: Doc) -> Result<(), Misfit> {
        let start = rows.puts.len();
        self.row(document, &mut rows.puts).inspect_err(|_| rows.puts.truncate(start))
    }

    fn remove(&self, Rows { removals: out, .. }: &mut Rows, document: Keyed) {
        let start = out.len();
        out.extend_from_slice(&(1 + u16::from(self.identity.needs_shard_key())).to_be_bytes());
        match self.id(document.id(), out) {
            Ok(()) => self.shard_key(document, out),
            Err(_) => out.truncate(start),
        }
    }
}

impl Column {
    pub fn of(kind: Type) -> Column {
        Column { kind, shape: None, bound: None }
    }

    #[inline]
    pub fn write(self, value: Value, out: &mut Vec<u8>) -> Result<(), Misfit> {
        let cell = self.kind.convert(value)?;
        if let Some(bound) = self.bound.filter(|bound| !bound.keeps(&cell)) {
            return Err(Misfit::of(value, &bound.to_string()));
        }
        match cell {
            Cell::Smallint(number) => fixed(number.to_be_bytes(), out),
            Cell::Integer(number) => fixed(number.to_be_bytes(), out),
            Cell::Bigint(number) => fixed(number.to_be_bytes(), out),
            Cell::Real(number) => fixed(number.to_be_bytes(), out),
            Cell::Double(number) => fixed(number.to_be_bytes(), out),
            Cell::Boolean(is_true) => fixed([u8::from(is_true)], out),
            Cell::Timestamp(milliseconds) => {
                let time = milliseconds.checked_sub(YEAR_2000_MILLISECONDS).and_then(|since| since.checked_mul(1000));
                let time = time.filter(|time| TIMESTAMPS.contains(time));
                fixed(time.ok_or_else(|| Misfit::of(value, "PostgreSQL's calendar"))?.to_be_bytes(), out);
            }
            other => return sized(out, |out| self.write_varying(other, out)),
        }
        Ok(())
    }

    fn write_varying(self, cell: Cell, out: &mut Vec<u8>) -> Result<(), Misfit> {
        match cell {
            Cell::Numeric(digits) => out.extend(numeric(&digits).into_iter().flat_map(u16::to_be_bytes)),
            Cell::Text(text) => {
                Style::Jsonb.check_text(text)?;
                out.extend_from_slice(text.as_bytes());
            }
            Cell::ObjectId(id) => hex(&id, out),
            Cell::Bytea(bytes) | Cell::Uuid(bytes) => out.extend_from_slice(bytes),
            Cell::Whole(value) if self.kind == Type::Json => {
                out.push(JSONB_VERSION);
                Style::Jsonb.write(value, out)?;
            }
            Cell::Whole(value) => {
                let written = self.shape.or_else(|| Shape::of(value)).and_then(|shape| shape.write(value, out));
                written.ok_or_else(|| Misfit::of(value, &self.sql("geometry")))?;
            }
            _ => unreachable!("the others have a fixed size"),
        }
        Ok(())
    }

    /// `geometry` is how this database spells that type.
    pub fn sql(self, geometry: &str) -> String {
        match (self.kind, self.shape) {
            (_, Some(shape)) => format!("{geometry}({})", shape.modifiers()),
            (Type::Point | Type::Geometry, None) => geometry.to_owned(),
            (kind, None) => kind.sql_name().to_owned(),
        }
    }
}

#[inline]
fn fixed<const BYTES: usize>(bytes: [u8; BYTES], out: &mut Vec<u8>) {
    out.extend_from_slice(&(BYTES as u32).to_be_bytes());
    out.extend_from_slice(&bytes);
}

fn sized(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>) -> Result<(), Misfit>) -> Result<(), Misfit> {
    out.extend_from_slice(&NULL);
    let start = out.len();
    write(out)?;
    let length = (out.len() - start) as u32;
    out[start - NULL.len()..start].copy_from_slice(&length.to_be_bytes());
    Ok(())
}

/// The count of digits in base 10,000, the power of the first, the sign, the decimals to show, and then those digits.
fn numeric(text: &str) -> Vec<u16> {
    let sign = match text {
        "NaN" => return vec![0, 0, 0xC000, 0],
        "Infinity" => return vec![0, 0, 0xD000, 0],
        "-Infinity" => return vec![0, 0, 0xF000, 0],
        _ if text.starts_with('-') => 0x4000,
        _ => 0,
    };
    let (mut digits, exponent) = digits_and_power(text).expect("it is finite");
    // The zeros make the exponent a whole power of 10,000.
    digits += &"0".repeat(exponent.rem_euclid(4) as usize);
    let group = |digits: &[u8]| digits.iter().fold(0, |sum, digit| sum * 10 + u16::from(digit - b'0'));
    let groups = digits.as_bytes().rchunks(4).rev().map(group);
    let weight = groups.len() as i32 - 1 + exponent.div_euclid(4);
    [groups.len() as u16, weight as u16, sign, (-exponent).max(0) as u16].into_iter().chain(groups).collect()
}

#[cfg(test)]
mod tests {
    use bson::rawdoc;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_numeric_reads_back_as_its_double(number: f64) {
            let words = numeric(&format!("{number:e}"));
            let digits: String = words[4..].iter().map(|group| format!("{group:04}")).collect();
            let sign = if words[2] == 0 { "" } else { "-" };
            let read: f64 = format!("{sign}0.{digits}e{}", (i32::from(words[1] as i16) + 1) * 4).parse()?;
            prop_assert_eq!((read, usize::from(words[0])), (number, words.len() - 4));
        }
    }

    #[test]
    fn a_misfit_leaves_no_part_of_its_row() {
        let columns = [Type::Text, Type::Smallint].map(Column::of);
        let encoder = RowEncoder::new(&Plan::example(rawdoc! {}, "n"), columns.to_vec());
        let (mut rows, object_id) = (Rows::default(), bson::oid::ObjectId::from_bytes([1; 12]));
        let outcomes = [rawdoc! {"_id": "a", "n": 1 << 20}, rawdoc! {"_id": "b", "n": 7}, rawdoc! {"_id": object_id}]
            .map(|document| encoder.put(&mut rows, Doc::trusted(document.as_bytes())).map_err(|it| it.to_string()));
        assert_eq!(outcomes[0], Err("field n: the int 1048576 does not fit smallint".to_owned()));
        assert!(outcomes[2].as_ref().unwrap_err().ends_with("does not fit a column of strings"));
        assert_eq!(rows.puts, [0, 2, 0, 0, 0, 1, b'b', 0, 0, 0, 2, 0, 7]);
    }
}
