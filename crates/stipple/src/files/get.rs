//! `stipple files get`. A file takes its name only once it is whole, and a stored name never leads out of the folder.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anstream::println;
use anyhow::{Context, Result, bail, ensure};
use futures_util::future::try_join_all;
use rustix::fs::{FallocateFlags, fallocate};
use stipple_client::Error;
use stipple_client::files::{Bucket, File};

use super::{FILES_AT_ONCE, Names, Place, each, summary};
use crate::output::printable;
use crate::staged::Staged;

/// A file is fetched in parts at once, so that the server reads one while another is on its way.
const PARTS_MAX: u64 = 3;
const PART_BYTES_MIN: u64 = 8 << 20;

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    names: Names,
    /// A folder, the path of the one file, or `-` for standard output
    #[arg(long, default_value = ".", value_name = "PATH")]
    to: PathBuf,
    /// Replace the files that exist
    #[arg(long)]
    overwrite: bool,
}

pub async fn run(args: &Args) -> Result<()> {
    let (bucket, begun) = (&args.place.open().await?, Instant::now());
    // Each file, with as much of its name as is left below the folder that it was asked for in.
    let mut wanted: Vec<(File, String)> = Vec::new();
    let is_folder = |name: &str| !args.names.id && name.ends_with('/');
    for (asked, files) in args.names.find(bucket, &args.place).await? {
        for revisions in files.chunk_by(|left, right| left.name() == right.name()) {
            let file = &revisions[revisions.len() - 1];
            let top = if is_folder(asked) { &asked[..asked.len() - 1] } else { file.name() };
            wanted.push((file.clone(), file.name()[top.rfind('/').map_or(0, |slash| slash + 1)..].to_owned()));
        }
    }
    if args.to.as_os_str() == "-" {
        return print(bucket, wanted.iter().map(|(file, _)| file)).await;
    }
    let is_one = matches!(&args.names.names[..], [only] if !is_folder(only));
    let is_named = is_one && !args.to.is_dir() && !args.to.as_os_str().as_encoded_bytes().ends_with(b"/");
    let (mut targets, mut taken) = (Vec::new(), HashSet::new());
    for (file, name) in wanted {
        let is_plain = name.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.contains('\0'));
        ensure!(is_named || is_plain, "the name {:?} is no plain path; fetch it alone, with --to FILE", file.name());
        let target = if is_named { args.to.clone() } else { args.to.join(name) };
        let shown = printable(&target.to_string_lossy());
        ensure!(taken.insert(target.clone()), "two files would be written to {shown}");
        if let Ok(there) = target.symlink_metadata() {
            ensure!(there.is_file() || there.is_symlink(), "{shown} is in the way, and is no regular file");
            ensure!(args.overwrite, "{shown} exists already; add --overwrite to replace it");
        }
        targets.push((file, target));
    }
    let parts_max = (PARTS_MAX / targets.len() as u64).max(1);
    let bytes = each(&targets, FILES_AT_ONCE, async |(file, target): &(File, PathBuf)| {
        let saved = save(bucket, file, target, parts_max, args.overwrite).await;
        saved.with_context(|| format!("{} was not written", printable(&target.to_string_lossy())))
    });
    println!("Fetched {}.", summary(targets.len(), bytes.await?, begun));
    Ok(())
}

async fn save(bucket: &Bucket, file: &File, target: &Path, parts_max: u64, overwrite: bool) -> Result<u64> {
    target.parent().map_or(Ok(()), fs::create_dir_all)?;
    let staged = Staged::beside(target, overwrite)?;
    let out = staged.file()?;
    let (length, parts) = (file.length(), (file.length() / PART_BYTES_MIN).clamp(1, parts_max));
    if length >= PART_BYTES_MIN {
        // It only makes the writes cheaper.
        _ = fallocate(&out, FallocateFlags::empty(), 0, length);
    }
    let start = |part: u64| if part < parts { length / parts * part } else { u64::MAX };
    let mut fetches = vec![bucket.get_range(file, 0..start(1), out)];
    for part in 1..parts {
        let mut out = staged.reopen()?;
        out.seek(SeekFrom::Start(start(part)))?;
        fetches.push(bucket.get_range(file, start(part)..start(part + 1), out));
    }
    try_join_all(fetches).await?;
    staged.rename()?;
    Ok(length)
}

/// A reader that has seen enough, such as `head`, is no failure.
async fn print(bucket: &Bucket, files: impl Iterator<Item = &File>) -> Result<()> {
    for file in files {
        match bucket.get(file, io::stdout()).await.and_then(|mut out| Ok(out.flush()?)) {
            Ok(()) => {}
            Err(Error::Io(error)) if error.kind() == io::ErrorKind::BrokenPipe => break,
            Err(error) => bail!("cannot fetch {}: {error}", printable(file.name())),
        }
    }
    Ok(())
}
