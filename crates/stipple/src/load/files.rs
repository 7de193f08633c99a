//! From the paths on the command line to files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use stipple_formats::Scan;
use stipple_formats::places::{Options, is_places};
use walkdir::WalkDir;

use super::Report;

/// What is taken from a folder. Other text, such as `.txt`, is too often prose, and is loaded only when it is named.
const EXTENSIONS: [&str; 11] = ["las", "laz", "ply", "xyz", "pts", "csv", "tsv", "geojson", "jsonl", "ndjson", "shp"];
/// What goes with another file, and is passed over without a word.
const COMPANION_EXTENSIONS: [&str; 9] = ["prj", "wdp", "lax", "shx", "dbf", "cpg", "sbn", "sbx", "qix"];

pub struct Found {
    /// Each file once, in the order given, and within a folder by name.
    pub paths: Vec<PathBuf>,
    pub are_places: bool,
}

/// Places that were only found beside clouds, such as an index of their tiles, are passed over.
pub fn find(paths: &[PathBuf], options: &Options, report: &Report) -> Result<Found> {
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() { search(path, &mut files, report) } else { files.push(path.clone()) }
    }
    let mut seen = HashSet::new();
    files.retain(|path| seen.insert(recorded_path(path)));
    let (places, clouds): (Vec<_>, Vec<_>) = files.iter().cloned().partition(|path| is_places(path, options));
    // A table that is neither is named by whichever load it joins.
    let is_cloud =
        |path: &&PathBuf| !has_extension(path, &["csv", "tsv", "txt"]) || Scan::open(path, &Default::default()).is_ok();
    let (Some(place), Some(cloud)) = (places.first(), clouds.iter().find(is_cloud)) else {
        return Ok(Found { paths: files, are_places: !places.is_empty() });
    };
    if let Some(named) = places.iter().find(|place| paths.contains(place)) {
        bail!("{} holds places and {} a point cloud; load them into two collections", named.display(), cloud.display());
    }
    report.say(&format!("files of places are passed over ({}, such as {})", places.len(), place.display()));
    Ok(Found { paths: clouds, are_places: false })
}

/// The clouds that files and folders stand for.
pub fn find_clouds(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let report = Report::new();
    let found = find(paths, &Options::default(), &report)?;
    ensure!(report.failures() == 0, "not every folder could be used");
    ensure!(!found.are_places, "{} holds places, not a point cloud", found.paths[0].display());
    Ok(found.paths)
}

/// How a source's record names its file, by whichever way its folder was reached.
pub fn recorded_path(path: &Path) -> String {
    let whole = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolved = || Some(whole.parent()?.canonicalize().ok()?.join(whole.file_name()?));
    resolved().as_ref().unwrap_or(&whole).to_string_lossy().into_owned()
}

fn search(folder: &Path, files: &mut Vec<PathBuf>, report: &Report) {
    let (earlier, mut passed_over) = (files.len(), Vec::new());
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() || has_extension(entry.path(), &COMPANION_EXTENSIONS) => {}
            Ok(entry) if has_extension(entry.path(), &EXTENSIONS) => files.push(entry.into_path()),
            Ok(entry) => passed_over.push(entry.into_path()),
            // What a link back to a parent leads to is being searched already.
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => report.fail(&error),
        }
    }
    if let Some(example) = passed_over.first() {
        let (count, example) = (passed_over.len(), example.display());
        report.note(folder, &format!("files of other kinds are passed over ({count}, such as {example})"));
    }
    if files.len() == earlier {
        report.fail(&format_args!("{}: it holds no .{} file", folder.display(), EXTENSIONS.join(", .")));
    }
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|extension| found.eq_ignore_ascii_case(extension)))
}
