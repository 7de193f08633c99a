//! A collection, from its statistics, its index and queries over its points.

use anyhow::Result;
use bson::{Document, doc};
use futures_util::TryStreamExt;
use indicatif::{HumanBytes, HumanCount};
use stipple_client::Collection;
use stipple_client::sources::State;
use stipple_formats::LOCATION_FIELD;

use super::{AXES, CHANNELS, Sheet};
use crate::load::{Key, recorded_frame};

const CLASSES_MAX: i32 = 256;

pub async fn describe(collection: &Collection) -> Result<Sheet> {
    let (mut sheet, stats) = (Sheet::default(), collection.stats().await?);
    sheet.add("Collection", collection.namespace());
    let sources = collection.sources().list().await?;
    let frame = recorded_frame(collection).await?.filter(|_| sources.iter().all(|source| source.layer.is_none()));
    if let Some(frame) = &frame {
        sheet.add_system(frame.crs());
        sheet.add(LOCATION_FIELD, frame);
    }
    for field in collection.sphere_fields().await? {
        sheet.add("Geometry", format_args!("{field}, in longitude and latitude"));
    }
    let (label, unit) = if frame.is_some() { ("Points", "point") } else { ("Documents", "document") };
    sheet.add(label, HumanCount(stats.documents));

    let statistics = collection.statistics(doc! {}, &[AXES, CHANNELS].concat()).await?;
    let found = |name: &str| statistics.fields.get(name).filter(|field| field.count > 0);
    for axis in AXES {
        found(axis).inspect(|field| sheet.add(axis, format_args!("{} to {}", field.min, field.max)));
    }
    if let Some(document) = collection.driver().find_one(doc! {}).await? {
        sheet.add("Fields", document.keys().map(String::as_str).collect::<Vec<_>>().join(", "));
    }
    let classes = collection.driver().aggregate([
        doc! {"$match": {"Classification": {"$exists": true}}},
        doc! {"$group": {"_id": "$Classification", "count": {"$sum": 1i64}}},
        doc! {"$sort": {"_id": 1}},
        doc! {"$limit": CLASSES_MAX},
    ]);
    let classes: Vec<Document> = classes.await?.try_collect().await?;
    sheet
        .add_classes(classes.iter().filter_map(|class| Some((class.get("_id")?, class.get_i64("count").ok()? as u64))));
    sheet.add_colour(CHANNELS.into_iter().filter_map(|name| Some(found(name)?.max)).reduce(f64::max));

    match sources.iter().filter(|source| source.state != State::Complete).count() {
        0 if sources.is_empty() => {}
        0 => sheet.add("Sources", HumanCount(sources.len() as u64)),
        unfinished => sheet.add("Sources", format_args!("{}, of which {unfinished} unfinished", sources.len())),
    }
    let bytes_each = stats.stored_bytes as f64 / stats.documents.max(1) as f64;
    sheet.add("Stored", format_args!("{} a replica, {bytes_each:.1} bytes a {unit}", HumanBytes(stats.stored_bytes)));
    let own = [Key::Spatial, Key::Range, Key::Hashed].into_iter().find(|key| stats.shard_key == Some(key.shard_key()));
    sheet.add("Shard key", own.map_or(if stats.sharded { "custom" } else { "none" }, Key::name));
    let shares = stats.shards.iter().map(|(name, share)| format!("{name}: {}", HumanCount(share.documents)));
    sheet.add("Shards", shares.collect::<Vec<_>>().join("; "));
    Ok(sheet)
}
