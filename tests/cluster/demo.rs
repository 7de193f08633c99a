//! `stipple demo` on a small generated file. However it ends, it leaves no process and no folder.

use std::net::TcpStream;
use std::process::{Command, Stdio};

use bson::doc;
use rustix::process::{Pid, Signal, kill_process};
use stipple_client::Client;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::harness::*;

struct Demo {
    ports: Ports,
    input: TempDir,
    scratch: TempDir,
}

impl Demo {
    fn new(points: usize) -> Self {
        let input = TempDir::new().unwrap();
        stipple_bench_data::write_scan(&input.path().join("scan.laz"), 1, points).unwrap();
        Self { ports: Ports::claim(), input, scratch: TempDir::new().unwrap() }
    }

    fn command(&self) -> Command {
        let mut command = stipple();
        command.arg("demo").arg(self.input.path()).args(["--port", &self.ports.first.to_string()]);
        command.env("TMPDIR", self.scratch.path());
        command
    }

    fn assert_nothing_is_left(&self) {
        assert_eq!(std::fs::read_dir(self.scratch.path()).unwrap().count(), 0);
        assert!((0..3).all(|node| TcpStream::connect(("127.0.0.1", self.ports.first + node)).is_err()));
    }
}

#[test]
fn the_experiments_run_at_each_size_that_the_input_allows() {
    let demo = Demo::new(60_000);
    let report = succeeds(&mut demo.command());
    for (size, lines) in [("10,000", 4), ("50,000", 4), ("60,000", 4), ("100,000", 0)] {
        // A line per key for the placement, and one for each table of times.
        assert_eq!(report.lines().filter(|line| line.trim_start().starts_with(size)).count(), lines, "{report}");
    }
    assert!(report.ends_with("Every answer agrees with brute force.\n"), "{report}");
    demo.assert_nothing_is_left();
}

#[test]
fn an_input_with_no_points_is_an_error() {
    let demo = Demo::new(0);
    assert!(fails(&mut demo.command()).contains("no points"));
    demo.assert_nothing_is_left();
}

#[tokio::test]
async fn keep_serves_until_it_is_interrupted() {
    let demo = Demo::new(5);
    let mut command = tokio::process::Command::from(demo.command());
    let mut child = command.arg("--keep").stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let uri = loop {
        let line = lines.next_line().await.unwrap().expect("the demo says how to connect");
        if let Some(uri) = line.trim().strip_prefix("mongosh ") {
            break uri.to_owned();
        }
    };
    let console = format!("The console is at http://127.0.0.1:{}/", demo.ports.first);
    assert_eq!(lines.next_line().await.unwrap(), Some(console));
    let points = find(&Client::connect(&uri).await.unwrap().collection("demo", "hashed_5"), doc! {}).await;
    assert_eq!(points.len(), 5);
    assert!(points[0].keys().eq(["_id", "X", "Y", "Z", "R", "G", "B", "Loc"]));
    assert_eq!(points[0].get_i32("R").unwrap(), i32::from(stipple_bench_data::scan(1, 5).next().unwrap().colour[0]));

    kill_process(Pid::from_raw(child.id().unwrap() as i32).unwrap(), Signal::INT).unwrap();
    assert!(child.wait().await.unwrap().success());
    demo.assert_nothing_is_left();
}
