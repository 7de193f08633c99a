//! What the fixture holds, as plain values. Nothing here is random, or depends on the date or on Stipple's code.

use bson::oid::ObjectId;
use bson::spec::BinarySubtype;
use bson::{Binary, Bson, DateTime, Document, Regex, Timestamp, doc};
use serde_json::json;

/// The same things are in both. The first has been through a checkpoint, and the second is only in the log.
pub const DATABASES: [&str; 2] = ["flushed", "logged"];
pub const PASSWORD: &str = "correct-horse";
/// Over 50 years, for whatever would expire.
pub const LONG_SECONDS: i32 = 1_600_000_000;
pub const SHOPS: &str = "zip,latitude,longitude\n00501,40.5,-72.5\n90210,34.25,-118.5\n";

#[derive(Default)]
pub struct Sample {
    pub name: &'static str,
    /// Those of `create`.
    pub options: Document,
    pub shard_key: Option<Document>,
    pub indexes: Vec<Document>,
    pub documents: Vec<Document>,
}

impl Sample {
    /// Too few for a merge to clear them away.
    pub fn deleted(&self) -> impl Iterator<Item = &Document> {
        self.documents.iter().skip(49).step_by(50)
    }

    pub fn live(&self) -> impl Iterator<Item = &Document> {
        self.documents.iter().enumerate().filter(|(place, _)| place % 50 != 49).map(|(_, document)| document)
    }
}

pub fn samples() -> [Sample; 7] {
    [lanes(), oddities(), tracks(), readings(), blobs(), scattered(), archived()]
}

pub fn date(minutes: i64) -> DateTime {
    DateTime::from_millis(1_700_000_000_000 + minutes * 60_000)
}

/// Two blocks, with a field for each model and form of a lane.
pub fn lanes() -> Sample {
    let point = |number: i64| {
        let (x, y, noise) = (number, number * 37 % 3, number.wrapping_mul(0x5851_F42D_4C95_7F2D));
        let mixed = (noise ^ noise >> 29).wrapping_mul(0x2545_F491_4F6C_DD1D);
        let level = mixed >> 40 & 255;
        doc! {
            "_id": number * 611 % 1100,
            "loc": [x as f64 / 100.0, y as f64 / 100.0],
            "plane": (1000 * y + 7 * x) as f64 / 10.0,
            "trend": date(number),
            "divided": (number % 7 * 257) as i32,
            "wide": noise,
            "bits": if number % 100 == 0 { f64::NAN } else { number as f64 / 3.0 },
            "name": format!("name {}", number % 5),
            "runs": number / 32 % 3 * 5 + (mixed >> 20 & if number / 32 == 2 { 0xF_FFFF } else { 1 }),
            "table": (mixed >> 62).pow(3) * 1_000_003 + (mixed >> 62),
            "codes in runs": (number / 64 + (mixed >> 30 & 1)).pow(7),
            "level": level,
            "echo": level * 3 + (mixed >> 50 & 1),
            "sweeps": (mixed >> 61).pow(3) * 1_000_003 + level * 5,
        }
    };
    let indexes = vec![
        doc! {"name": "flat", "key": {"loc": "2d"}, "min": -20.0, "max": 20.0},
        doc! {"name": "compound", "key": {"name": 1, "level": -1}},
        doc! {"name": "unique", "key": {"wide": 1}, "unique": true},
        doc! {"name": "hashed", "key": {"divided": "hashed"}},
        doc! {"name": "expiring", "key": {"trend": 1}, "expireAfterSeconds": LONG_SECONDS},
    ];
    Sample { name: "lanes", indexes, documents: (0..1100).map(point).collect(), ..Sample::default() }
}

/// Every other type, nesting, several shapes and raw rows.
fn oddities() -> Sample {
    let extended = |value| Bson::try_from(value).unwrap();
    let typed = |id: u8| {
        doc! {
            "_id": ObjectId::from_bytes([id; 12]),
            "bool": id == 1,
            "timestamp": Timestamp { time: id.into(), increment: 7 },
            "decimal": bson::Decimal128::from_bytes([id; 16]),
            "binary": Binary { subtype: BinarySubtype::UserDefined(0x80), bytes: vec![id] },
            "regex": Regex { pattern: "x".try_into().unwrap(), options: "i".try_into().unwrap() },
            "code": Bson::JavaScriptCode("x".into()),
            "symbol": Bson::Symbol("x".into()),
            "pointer": extended(json!({"$dbPointer": {"$ref": "x", "$id": {"$oid": "ab".repeat(12)}}})),
            "scope": extended(json!({"$code": "x", "$scope": {"x": id}})),
            "none": [Bson::Null, Bson::Undefined, Bson::MinKey, Bson::MaxKey],
            "zero": -0.0,
        }
    };
    let deep = (0..10).fold(doc! {}, |inner, _| doc! {"in": inner});
    let others = [
        doc! {"_id": "nested", "loc": {"x": 1, "y": 2}, "inner": {"list": [1, "two"], "deep": deep}},
        doc! {"_id": "arrays", "loc": [[1, 2], [3, 4]], "name": ["a", "b"], "long": Vec::from_iter(0..9)},
        doc! {"_id": "raw", "dotted.name": 1},
    ];
    let indexes = vec![
        doc! {"name": "flat", "key": {"loc": "2d"}},
        doc! {"name": "sparse", "key": {"name": 1}, "sparse": true, "hidden": true},
        doc! {"name": "partial", "key": {"timestamp": 1}, "partialFilterExpression": {"bool": true}},
    ];
    Sample { name: "oddities", indexes, documents: (1..4).map(typed).chain(others).collect(), ..Sample::default() }
}

/// Short lines in two distant rows, with dates and arrays. Line `n` starts `n` thousandths of a degree along its row.
pub fn tracks() -> Sample {
    let track = |number: i32| {
        let (x, y) = (f64::from(number % 2 * 100_000 + number) / 1000.0, f64::from(number % 2 * 40));
        doc! {
            "_id": number,
            "path": {"type": "LineString", "coordinates": [[x, y], [x + 0.0004, y + 0.0004]]},
            "start": date((number * 7 % 300).into()),
            "kind": number % 4,
            "tags": [number % 5, 10 + number % 3],
        }
    };
    let indexes = vec![
        doc! {"name": "sphere", "key": {"path": "2dsphere", "start": 1}},
        doc! {"name": "elements", "key": {"tags": 1}},
        doc! {"name": "later elements", "key": {"kind": 1, "tags": 1}},
    ];
    Sample { name: "tracks", indexes, documents: (0..300).map(track).collect(), ..Sample::default() }
}

pub fn readings() -> Sample {
    let reading = |number: u16| {
        let mut id = [0x65; 12];
        id[10..].copy_from_slice(&number.to_be_bytes());
        let (time, tilt) = (date((number / 3).into()), f64::from(number % 17) / 10.0);
        doc! {"_id": ObjectId::from_bytes(id), "time": time, "sensor": {"probe": i32::from(number % 3)}, "tilt": tilt}
    };
    let series = doc! {"timeField": "time", "metaField": "sensor", "granularity": "minutes"};
    let options = doc! {"timeseries": series, "expireAfterSeconds": LONG_SECONDS};
    Sample { name: "readings", options, documents: (0..1100).map(reading).collect(), ..Sample::default() }
}

/// Two that share a blob file, and one that fills its own. They change slowly, so that the fixture packs small.
fn blobs() -> Sample {
    let blob = |bytes: i32| {
        let contents = (0..bytes >> 10).flat_map(|place| [(place >> 5) as u8; 1 << 10]).collect();
        doc! {"_id": bytes, "contents": Binary { subtype: BinarySubtype::Generic, bytes: contents }}
    };
    Sample { name: "blobs", documents: [70 << 10, 80 << 10, 8 << 20].map(blob).into(), ..Sample::default() }
}

/// A search by `_id` finds one of these only while its hash stays the same.
pub fn scattered() -> Sample {
    let ids = |n: i32| -> [Bson; 5] {
        [n.into(), (f64::from(n) + 0.5).into(), format!("{n}").into(), date(n.into()).into(), doc! {"n": [n]}.into()]
    };
    let documents = (0..6).flat_map(ids).map(|id| doc! {"_id": id}).collect();
    Sample { name: "scattered", shard_key: Some(doc! {"_id": "hashed"}), documents, ..Sample::default() }
}

/// It goes to the shard with the best compression.
fn archived() -> Sample {
    let documents = (0..1100).map(|id| doc! {"_id": id, "square": id * id % 97}).collect();
    Sample { name: "archived", shard_key: Some(doc! {"_id": 1}), documents, ..Sample::default() }
}

/// As it is before [`changes`].
pub fn parcels() -> Sample {
    Sample {
        name: "parcels",
        options: doc! {"validator": {"area": {"$gt": 0}}, "validationLevel": "moderate", "historySeconds": LONG_SECONDS},
        shard_key: Some(doc! {"district": 1}),
        documents: (0..4).map(|id| parcel(id, 10)).collect(),
        ..Sample::default()
    }
}

pub fn changed_parcels() -> Sample {
    Sample { documents: vec![parcel(0, 11), parcel(1, 20), parcel(2, 15), parcel(4, 10)], ..parcels() }
}

pub fn parcel(id: i32, area: i32) -> Document {
    doc! {"_id": id, "district": id * 100, "area": area}
}

/// Retryable writes to the parcels, each in a session of its own.
pub fn changes(database: &str) -> impl Iterator<Item = Document> {
    let key = |id: i32| doc! {"_id": id, "district": id * 100};
    let writes = [
        doc! {"insert": "parcels", "documents": [parcel(4, 10)]},
        doc! {"update": "parcels", "updates": [{"q": key(0), "u": {"$inc": {"area": 1}}}]},
        doc! {"update": "parcels", "updates": [{"q": key(1), "u": parcel(1, 20)}]},
        doc! {"findAndModify": "parcels", "query": key(2), "update": {"$inc": {"area": 5}}},
        doc! {"delete": "parcels", "deletes": [{"q": key(3), "limit": 1}]},
    ];
    writes.into_iter().zip(0..).map(move |(mut write, number)| {
        let id = Binary { subtype: BinarySubtype::Uuid, bytes: [[database.as_bytes()[0], number]; 8].concat() };
        write.extend(doc! {"lsid": {"id": id}, "txnNumber": 1i64, "$db": database});
        write
    })
}

/// A command for each kind of zone rule, with the collection that it is for.
pub fn zone_rules() -> [(&'static str, &'static str, Document); 3] {
    [
        ("updateZoneKeyRange", "parcels", doc! {"min": {"district": 200}, "max": {"district": 900}}),
        ("updateZoneRegion", "cloud", doc! {"region": {"$box": [[20.0, 20.0], [21.0, 21.0]]}}),
        ("updateZoneAge", "archived", doc! {"olderThanSeconds": 86_400, "keyType": "date"}),
    ]
}

pub fn privileges(database: &str) -> Bson {
    bson::bson!([{"resource": {"db": database, "collection": "parcels"}, "actions": ["find"]}])
}
