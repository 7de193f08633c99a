//! `stipple files put`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anstream::println;
use anyhow::{Context, Result, bail, ensure};
use bson::Document;
use walkdir::WalkDir;

use super::{FILES_AT_ONCE, Place, each, summary};
use crate::selection::parse_object;

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    place: Place,
    /// A file is named as it is, and one in a folder by its path from that folder's parent. `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The name of the one file, or what stands for the one folder in its files' names
    #[arg(long)]
    name: Option<String>,
    /// A JSON object to keep with each file
    #[arg(long, value_name = "JSON", value_parser = parse_object)]
    metadata: Option<Document>,
}

pub async fn run(args: Args) -> Result<()> {
    let begun = Instant::now();
    ensure!(args.name.is_none() || args.paths.len() == 1, "--name is for one file or one folder");
    let mut files = Vec::new();
    args.paths.iter().try_for_each(|path| find(path, args.name.as_deref(), &mut files))?;
    let mut names = HashSet::new();
    if let Some((path, name)) = files.iter().find(|(_, name)| !names.insert(name)) {
        bail!("{} is the second file that would be named {name}", path.display());
    }
    let bucket = args.place.open().await?;
    let put = async |path: &Path, name: &str| -> Result<u64> {
        let file = match is_input(path) {
            true => bucket.put(name, args.metadata.clone(), std::io::stdin()).await?,
            false => bucket.put(name, args.metadata.clone(), std::fs::File::open(path)?).await?,
        };
        Ok(file.length())
    };
    let bytes = each(&files, FILES_AT_ONCE, async |(path, name): &(PathBuf, String)| {
        put(path, name).await.with_context(|| format!("cannot store {}", path.display()))
    });
    println!("Stored {}.", summary(files.len(), bytes.await?, begun));
    Ok(())
}

fn is_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Adds the files that a path stands for, each with its name.
fn find(path: &Path, name: Option<&str>, files: &mut Vec<(PathBuf, String)>) -> Result<()> {
    if is_input(path) {
        files.push((path.to_owned(), name.context("standard input needs --name")?.to_owned()));
        return Ok(());
    }
    let unreadable = || format!("cannot read {}", path.display());
    let is_folder = path.metadata().with_context(unreadable)?.is_dir();
    let top = match (name, path.file_name()) {
        (Some(name), _) => PathBuf::from(name),
        (None, Some(own)) => own.into(),
        (None, None) => path.canonicalize().with_context(unreadable)?.file_name().unwrap_or_default().into(),
    };
    let mut add = |path: PathBuf, name: PathBuf| {
        let name = name.to_str().with_context(|| format!("the name of {} is not UTF-8", path.display()))?;
        ensure!(!name.is_empty() && !name.ends_with('/'), "the name of a file cannot be empty or end with /");
        files.push((path, name.to_owned()));
        Ok(())
    };
    if !is_folder {
        return add(path.to_owned(), top);
    }
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
        let entry = entry?;
        if !entry.file_type().is_dir() {
            ensure!(entry.file_type().is_file(), "{} is not a regular file", entry.path().display());
            add(entry.path().to_owned(), top.join(entry.path().strip_prefix(path)?))?;
        }
    }
    Ok(())
}
