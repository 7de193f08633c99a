//! A node's data folder: one process at a time may hold it, and only the node that made it. The folders and files
//! that are made here are private to their owner.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, fchown};
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::node::RECORD_FILES;
use crate::topology;

/// Says whose data the folder holds, and is locked while a process uses it.
pub const OWNER_FILE: &str = "owner";

/// Holds a folder until it is dropped, or the process ends in any way.
pub struct Claim {
    _locked: File,
}

/// Makes the folder if it is missing. `owner` completes the sentence "it holds the data of ...".
pub fn claim(folder: &Path, owner: &str) -> Result<Claim> {
    let name = folder.display();
    if folder.join(topology::FILE_NAME).exists() {
        bail!("{name} holds a cluster: run it with `stipple cluster up`");
    }
    let unusable = || format!("cannot use {name} as a data folder");
    create_durably(folder).with_context(unusable)?;
    if let Some(stranger) = stranger_in(folder).with_context(unusable)? {
        bail!("{name} holds other files, such as {}; data needs a new or empty folder", stranger.display());
    }
    let mut file =
        File::options().read(true).append(true).create(true).open(folder.join(OWNER_FILE)).with_context(unusable)?;
    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => bail!("{name} is in use by another process"),
        Err(TryLockError::Error(error)) => return Err(error).with_context(unusable),
    }
    let mut found = String::new();
    file.read_to_string(&mut found).with_context(unusable)?;
    if found.is_empty() {
        file.write_all(format!("{owner}\n").as_bytes()).and_then(|()| file.sync_all()).with_context(unusable)?;
        File::open(folder).and_then(|folder| folder.sync_all()).with_context(unusable)?;
    } else if found.trim_end() != owner {
        bail!("{name} holds the data of {}, not of {owner}", found.lines().next().unwrap_or_default());
    }
    Ok(Claim { _locked: file })
}

/// A file in a folder that no node has used. A node would mix its own with such files, and it deletes folders whose
/// names, such as `config`, it takes for its own. A new home or volume has hidden files or `lost+found`.
fn stranger_in(folder: &Path) -> std::io::Result<Option<OsString>> {
    let names: Vec<_> = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<std::io::Result<_>>()?;
    if RECORD_FILES.iter().chain([&OWNER_FILE]).any(|own| folder.join(own).is_file()) {
        return Ok(None);
    }
    Ok(names.into_iter().filter(|name| name != "lost+found" && !name.as_encoded_bytes().starts_with(b".")).min())
}

/// Makes a folder that only its owner can enter. A power cut must not drop its name, since it will hold data.
pub fn create_durably(folder: &Path) -> std::io::Result<()> {
    let folder = std::path::absolute(folder)?;
    let missing = folder.ancestors().take_while(|ancestor| !ancestor.exists()).count();
    folder.parent().map_or(Ok(()), fs::create_dir_all)?;
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    folder.ancestors().skip(1).take(missing).try_for_each(|parent| File::open(parent)?.sync_all())
}

/// Keeps other commands from changing a cluster's files, until it is dropped.
pub fn lock(directory: &Path) -> Result<File> {
    let folder = File::open(directory).and_then(|folder| folder.lock().map(|()| folder));
    folder.with_context(|| format!("cannot lock {}", directory.display()))
}

/// Writes a file whole or not at all. One that it replaces keeps its owner and mode, since a service may read it.
pub fn write_privately(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let path = std::path::absolute(path)?;
        let folder = path.parent().expect("a file is in a folder");
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        if let Ok(before) = fs::metadata(&path) {
            draft.as_file().set_permissions(before.permissions())?;
            // Only root may give a file away, and only root could have read another's.
            _ = fchown(&draft, Some(before.uid()), Some(before.gid()));
        }
        draft.write_all(text.as_bytes())?;
        draft.as_file().sync_all()?;
        draft.persist(&path)?;
        File::open(folder)?.sync_all()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_serves_one_process_and_one_owner() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("new/data");
        let refusal = |owner| claim(&folder, owner).err().unwrap().to_string();
        let held = claim(&folder, "node a").unwrap();
        assert!(refusal("node a").ends_with("is in use by another process"));
        drop(held);
        assert!(refusal("node b").ends_with("holds the data of node a, not of node b"));
        claim(&folder, "node a").unwrap();
    }

    #[test]
    fn a_folder_of_other_files_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["lost+found", ".cache", "config"] {
            fs::create_dir(folder.path().join(name)).unwrap();
        }
        assert!(claim(folder.path(), "node a").err().unwrap().to_string().contains("other files, such as config"));
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
        fs::remove_dir(folder.path().join("config")).unwrap();
        claim(folder.path(), "node a").unwrap();
    }
}
