//! An even sample of a point cloud, as arrays that a graphics card takes as they are.
//!
//! ```text
//! answer = length:u32 header (x:f32 y:f32 z:f32)* intensity:f32* (red:u16 green:u16 blue:u16)* class:u8*
//! ```
//!
//! Numbers are little-endian, and a missing one is zero. The header is JSON, padded to a multiple of 4 bytes. It has
//! `count`, the `origin` from which positions are offsets, and `complete` if fewer matched than the budget. With
//! `byShard` it also has `shards: [{name, matches, count}]`, in the order of the points.

use futures_util::future::try_join_all;
use serde_json::json;
use stipple_document::{Doc, Result, Value, Writer, bail};

use super::reads::aggregation;
use crate::call::{Call, missing};
use crate::reply::{Response, whole};

/// An answer is held whole, and this many points take 6 MB.
const BUDGET_MAX: u64 = 1 << 18;
/// The difference of two such numbers fits a 32-bit float.
const MAGNITUDE_MAX: f64 = 1e38;
const FIELDS: [&str; 8] = ["X", "Y", "Z", "Intensity", "Red", "Green", "Blue", "Classification"];

/// The arrays of an answer, in little-endian bytes.
#[derive(Default)]
struct Points {
    /// The first point, which is as likely as any to lie among the others.
    origin: Option<[f64; 3]>,
    offsets: Vec<u8>,
    intensities: Vec<u8>,
    colours: Vec<u8>,
    classes: Vec<u8>,
}

pub async fn points(mut call: Call) -> Result<Response> {
    let options = call.options(&["filter", "budget", "byShard"]).await?;
    let option = |name: &str| options.as_doc().get(name);
    let given = option("budget").ok_or_else(|| missing("budget"))?;
    let Some(budget) = given.to_i64().map(i64::cast_unsigned).filter(|budget| (1..=BUDGET_MAX).contains(budget)) else {
        bail!(BadValue, "'budget' must be a whole number from 1 to {BUDGET_MAX}, not {given}")
    };
    let Some(filter) = option("filter").map_or(Some(Doc::EMPTY), Value::as_doc) else {
        bail!(TypeMismatch, "'filter' must be an object")
    };
    let Some(by_shard) = option("byShard").map_or(Some(false), Value::as_bool) else {
        bail!(TypeMismatch, "'byShard' must be true or false")
    };

    let mut points = Points::default();
    let mut header = if by_shard {
        sample_shards(&call, filter, budget, &mut points).await?
    } else {
        json!({"complete": sample(&call, None, filter, budget, &mut points).await? < budget})
    };
    header["count"] = points.count().into();
    header["origin"] = json!(points.origin.unwrap_or_default());
    Ok(whole("application/octet-stream", points.encode(&header)))
}

/// Gives each shard a part of the budget in proportion to its matches, so that the whole is as even as one sample.
async fn sample_shards(call: &Call, filter: Doc<'_>, budget: u64, points: &mut Points) -> Result<serde_json::Value> {
    let mut command = aggregation(call);
    command.open_array("pipeline").push_doc().put("$collStats", Doc::EMPTY).close().close();
    let reports = call.cursor(command).await?.collect().await?;
    let names: Vec<&str> = reports.iter().filter_map(|report| report.as_doc().get("shard")?.as_str()).collect();
    let counts: Vec<_> = names.iter().map(|name| count(call, name, filter)).collect();
    let counts = try_join_all(counts).await?;

    let total: u64 = counts.iter().sum();
    let part = |matches: u64| (u128::from(matches) * u128::from(budget) / u128::from(total.max(budget))) as u64;
    let (mut shards, mut passed) = (Vec::new(), 0);
    for (name, matches) in names.into_iter().zip(counts) {
        let (share, earlier) = (part(passed + matches) - part(passed), points.count());
        if share > 0 {
            sample(call, Some(name), filter, share, points).await?;
        }
        shards.push(json!({"name": name, "matches": matches, "count": points.count() - earlier}));
        passed += matches;
    }
    Ok(json!({"complete": total < budget, "shards": shards}))
}

/// An `aggregate` whose pipeline is left open after its `$match`.
fn matching(call: &Call, shard: Option<&str>, filter: Doc) -> Writer {
    let mut command = aggregation(call);
    if let Some(shard) = shard {
        command.put("shard", shard);
    }
    command.open_array("pipeline").push_doc().put("$match", filter).close();
    command
}

async fn count(call: &Call, shard: &str, filter: Doc<'_>) -> Result<u64> {
    let mut command = matching(call, Some(shard), filter);
    command.push_doc().put("$count", "n").close().close();
    let results = call.cursor(command).await?.collect().await?;
    Ok(results.first().and_then(|result| result.as_doc().get("n")?.to_i64()).map_or(0, i64::cast_unsigned))
}

/// Returns how many documents were taken, with or without a position.
async fn sample(call: &Call, shard: Option<&str>, filter: Doc<'_>, budget: u64, points: &mut Points) -> Result<u64> {
    let mut command = matching(call, shard, filter);
    command.push_doc().open_doc("$thin").put("budget", budget.cast_signed()).close().close();
    let projection = command.push_doc().open_doc("$project").put("_id", 0);
    FIELDS.iter().fold(projection, |projection, name| projection.put(name, 1)).close().close().close();
    let (mut cursor, mut taken) = (call.cursor(command).await?, 0);
    while let Some(batch) = cursor.next().await? {
        for document in batch.documents() {
            points.push(document);
            taken += 1;
        }
        // A shard of this process answers without a wait, so a large sample would otherwise keep the thread.
        tokio::task::yield_now().await;
    }
    Ok(taken)
}

impl Points {
    fn count(&self) -> usize {
        self.classes.len()
    }

    /// Passes over a document that has no position. Any other value that is no number counts as zero.
    fn push(&mut self, document: Doc) {
        let mut values = [f64::NAN; FIELDS.len()];
        for (name, value) in document {
            if let Some(place) = FIELDS.iter().position(|field| field.as_bytes() == name) {
                values[place] = value.to_f64().filter(|number| number.abs() <= MAGNITUDE_MAX).unwrap_or(f64::NAN);
            }
        }
        let [x, y, z, intensity, red, green, blue, class] = values;
        if (x + y + z).is_nan() {
            return;
        }
        let origin = *self.origin.get_or_insert([x, y, z]);
        for offset in [x - origin[0], y - origin[1], z - origin[2]] {
            self.offsets.extend((offset as f32).to_le_bytes());
        }
        self.intensities.extend((if intensity.is_nan() { 0.0 } else { intensity as f32 }).to_le_bytes());
        for channel in [red, green, blue] {
            self.colours.extend((channel as u16).to_le_bytes());
        }
        self.classes.push(class as u8);
    }

    /// The header is padded and the widest values come first, so every array is aligned.
    fn encode(self, header: &serde_json::Value) -> Vec<u8> {
        let mut header = header.to_string().into_bytes();
        header.resize(header.len().next_multiple_of(4), b' ');
        let length = (header.len() as u32).to_le_bytes().to_vec();
        [length, header, self.offsets, self.intensities, self.colours, self.classes].concat()
    }
}
