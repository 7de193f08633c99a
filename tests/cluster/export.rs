//! `stipple export` of what `stipple load` and a driver put in.

use std::fs;
use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;

use bson::doc;
use stipple_bench_data::Specimen;
use tempfile::TempDir;

use crate::harness::*;

/// A collection, and a folder in which commands run.
struct Survey {
    cluster: Arc<Cluster>,
    folder: TempDir,
    name: String,
}

impl Survey {
    fn new(name: &str) -> Self {
        Self { cluster: Cluster::shared(), folder: TempDir::new().unwrap(), name: name.to_owned() }
    }

    fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    fn command(&self, words: &[&str]) -> Command {
        let mut command = stipple();
        command.current_dir(&self.folder).args(words).args(["--uri", &self.cluster.uri()]);
        command
    }

    fn load(&self, file: &str, bytes: impl AsRef<[u8]>, options: &[&str]) {
        fs::write(self.path(file), bytes).unwrap();
        succeeds(self.command(&["load", file, "--into", &format!("export.{}", self.name)]).args(options));
        fs::remove_file(self.path(file)).unwrap();
    }

    fn export(&self, words: &[&str]) -> Command {
        let mut command = self.command(&["export", &format!("export.{}", self.name)]);
        command.args(words);
        command
    }

    /// The file that the first word names, and the notes.
    fn exported(&self, words: &[&str]) -> (Vec<u8>, String) {
        let output = self.export(words).output().unwrap();
        let notes = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{notes}");
        (fs::read(self.path(words[0])).unwrap(), notes)
    }

    fn specimen(&self, words: &[&str]) -> Specimen {
        Specimen::from_bytes(&self.exported(words).0)
    }

    fn files(&self) -> usize {
        fs::read_dir(&self.folder).unwrap().count()
    }

    async fn points(&self) -> stipple_client::Collection {
        self.cluster.client().await.collection("export", &self.name)
    }
}

#[test]
fn every_format_and_extra_dimension_comes_back_bit_for_bit() {
    let survey = Survey::new("formats");
    let source = |format: u8| Specimen::random(format.into(), format, 400);
    let sources: Vec<_> = (0..=10).map(source).chain([3, 10].map(|format| source(format).with_every_extra())).collect();
    for (number, source) in sources.iter().enumerate() {
        survey.load(&format!("{number}.las"), source.to_bytes(), &[]);
    }
    for (number, source) in sources.iter().enumerate() {
        let file = format!("out{number}.{}", ["LAS", "Laz"][number % 2]);
        survey.specimen(&[&file, "--source", &format!("{number}.las")]).assert_restores(source);
    }
    let whole = survey.specimen(&["whole.copc.laz"]);
    assert_eq!((whole.header.point_data_record_format, whole.points.len()), (8, 400 * sources.len()));
}

#[tokio::test]
async fn a_query_gives_its_points_with_their_edits() {
    let (survey, source) = (Survey::new("query"), Specimen::random(1, 3, 3000));
    survey.load("scan.las", source.to_bytes(), &[]);
    let mut west = source.clone();
    west.points.retain(|point| i32::from_le_bytes(*point.first_chunk().unwrap()) <= 30_000);
    survey.specimen(&["west.laz", "--rectangle", "0,0,512300,9e6"]).assert_restores(&west);
    assert!((1..=100).contains(&survey.specimen(&["thin.las", "--thin", "100"]).points.len()));
    let nothing = Specimen { points: Vec::new(), ..source };
    survey.specimen(&["none.las", "--filter", r#"{"Z": -1}"#]).assert_restores(&nothing);

    let edit = doc! {"$set": {"Classification": 65, "Label": "west"}};
    survey.points().await.driver().update_many(doc! {"X": {"$lte": 512_300}}, edit).await.unwrap();
    let before = (survey.files(), fs::read(survey.path("west.laz")).unwrap());
    assert!(fails(&mut survey.export(&["west.laz", "--overwrite"])).contains("its Classification is 65"));
    assert!(fails(&mut survey.export(&["west.laz", "--point-format", "7"])).contains("--overwrite"));
    assert!(fails(&mut survey.export(&["west.ply"])).contains(".parquet"));
    assert!(fails(&mut survey.export(&["west.csv", "--scale", "1"])).contains("--scale"));
    assert!(fails(&mut survey.export(&["absent/west.csv"])).contains("cannot make a file in absent"));
    assert!(before == (survey.files(), fs::read(survey.path("west.laz")).unwrap()));

    let (bytes, notes) = survey.exported(&["west.laz", "--overwrite", "--point-format", "7"]);
    assert_eq!(Specimen::from_bytes(&bytes).points.iter().filter(|point| point[16] == 65).count(), west.points.len());
    assert!(notes.contains("would keep: Label"), "{notes}");
    let table = String::from_utf8(survey.exported(&["all.csv"]).0).unwrap();
    assert!(table.starts_with("X,Y,Z,") && table.lines().count() == 3001, "{:?}", table.lines().next());
    assert_eq!(table.matches("west").count(), west.points.len());
    assert!(survey.exported(&["all.parquet"]).0.ends_with(b"PAR1"));

    let records = survey.cluster.client().await.collection("export", "query.sources");
    records.driver().update_many(doc! {}, doc! {"$set": {"state": "loading"}}).await.unwrap();
    assert!(survey.exported(&["early.csv"]).1.contains("scan.las is still loading"));
}

#[test]
fn external_waveforms_go_to_a_file_beside_the_points() {
    let (survey, mut source) = (Survey::new("waveforms"), Specimen::random(1, 9, 100));
    let samples = std::mem::take(&mut source.waveforms);
    source.header.global_encoding = 4;
    fs::write(survey.path("scan.wdp"), &samples).unwrap();
    survey.load("scan.las", source.to_bytes(), &[]);
    assert!(fails(&mut survey.export(&["scan.laz"])).contains("scan.wdp exists"));
    assert_eq!(survey.files(), 1);
    survey.specimen(&["out.laz"]).assert_restores(&source);
    assert!(fs::read(survey.path("out.wdp")).unwrap() == samples);
}

#[tokio::test]
async fn text_clouds_and_inserted_documents_export_too() {
    let text = Survey::new("text");
    text.load("cloud.xyz", "512000.125 5290000.5 400.25\n", &["--crs", "EPSG:32632"]);
    let file = text.specimen(&["cloud.laz"]);
    assert_eq!(file.positions(), [[512_000.125, 5_290_000.5, 400.25]]);
    assert!(file.records.iter().any(|record| String::from_utf8_lossy(&record.data).contains("UTM zone 32N")));

    let places = Survey::new("places");
    let points = places.points().await;
    let documents = [doc! {"_id": 1, "at": [9.5, 47.25]}, doc! {"_id": 2, "at": [-3.5, 40.5], "name": "Madrid"}];
    points.driver().insert_many(documents).await.unwrap();
    assert!(fails(&mut places.export(&["places.las"])).contains("it has no X"));
    points.create_2d_index("at", [-180.0, 180.0]).await.unwrap();
    assert_eq!(places.specimen(&["places.las"]).bounds(), [[-3.5, 40.5, 0.0], [9.5, 47.25, 0.0]]);
    let table = String::from_utf8(places.exported(&["places.csv"]).0).unwrap();
    assert!(table.starts_with("_id,at_0,at_1,name") && table.lines().count() == 3, "{table}");
}

#[tokio::test]
async fn an_interrupted_export_leaves_nothing() {
    let (folder, ports) = (TempDir::new().unwrap(), Ports::claim());
    // No server listens, so the export waits with its file open.
    let uri = format!("mongodb://127.0.0.1:{}/?serverSelectionTimeoutMS=180000", ports.first);
    let mut command = stipple();
    command.current_dir(&folder).args(["export", "a.b", "out.laz", "--uri", &uri]).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let files = || fs::read_dir(&folder).unwrap().count();
    eventually("the file is begun", async || files() == 1).await;
    rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::TERM).unwrap();
    let mut errors = String::new();
    child.stderr.take().unwrap().read_to_string(&mut errors).unwrap();
    assert_eq!((child.wait().unwrap().code(), files()), (Some(1), 0));
    assert_eq!(errors, "error: interrupted\n");
}
