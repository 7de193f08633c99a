//! Making a collection ready for points. Its `2d` index records its coordinate system, and an index is created
//! atomically, so two loaders cannot give it two systems.

use anyhow::{Context, Result, anyhow, ensure};
use bson::Document;
use stipple_client::{Collection, Coordinates, Index2d};
use stipple_formats::{Crs, Frame, LOCATION_FIELD};

use super::{Key, Report};

const COORDINATE_FIELDS: [&str; 2] = ["X", "Y"];

pub struct Prepared {
    pub frame: Frame,
    pub is_spatial: bool,
    index: Index2d,
    was_created: bool,
}

/// Indexes and shards the collection as far as it is not yet. `first` is the frame of the first file.
pub async fn prepare(collection: &Collection, first: Frame, key: Option<Key>, report: &Report) -> Result<Prepared> {
    let namespace = collection.namespace();
    collection.sources().clear_if_orphaned().await?;
    let was_created = !collection.exists().await?;
    let index = match collection.index_2d().await? {
        Some(index) => index,
        None => {
            let creation = collection.create_2d(&index_for(&first)).await;
            // If another loader came first, its index stands.
            let index = collection.index_2d().await?;
            if index.is_none() {
                creation.with_context(|| format!("cannot give {namespace} its 2d index"))?;
            }
            index.with_context(|| format!("{namespace} was dropped during the load"))?
        }
    };
    ensure!(index.field == LOCATION_FIELD, "{namespace} has its 2d index on {}, not {LOCATION_FIELD}", index.field);
    if let Some(Coordinates { fields: [x, y], .. }) = &index.coordinates {
        ensure!([x, y] == COORDINATE_FIELDS, "{namespace} has its coordinates in {x} and {y}, not X and Y");
    }
    let frame = frame_of(collection, Some(&index)).await?.unwrap_or(first);
    let ([min, max], [wanted_min, wanted_max]) = (index.bounds, frame.bounds());
    ensure!(
        index.bounds == frame.bounds(),
        "the 2d index of {namespace} runs from {min} to {max}, but {frame} needs {wanted_min} to {wanted_max}"
    );
    if was_created && frame.crs().is_none() {
        report.say(&format!("the coordinate system of {namespace} is unknown, so {LOCATION_FIELD} is [X, Y]"));
    }

    let mut shard_key = collection.stats().await?.shard_key;
    if key.is_some() || shard_key.is_none() {
        let key = key.unwrap_or(Key::Spatial);
        let context = || format!("cannot give {namespace} a {} key", key.name());
        collection.shard(shard_key.insert(key.shard_key())).await.with_context(context)?;
    }
    Ok(Prepared { frame, is_spatial: shard_key == Some(Key::Spatial.shard_key()), index, was_created })
}

impl Prepared {
    /// Drops a collection that was made only for files that failed, as it would bind the next load to their system.
    pub async fn finish(self, collection: &Collection) -> Result<()> {
        let is_intact = collection.index_2d().await? == Some(self.index);
        ensure!(is_intact, "{} was dropped during the load, or its 2d index was", collection.namespace());
        let is_unused = self.was_created && collection.sources().systems().await?.is_empty();
        if is_unused && collection.count(&Document::new()).await? == 0 {
            collection.driver().drop().await?;
        }
        Ok(())
    }
}

fn index_for(frame: &Frame) -> Index2d {
    let coordinates = Coordinates {
        fields: COORDINATE_FIELDS.map(str::to_owned),
        projection: frame.projection().map(|projection| projection.definition().to_owned()),
        system: frame.crs().map(Crs::to_document),
    };
    Index2d { field: LOCATION_FIELD.to_owned(), bounds: frame.bounds(), coordinates: Some(coordinates) }
}

/// The coordinate system of a collection's points, if it is known.
pub async fn collection_crs(collection: &Collection) -> Result<Option<Crs>> {
    Ok(recorded_frame(collection).await?.and_then(|frame| frame.crs().cloned()))
}

/// `None` for a collection that has no record of its coordinates.
pub async fn recorded_frame(collection: &Collection) -> Result<Option<Frame>> {
    frame_of(collection, collection.index_2d().await?.as_ref()).await
}

/// The sources can add a vertical system to that of the index, and stand in for an index that names none.
async fn frame_of(collection: &Collection, index: Option<&Index2d>) -> Result<Option<Frame>> {
    let unreadable = |reason| anyhow!("the coordinate system of {} cannot be read: {reason}", collection.namespace());
    let parse = |system: Option<&Document>| system.map(Crs::from_document).transpose().map_err(unreadable);
    let systems = collection.sources().systems().await?;
    let systems: Vec<Option<Crs>> = systems.iter().map(|system| parse(system.as_ref())).collect::<Result<_>>()?;
    let mut frame = match (index.and_then(|index| index.coordinates.as_ref()), systems.first()) {
        (Some(Coordinates { system: None, projection: Some(projection), .. }), _) => {
            Frame::recorded(Some(Crs::parse(projection).map_err(unreadable)?), Some(projection)).map_err(unreadable)?
        }
        (Some(Coordinates { system, projection, .. }), _) => {
            Frame::recorded(parse(system.as_ref())?, projection.as_deref()).map_err(unreadable)?
        }
        (None, Some(crs)) => Frame::of(crs.as_ref()),
        (None, None) => return Ok(None),
    };
    systems.iter().flatten().for_each(|crs| frame.include(crs));
    Ok(Some(frame))
}
