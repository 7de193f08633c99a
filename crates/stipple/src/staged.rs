//! A file that is written under a hidden name beside its target, and takes the target's name only when it is whole.
//! Dropping it before then deletes it.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::NamedTempFile;
use tokio::task::spawn_blocking;

pub struct Staged {
    file: NamedTempFile,
    target: PathBuf,
    overwrite: bool,
}

impl Staged {
    /// Refuses a target that is in the way at once, so that no work is wasted. [`publish`] checks again.
    pub fn beside(target: &Path, overwrite: bool) -> Result<Self> {
        ensure!(!target.is_dir(), "{} is a folder", target.display());
        ensure!(overwrite || target.symlink_metadata().is_err(), exists(target));
        let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        ensure!(folder.is_dir(), "cannot make a file in {}: there is no such folder", folder.display());
        let mut builder = tempfile::Builder::new();
        // The umask then decides, as for any new file.
        builder.prefix(".stipple-").suffix(".partial").permissions(Permissions::from_mode(0o666));
        let file = builder.tempfile_in(folder).map_err(|error| io::Error::from(error.kind()));
        let file = file.with_context(|| format!("cannot make a file in {}", folder.display()))?;
        Ok(Self { file, target: target.to_owned(), overwrite })
    }

    pub fn file(&self) -> io::Result<File> {
        self.file.as_file().try_clone()
    }

    pub fn folder(&self) -> &Path {
        self.file.path().parent().expect("it was made in a folder")
    }

    /// A handle with a position of its own.
    pub fn reopen(&self) -> io::Result<File> {
        self.file.reopen()
    }

    /// Gives it the target's name. [`publish`] also syncs it.
    pub fn rename(self) -> Result<()> {
        let Self { file, target, overwrite } = self;
        let renamed = if overwrite { file.persist(&target) } else { file.persist_noclobber(&target) };
        renamed.map(drop).map_err(|failure| match failure.error.kind() {
            io::ErrorKind::AlreadyExists => exists(&target),
            _ => failure.error.into(),
        })
    }
}

fn exists(target: &Path) -> anyhow::Error {
    anyhow!("{} exists already; add --overwrite to replace it", target.display())
}

/// Names files of one folder in order. If one cannot be named, those before it are deleted.
pub async fn publish(files: Vec<Staged>) -> Result<()> {
    for staged in &files {
        let file = staged.file()?;
        spawn_blocking(move || file.sync_all()).await??;
    }
    let folder = File::open(files[0].folder())?;
    let targets: Vec<PathBuf> = files.iter().map(|staged| staged.target.clone()).collect();
    for (named, staged) in files.into_iter().enumerate() {
        if let Err(error) = staged.rename() {
            targets[..named].iter().try_for_each(fs::remove_file)?;
            return Err(error);
        }
    }
    Ok(folder.sync_all()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_file_that_appears_during_the_export_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let [samples, points] = ["out.wdp", "out.las"].map(|name| folder.path().join(name));
        let files = [&samples, &points].map(|target| Staged::beside(target, false).unwrap());
        fs::write(&points, "theirs").unwrap();
        assert!(publish(files.into()).await.unwrap_err().to_string().contains("--overwrite"));
        assert_eq!(fs::read(&points).unwrap(), b"theirs");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}
