//! Points as documents. Each value is known here as a double, even that of a string, whose order it keeps. So one
//! brute force serves every type.

use bson::Bson;
use bson::oid::ObjectId;
use stipple_document::{Kind, Value, Writer};

use self::Field::*;
use crate::cloud::{Point, shuffle};

const FIRST_ID_SECONDS: usize = 1_800_000_000;
const IDS_PER_SECOND: usize = 250_000;
const CLASSES: [&str; 6] = ["building", "ground", "high vegetation", "low vegetation", "noise", "water"];
/// Indexes into [`CLASSES`], each as often as it is likely.
const CLASS_DRAWS: [u8; 16] = [0, 0, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Field {
    X,
    Y,
    Z,
    R,
    G,
    B,
    /// Not a value, but the pair under the `2d` index.
    Location,
    /// One of six strings.
    Class,
    /// Three points in ten have it.
    Intensity,
    /// One of 64 numbers, two documents deep.
    Beam,
    /// One of 100 numbers.
    Batch,
    /// One of 10,000 numbers.
    Lot,
    /// One of 10,000 strings.
    Tag,
    /// A different number for each point, spread over all 32 bits.
    Serial,
    /// A different string for each point.
    Label,
}

impl Field {
    /// The made-up fields are random, so they follow neither the location nor each other.
    #[inline]
    pub fn value(self, point: &Point) -> Option<f64> {
        let scatter = |number: usize| shuffle(number ^ (self as usize).wrapping_mul(0x2545_f491), 1 << 32);
        let draw = |count: usize| scatter(point.pulse) % count;
        Some(match self {
            X | Y | Z => point.position[self as usize - X as usize],
            R | G | B => point.colour[self as usize - R as usize].into(),
            Location => return None,
            Class => CLASS_DRAWS[draw(CLASS_DRAWS.len())].into(),
            Intensity => Some(draw(10_000)).filter(|&intensity| intensity < 3000)? as f64,
            Beam => draw(64) as f64,
            Batch => draw(100) as f64,
            Lot => draw(10_000) as f64,
            Tag => scatter(draw(10_000)) as f64,
            Serial => (scatter(point.pulse) as i32).into(),
            Label => scatter(point.pulse) as f64,
        })
    }

    pub fn encode(self, value: f64) -> Bson {
        match self {
            X | Y | Z => value.into(),
            Class => CLASSES[value as usize].into(),
            Tag | Label => format!("item-{:08x}", value as u32).into(),
            _ => (value as i32).into(),
        }
    }

    pub fn decode(self, value: Value) -> Option<f64> {
        match self {
            Class => CLASSES.iter().position(|&class| Some(class) == value.as_str()).map(|index| index as f64),
            Tag | Label => u32::from_str_radix(value.as_str()?.strip_prefix("item-")?, 16).ok().map(f64::from),
            _ => value.to_f64(),
        }
    }
}

/// The fields of a collection's documents, after `_id`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// `X, Y, Z, R, G, B, Loc`.
    Plain,
    /// The same values under other names, and backwards.
    Renamed,
    /// The plain fields, in one of seven orders at random.
    Mixed,
    /// Every field.
    Rich,
}

impl Layout {
    pub fn path(self, field: Field) -> &'static str {
        let (usual, other) = match field {
            X => ("X", "easting"),
            Y => ("Y", "northing"),
            Z => ("Z", "elevation_m"),
            R => ("R", "red"),
            G => ("G", "green"),
            B => ("B", "blue"),
            Location => ("Loc", "whereabouts"),
            Class => return "Class",
            Intensity => return "Intensity",
            Beam => return "Sensor.Head.Beam",
            Batch => return "Batch",
            Lot => return "Lot",
            Tag => return "Tag",
            Serial => return "Serial",
            Label => return "Label",
        };
        if self == Layout::Renamed { other } else { usual }
    }

    pub fn append(self, row: usize, point: &Point, out: &mut Vec<u8>) {
        let mut writer = Writer::after(std::mem::take(out));
        writer.put("_id", Value::new(Kind::ObjectId, &id_of(row).bytes()));
        let mut plain = [X, Y, Z, R, G, B, Location];
        let mut put_all = |fields: &[Field]| fields.iter().for_each(|&field| self.put(field, point, &mut writer));
        match self {
            // The largest loads write these as they go, and constant names make that several times cheaper.
            Layout::Plain => {
                let Point { position: [x, y, z], colour: [red, green, blue], location: [east, north], .. } = point;
                writer.put("X", x).put("Y", y).put("Z", z).put("R", red).put("G", green).put("B", blue);
                writer.open_array("Loc").put("0", east).put("1", north).close();
            }
            Layout::Renamed => put_all(&[Location, B, G, R, Z, Y, X]),
            Layout::Mixed => {
                let turn = shuffle(point.pulse, 1 << 32) % plain.len();
                plain.rotate_left(turn);
                put_all(&plain);
            }
            Layout::Rich => {
                put_all(&plain);
                put_all(&[Class, Intensity, Beam, Batch, Lot, Tag, Serial, Label]);
            }
        }
        *out = writer.into_buffer();
    }

    fn put(self, field: Field, point: &Point, writer: &mut Writer) {
        let path = self.path(field);
        if field == Location {
            writer.open_array(path).push(point.location[0]).push(point.location[1]).close();
        }
        let Some(value) = field.value(point) else { return };
        let (parents, name) = path.rsplit_once('.').unwrap_or(("", path));
        let parents = parents.split_terminator('.');
        parents.clone().fold(&mut *writer, |writer, parent| writer.open_doc(parent));
        match field.encode(value) {
            Bson::String(text) => writer.put(name, text),
            Bson::Int32(number) => writer.put(name, number),
            _ => writer.put(name, value),
        };
        parents.fold(writer, |writer, _| writer.close());
    }
}

/// Ids rise as a driver's do: a time, bytes that stand for the process, and a counter.
pub fn id_of(row: usize) -> ObjectId {
    let mut id = *b"....race....";
    id[..4].copy_from_slice(&((FIRST_ID_SECONDS + row / IDS_PER_SECOND) as u32).to_be_bytes());
    id[8..].copy_from_slice(&(row as u32).to_be_bytes());
    ObjectId::from_bytes(id)
}

pub fn row_of(id: Value) -> Option<usize> {
    Some(u32::from_be_bytes(*id.as_object_id()?.last_chunk()?) as usize)
}
