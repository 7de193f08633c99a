//! Loads point-cloud tiles into a collection that is sharded by location. It can be run again without doubling a point.
//!
//! ```text
//! cargo run --release -p stipple-client --example tile_loader -- mongodb://127.0.0.1:27017 survey points tiles/*.laz
//! ```
//!
//! `stipple load` does the same on all cores, and also records each file so that it can be exported or removed.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use futures_util::stream;
use stipple_client::{Client, Collection, Coordinates, Expected, Index2d, Loaded, ShardKey};
use stipple_formats::{Crs, Frame, LOCATION_FIELD, Options, Scan};

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [uri, database, name, tiles @ ..] = &arguments[..] else {
        bail!("usage: tile_loader URI DATABASE COLLECTION FILE...")
    };
    let points = Client::connect(uri).await?.collection(database, name);
    let loaded = load_tiles(&points, &Vec::from_iter(tiles.iter().map(PathBuf::from))).await?;
    println!("Loaded {} points; {} were there already.", loaded.inserted, loaded.present);
    Ok(())
}

pub async fn load_tiles(points: &Collection, tiles: &[PathBuf]) -> Result<Loaded> {
    let open = |tile: &PathBuf| Scan::open(tile, &Options::default());
    let frame = Frame::of(open(tiles.first().context("no file was given")?)?.crs());

    // A tile that cannot be opened, or is in another system than the first, is refused before anything is changed.
    let mut expected = Vec::new();
    for tile in tiles {
        let placed = open(tile)?.placed(&frame, false)?;
        let boxes = placed.rough_locations();
        let documents = placed.scan().expected_points() / boxes.len().max(1) as u64;
        expected.extend(boxes.into_iter().map(|corners| Expected { corners, documents }));
    }

    // Knowing how X and Y give the location, the router can send a query in the survey's units to the right shards.
    let coordinates = Coordinates {
        fields: ["X", "Y"].map(String::from),
        projection: frame.projection().map(|projection| projection.definition().to_owned()),
        system: frame.crs().map(Crs::to_document),
    };
    let index = Index2d { field: LOCATION_FIELD.to_owned(), bounds: frame.bounds(), coordinates: Some(coordinates) };
    points.create_2d(&index).await?;
    points.shard(&ShardKey::spatial(LOCATION_FIELD)).await?;
    points.presplit(&expected).await?;

    let mut loaded = Loaded::default();
    for tile in tiles {
        for window in open(tile)?.placed(&frame, false)?.windows()? {
            loaded += points.load(stream::iter(window?.sorted().batches()?), |_| {}).await?;
        }
    }
    Ok(loaded)
}
