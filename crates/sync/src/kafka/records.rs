//! Documents as records: a JSON key, a JSON value or none for a removal, and the partition that Kafka's own producer would
//! choose for that key.

use std::ops::Range;

use stipple_document::{Doc, Kind, Value};

use crate::changes::Encoder;
use crate::convert::{Cell, Misfit, Type, hex};
use crate::fields::{Field, Picker};
use crate::geometry::{self, Position};
use crate::identity::{Identity, Keyed};
use crate::json::{self, Dialect, Style};
use crate::offset::Plan;

/// Keys and values lie end to end in `bytes`.
pub struct Records {
    bytes: Vec<u8>,
    /// For each partition, where each of its keys lies and where the value after it ends. No value is empty.
    partitions: Vec<Vec<(Range<usize>, usize)>>,
}

impl Records {
    pub fn of(&self, partition: usize) -> impl Iterator<Item = (&[u8], Option<&[u8]>)> {
        self.partitions[partition].iter().map(|(key, end)| {
            (&self.bytes[key.clone()], Some(&self.bytes[key.end..*end]).filter(|value| !value.is_empty()))
        })
    }

    fn add(&mut self, key: Range<usize>) {
        let partition = partition_of(&self.bytes[key.clone()], self.partitions.len());
        self.partitions[partition].push((key, self.bytes.len()));
    }
}

pub struct RecordEncoder {
    picker: Picker,
    fields: Vec<Field>,
    has_rest: bool,
    identity: Identity,
    partitions: usize,
}

impl RecordEncoder {
    pub fn new(plan: &Plan, partitions: usize) -> RecordEncoder {
        let (fields, has_rest) = (plan.columns(), plan.fields.has_rest);
        RecordEncoder { picker: Picker::new(&fields), fields, has_rest, identity: plan.identity(), partitions }
    }

    fn value(&self, document: Doc, out: &mut Vec<u8>) -> Result<(), Misfit> {
        let member = |name: &[u8], value, out: &mut Vec<u8>| {
            Style::Plain.member(name, value, out).map_err(|misfit| misfit.in_field(&String::from_utf8_lossy(name)))
        };
        out.push(b'{');
        if let ([Field { wanted: None, .. }], true) = (&self.fields[..], self.has_rest) {
            document.iter().try_for_each(|(name, value)| member(name, value, out))?;
            json::close(b'}', out);
            return Ok(());
        }
        let mut rest = Vec::new();
        let picked = self.picker.pick(document, |name, value| rest.extend(self.has_rest.then_some((name, value))));
        for (place, Field { name, wanted, .. }) in self.fields.iter().enumerate() {
            let Some(value) = picked.get(place).map_err(|misfit| misfit.in_field(name))? else { continue };
            Style::Plain.string(name.as_bytes(), out)?;
            out.push(b':');
            let wanted = wanted.filter(|_| value.kind != Kind::Null).unwrap_or(Type::Json);
            converted(wanted, value, out).map_err(|misfit| misfit.in_field(name))?;
            out.push(b',');
        }
        for (name, value) in rest {
            if let Some(field) = self.fields.iter().find(|field| field.name.as_bytes() == name) {
                return Err(Misfit::new("the document has another field of that name").in_field(&field.name));
            }
            member(name, value, out)?;
        }
        json::close(b'}', out);
        Ok(())
    }
}

impl Encoder for RecordEncoder {
    type Rows = Records;
    const MERGES: bool = false;
    const REMEDY: &str = "correct the document and run sync again, or start over with other --fields";

    fn rows(&self) -> Records {
        Records { bytes: Vec::new(), partitions: vec![Vec::new(); self.partitions] }
    }

    fn put(&self, records: &mut Records, document: Doc) -> Result<(), Misfit> {
        let (start, out) = (records.bytes.len(), &mut records.bytes);
        let key = self.identity.write_json(Keyed::Whole(document), out).map(|()| start..out.len());
        let key = key.and_then(|key| self.value(document, out).map(|()| key)).inspect_err(|_| out.truncate(start))?;
        records.add(key);
        Ok(())
    }

    fn remove(&self, records: &mut Records, document: Keyed) {
        let start = records.bytes.len();
        match self.identity.write_json(document, &mut records.bytes) {
            Ok(()) => records.add(start..records.bytes.len()),
            Err(_) => records.bytes.truncate(start),
        }
    }
}

/// Plain JSON where the type has such a form, for readers that know nothing of Extended JSON.
fn converted(wanted: Type, value: Value, out: &mut Vec<u8>) -> Result<(), Misfit> {
    let misfit = || Misfit::of(value, wanted.name());
    match wanted.convert(value)? {
        Cell::Smallint(number) => json::integer(number, out),
        Cell::Integer(number) => json::integer(number, out),
        Cell::Bigint(number) => json::integer(number, out),
        Cell::Real(number) if number.is_finite() => out.extend(zmij::Buffer::new().format_finite(number).bytes()),
        Cell::Real(number) => json::double(number.into(), out),
        Cell::Double(number) => json::double(number, out),
        Cell::Numeric(digits) if digits.ends_with(|last: char| last.is_ascii_digit()) => out.extend(digits.bytes()),
        Cell::Numeric(_) => return Err(misfit()),
        Cell::Timestamp(time) => Style::Plain.string(json::date_text(time).ok_or_else(misfit)?.as_bytes(), out)?,
        Cell::ObjectId(id) => hex_groups(&[&id], out),
        Cell::Uuid(id) => hex_groups(&[&id[..4], &id[4..6], &id[6..8], &id[8..10], &id[10..]], out),
        Cell::Whole(_) if wanted == Type::Point || (wanted == Type::Geometry && !geometry::is_geojson(value)) => {
            let Position(plane, z) = Position::of_point(value).ok_or_else(misfit)?;
            out.extend_from_slice(br#"{"type":"Point","coordinates":["#);
            for coordinate in plane.into_iter().chain(z) {
                json::double(coordinate, out);
                out.push(b',');
            }
            json::close(b']', out);
            out.push(b'}');
        }
        Cell::Boolean(_) | Cell::Text(_) | Cell::Bytea(_) | Cell::Whole(_) => Style::Plain.write(value, out)?,
    }
    Ok(())
}

fn hex_groups(groups: &[&[u8]], out: &mut Vec<u8>) {
    for (place, group) in groups.iter().enumerate() {
        out.push(if place == 0 { b'"' } else { b'-' });
        hex(group, out);
    }
    out.push(b'"');
}

/// MurmurHash2 with the seed of Kafka's Java producer, so that the topic can be joined with others by key.
fn partition_of(key: &[u8], partitions: usize) -> usize {
    const SEED: u32 = 0x9747_B28C;
    const FACTOR: u32 = 0x5BD1_E995;
    let (words, tail) = key.as_chunks();
    let mut hash = words.iter().fold(SEED ^ key.len() as u32, |hash, word| {
        let mixed = u32::from_le_bytes(*word).wrapping_mul(FACTOR);
        hash.wrapping_mul(FACTOR) ^ (mixed ^ mixed >> 24).wrapping_mul(FACTOR)
    });
    if !tail.is_empty() {
        hash = (hash ^ tail.iter().rev().fold(0, |word, byte| word << 8 | u32::from(*byte))).wrapping_mul(FACTOR);
    }
    hash = (hash ^ hash >> 13).wrapping_mul(FACTOR);
    ((hash ^ hash >> 15) & 0x7FFF_FFFF) as usize % partitions
}

#[cfg(test)]
mod tests {
    use bson::spec::BinarySubtype;
    use bson::{Binary, DateTime, RawDocumentBuf, rawdoc};

    use super::*;

    fn value(fields: &str, document: RawDocumentBuf) -> Result<String, String> {
        let encoder = RecordEncoder::new(&Plan::example(rawdoc! {}, fields), 1);
        let mut records = encoder.rows();
        let outcome = encoder.put(&mut records, Doc::trusted(document.as_bytes()));
        assert_eq!(outcome.is_ok(), !records.bytes.is_empty());
        outcome.map_err(|misfit| misfit.to_string())?;
        Ok(String::from_utf8(records.of(0).next().unwrap().1.unwrap().to_vec()).unwrap())
    }

    #[test]
    fn types_give_plain_json() {
        let document = rawdoc! {
            "_id": bson::oid::ObjectId::from_bytes([0xAB; 12]), "Loc": [1, 2.5], "a": {"z": 0.1}, "n": 2.0,
            "t": DateTime::from_millis(-1), "u": Binary { subtype: BinarySubtype::Uuid, bytes: (0..16).collect() },
        };
        assert_eq!(
            value("_id:text,Loc:point,z=a.z:real,n:integer,t:timestamp,u:uuid,gone:text,*", document).unwrap(),
            r#"{"_id":"abababababababababababab","Loc":{"type":"Point","coordinates":[1.0,2.5]},"z":0.1,"n":2,"#
                .to_owned()
                + r#""t":"1969-12-31T23:59:59.999Z","u":"00010203-0405-0607-0809-0a0b0c0d0e0f","a":{"z":0.1}}"#
        );
    }

    #[test]
    fn a_misfit_names_its_field() {
        for (fields, cause) in [
            ("a:point", "field a: the string \"x\" does not fit point"),
            ("n:numeric", "field n: the double NaN does not fit numeric"),
            ("a=n,*", "field a: the document has another field of that name"),
        ] {
            assert_eq!(value(fields, rawdoc! {"_id": 1, "a": "x", "n": f64::NAN}), Err(cause.to_owned()));
        }
    }
}
