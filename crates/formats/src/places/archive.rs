//! One file of places out of a zip archive, with the files that go with it.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use zip::ZipArchive;

use super::Format;
use crate::Problem;

const COMPANIONS: [&str; 5] = ["shp", "shx", "dbf", "prj", "cpg"];
/// A shapefile's own offsets end here.
const MEMBER_BYTES_MAX: u64 = 4 << 30;

/// Writes the files into `folder`, under names of its own, and gives the path of the main one.
pub(super) fn unpack(path: &Path, layer: Option<&str>, folder: &Path) -> Result<PathBuf, Problem> {
    let mut archive = ZipArchive::new(BufReader::new(File::open(path)?)).map_err(Problem::damaged)?;
    let names = archive.file_names().map(|name| name.map(|name| PathBuf::from(name.replace('\\', "/"))));
    let names: Vec<PathBuf> = names.collect::<Result<_, _>>().map_err(Problem::damaged)?;
    let main = choose(&names, layer)?;
    let stem = |name: &Path| name.with_extension("").to_string_lossy().to_lowercase();
    let unpacked = |name: &Path| folder.join("layer").with_extension(ending(name));
    for (position, name) in names.iter().enumerate() {
        if name == main || COMPANIONS.contains(&&ending(name)[..]) && stem(name) == stem(main) {
            let member = archive.by_index(position).map_err(Problem::damaged)?;
            let bytes = member.size();
            if bytes > MEMBER_BYTES_MAX {
                return Err(Problem::Unsupported(format!("{} is over 4 GiB; unpack it first", name.display())));
            }
            if io::copy(&mut member.take(bytes + 1), &mut File::create(unpacked(name))?)? != bytes {
                return Err(Problem::damaged(format_args!("{} has the wrong size", name.display())));
            }
        }
    }
    Ok(unpacked(main))
}

fn ending(name: &Path) -> String {
    name.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// Shapefiles outrank other files, and those outrank `.txt`. What is outranked tends to be notes on the rest.
fn choose<'a>(names: &'a [PathBuf], layer: Option<&str>) -> Result<&'a Path, Problem> {
    let is_hidden = |name: &Path| name.file_name().is_none_or(|name| name.as_encoded_bytes().starts_with(b"."));
    let is_wanted = |name: &Path, layer: &str| name.ends_with(layer) || name.with_extension("").ends_with(layer);
    let mut layers: Vec<&Path> = names.iter().map(PathBuf::as_path).collect();
    layers.retain(|name| Format::of(name).is_some_and(|format| format != Format::Zip) && !is_hidden(name));
    layers.retain(|name| layer.is_none_or(|layer| is_wanted(name, layer)));
    let rank = |name: &Path| (ending(name) == "shp", ending(name) != "txt");
    let best = layers.iter().map(|name| rank(name)).max();
    layers.retain(|name| Some(rank(name)) == best);
    Err(Problem::Unsupported(match (&layers[..], layer) {
        ([only], _) => return Ok(only),
        ([], Some(layer)) => format!("it holds no layer named {layer:?}"),
        ([], None) => "it holds no shapefile, GeoJSON, JSON lines or CSV".to_owned(),
        _ => {
            let listed: Vec<_> = layers.iter().take(20).map(|name| name.display().to_string()).collect();
            format!("it holds {} layers ({}); choose one with --layer", layers.len(), listed.join(", "))
        }
    }))
}
