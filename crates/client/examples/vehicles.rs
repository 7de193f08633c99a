//! A service that tracks vehicles and finds the ten nearest to a place. It answers each line with one line:
//!
//! ```text
//! $ cargo run -p stipple-client --example vehicles -- mongodb://127.0.0.1:27017 7000
//! $ nc 127.0.0.1 7000
//! move bus-12 2.3522 48.8566
//! ok
//! nearest 2.35 48.85
//! bus-12 751 m
//! ```

use std::net::Ipv4Addr;

use anyhow::{Result, bail, ensure};
use stipple_client::bson::doc;
use stipple_client::{Client, Collection, GeoNear, ShardKey};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

const NEAREST_COUNT: u32 = 10;
const EARTH_RADIUS_METRES: f64 = 6_371_008.8;
const LINE_BYTES_MAX: u64 = 256;

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [uri, port] = &arguments[..] else { bail!("usage: vehicles URI PORT") };
    // Whoever connects can move a vehicle, so only this machine may.
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port.parse()?)).await?;
    println!("Listening on {}", listener.local_addr()?);
    serve(Client::connect(uri).await?.collection("fleet", "vehicles"), listener).await
}

pub async fn serve(vehicles: Collection, listener: TcpListener) -> Result<()> {
    // A document's shard key cannot change, so things that move are sharded by their name and not by their place.
    vehicles.shard(&ShardKey::hashed("_id")).await?;
    vehicles.create_2d_index("Loc", [-180.0, 180.0]).await?;
    loop {
        let (connection, _) = listener.accept().await?;
        // Clones share one pool of connections to the database.
        tokio::spawn(converse(vehicles.clone(), connection));
    }
}

/// Ends at the first error, after which the lines that follow cannot be trusted to be requests.
async fn converse(vehicles: Collection, connection: TcpStream) -> std::io::Result<()> {
    let mut connection = BufReader::new(connection);
    loop {
        let mut line = String::new();
        if (&mut connection).take(LINE_BYTES_MAX).read_line(&mut line).await? == 0 {
            return Ok(());
        }
        match answer(&vehicles, &line).await {
            Ok(answer) => connection.write_all(format!("{answer}\n").as_bytes()).await?,
            Err(error) => return connection.write_all(format!("error: {error}\n").as_bytes()).await,
        }
    }
}

async fn answer(vehicles: &Collection, line: &str) -> Result<String> {
    ensure!(line.ends_with('\n'), "a request is a line of at most {LINE_BYTES_MAX} bytes");
    match line.split_whitespace().collect::<Vec<_>>()[..] {
        ["move", name, longitude, latitude] => {
            let update = doc! {"$set": {"Loc": place(longitude, latitude)?.to_vec()}};
            vehicles.driver().update_one(doc! {"_id": name}, update).upsert(true).await?;
            Ok("ok".to_owned())
        }
        ["nearest", longitude, latitude] => {
            let search = GeoNear::new(place(longitude, latitude)?, NEAREST_COUNT).spherical();
            let mut found = Vec::new();
            for neighbour in vehicles.geo_near(&search).await? {
                let metres = neighbour.distance * EARTH_RADIUS_METRES;
                found.push(format!("{} {metres:.0} m", neighbour.document.get_str("_id")?));
            }
            Ok(found.join(", "))
        }
        _ => bail!("expected `move NAME LONGITUDE LATITUDE` or `nearest LONGITUDE LATITUDE`"),
    }
}

fn place(longitude: &str, latitude: &str) -> Result<[f64; 2]> {
    let place: [f64; 2] = [longitude.parse()?, latitude.parse()?];
    ensure!(place[0].abs() <= 180.0 && place[1].abs() <= 90.0, "{longitude} {latitude} is not on the Earth");
    Ok(place)
}
