//! The race, at a size that only shows that every line runs and that its checks bite.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use bson::doc;
use clap::Parser;
use stipple_benches::Options;
use tempfile::TempDir;

use crate::harness::*;

pub fn race(arguments: &[&str]) -> anyhow::Result<()> {
    let tiny = ["race", "--points", "3000", "--collections", "3", "--seconds", "0.01", "--settle", "0"];
    stipple_benches::run(&Options::parse_from(tiny.iter().chain(arguments)))
}

#[tokio::test]
async fn every_line_is_answered_rightly_and_nothing_is_left() {
    let (ports, directory, output) = (Ports::claim(), TempDir::new().unwrap(), TempDir::new().unwrap());
    let (_server, client) = serve(directory.path(), ports.first, &[]).await;
    let address = format!("127.0.0.1:{}", ports.first);
    let [json, chart] = ["race.json", "race.svg"].map(|name| output.path().join(name).display().to_string());
    race(&[&address, &address, "--json", &json, "--chart", &chart]).unwrap();
    for file in [json, chart] {
        assert!(std::fs::read_to_string(file).unwrap().contains("nearest 1,000"));
    }
    race(&[&address, "--suite", "general"]).unwrap();
    race(&[&address, "--suite", "moving"]).unwrap();
    race(&[&address, "--suite", "changes"]).unwrap();
    race(&[&address, "--suite", "scale", "--sizes", "500,2000", "--shuffled"]).unwrap();
    assert_eq!(client.driver().list_database_names().await.unwrap(), Vec::<String>::new());
}

#[tokio::test]
async fn a_database_of_somebody_else_is_refused_and_one_left_by_a_race_is_replaced() {
    let (ports, directory) = (Ports::claim(), TempDir::new().unwrap());
    let (_server, client) = serve(directory.path(), ports.first, &[]).await;
    let address = format!("127.0.0.1:{}", ports.first);
    let theirs = client.collection("survey", "points");
    theirs.driver().insert_one(doc! {"_id": 1}).await.unwrap();
    let refusal = race(&[&address, "--database", "survey"]).unwrap_err();
    assert!(refusal.to_string().contains("did not make"), "{refusal}");
    assert_eq!(find(&theirs, doc! {}).await, [doc! {"_id": 1}]);

    for _ in 0..2 {
        race(&[&address, "--only", "load", "--keep"]).unwrap();
        assert_eq!(count(&client.collection("stipple_race", "points"), doc! {}).await, 3000);
    }
}

#[tokio::test]
async fn a_wrong_answer_fails_the_run() {
    let (ports, directory) = (Ports::claim(), TempDir::new().unwrap());
    let (_server, _) = serve(directory.path(), ports.first, &[]).await;
    // Each pattern is the type and name of an element: a stored double, a count, and a group's count.
    for (line, element) in
        [("nearest 1,000", &b"\x01Z\0"[..]), ("count a box", b"\x10count\0"), ("group h", b"\x10value\0")]
    {
        let failure = race(&[&spoiling_proxy(ports.first, element), "--only", line]).unwrap_err();
        assert!(failure.to_string().contains("wrong answer"), "{failure:#}");
    }
}

#[test]
fn tails_are_timed_while_chunks_move() {
    let cluster = Cluster::shared();
    let address = cluster.topology().node("n1").unwrap().client_address().unwrap().to_string();
    race(&[&address, "--suite", "tails"]).unwrap();
}

/// Stands in front of a server, and flips the lowest bit of the first value in each reply that follows `element`.
fn spoiling_proxy(port: u16, element: &'static [u8]) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let read = |stream: &mut TcpStream| {
        let mut length = [0; 4];
        stream.read_exact(&mut length)?;
        let mut message = length.to_vec();
        stream.take(u64::from(u32::from_le_bytes(length)) - 4).read_to_end(&mut message).map(|_| message)
    };
    let relay = move |mut client: TcpStream| -> std::io::Result<()> {
        let mut server = TcpStream::connect(("127.0.0.1", port))?;
        loop {
            server.write_all(&read(&mut client)?)?;
            let mut reply = read(&mut server)?;
            if let Some(start) = reply.windows(element.len()).position(|bytes| bytes == element) {
                reply[start + element.len()] ^= 1;
            }
            client.write_all(&reply)?;
        }
    };
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            std::thread::spawn(move || relay(client));
        }
    });
    address
}
