//! Vehicles in a dozen cities. Each is a function of its row and of its latest fix, which is the number of the move that
//! it last took, or zero. Its document states that number as a time, so an answer says which version it holds.

use std::ops::Range;

use bson::doc;
use fastrand::Rng;
use stipple_document::{Doc, Kind, Value, Writer};

use crate::concern::Concern;
use crate::fields::id_of;
use crate::wire::{message_with_documents, written_message};

pub const COLLECTION: &str = "vehicles";
pub const KINDS: [&str; 4] = ["bike", "scooter", "taxi", "van"];
const STATUSES: [&str; 4] = [AVAILABLE, AVAILABLE, "busy", "offline"];
pub const AVAILABLE: &str = "available";

const CITIES: usize = 12;
/// The standard deviation of a city's vehicles along each axis, which is about 9 km.
const CITY_DEGREES: f64 = 0.08;
/// A vehicle roams a square of this side around its base.
const ROAMING_DEGREES: f64 = 0.01;
const FIRST_FIX_MILLIS: i64 = 1_800_000_000_000;

pub struct Fleet<'a> {
    pub database: &'a str,
    concern: Concern,
    vehicles: Vec<Vehicle>,
    city_counts: [usize; CITIES],
}

#[derive(Clone, Copy)]
pub struct Vehicle {
    base: [f64; 2],
    city: usize,
    pub kind: &'static str,
    pub status: &'static str,
}

impl<'a> Fleet<'a> {
    pub fn new(database: &'a str, concern: Concern, count: usize, seed: u64) -> Self {
        let (mut random, mut city_counts) = (Rng::with_seed(seed), [0; CITIES]);
        let centres = [(); CITIES].map(|()| [random.f64() * 340.0 - 170.0, random.f64() * 110.0 - 50.0]);
        let vehicle = |_| {
            // The largest city has 29% of the vehicles, and the smallest 4%.
            let city = (random.f64().powi(2) * CITIES as f64) as usize;
            city_counts[city] += 1;
            let mut bell = || 2.0 * (random.f64() + random.f64() + random.f64() - 1.5);
            let base = centres[city].map(|degrees| degrees + CITY_DEGREES * bell());
            Vehicle { base, city, kind: KINDS[random.usize(..4)], status: STATUSES[random.usize(..4)] }
        };
        Self { database, concern, vehicles: (0..count).map(vehicle).collect(), city_counts }
    }

    pub fn count(&self) -> usize {
        self.vehicles.len()
    }

    pub fn vehicle(&self, row: usize) -> Vehicle {
        self.vehicles[row]
    }

    /// A longitude and a latitude with all the digits of a double, as a phone reports them.
    #[inline]
    pub fn place(&self, row: usize, fix: u32) -> [f64; 2] {
        let mut random = Rng::with_seed((row as u64) << 32 | u64::from(fix));
        self.vehicles[row].base.map(|degrees| degrees + (random.f64() - 0.5) * ROAMING_DEGREES)
    }

    /// The radius of a circle that typically holds this many vehicles, in the city of one of them.
    pub fn radius_degrees(&self, row: usize, vehicles: usize) -> f64 {
        2.0 * CITY_DEGREES * (vehicles as f64 / self.city_counts[self.vehicles[row].city] as f64).sqrt()
    }

    pub fn append(&self, row: usize, fix: u32, out: &mut Vec<u8>) {
        let (Vehicle { kind, status, .. }, mut writer) = (self.vehicles[row], Writer::after(std::mem::take(out)));
        put_id(row, &mut writer);
        writer.put("plate", format!("{row:07X}")).put("kind", kind).put("status", status);
        self.put_fix(row, fix, &mut writer);
        *out = writer.into_buffer();
    }

    /// The fields that a move sets.
    fn put_fix(&self, row: usize, fix: u32, writer: &mut Writer) {
        let ([longitude, latitude], millis) = (self.place(row, fix), FIRST_FIX_MILLIS + i64::from(fix));
        writer.open_doc("location").put("type", "Point").open_array("coordinates");
        writer.put("0", longitude).put("1", latitude).close().close();
        writer.put("heading", ((row + fix as usize * 7) % 360) as i32);
        writer.put("seenAt", Value::new(Kind::Date, &millis.to_le_bytes()));
    }

    pub fn insert(&self, rows: Range<usize>) -> Vec<u8> {
        let insert = doc! {"insert": COLLECTION, "ordered": false, "writeConcern": self.concern.document()};
        message_with_documents(self.database, insert, |out| rows.for_each(|row| self.append(row, 0, out)))
    }

    /// One command that gives each row a fix.
    pub fn update(&self, moves: impl IntoIterator<Item = (usize, u32)>, is_ordered: bool) -> Vec<u8> {
        written_message(self.database, |command| {
            command.put("update", COLLECTION).put("ordered", is_ordered).open_array("updates");
            for (row, fix) in moves {
                put_id(row, command.push_doc().open_doc("q"));
                self.put_fix(row, fix, command.close().open_doc("u").open_doc("$set"));
                command.close().close().close();
            }
            self.concern.put(command.close());
        })
    }
}

fn put_id(row: usize, writer: &mut Writer) {
    writer.put("_id", Value::new(Kind::ObjectId, &id_of(row).bytes()));
}

/// The fix that a document states.
pub fn fix_of(document: Doc) -> Option<u32> {
    document.get("seenAt")?.as_date()?.checked_sub(FIRST_FIX_MILLIS)?.try_into().ok()
}
