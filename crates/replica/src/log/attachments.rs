//! Large pieces of entries, each kept in a file of its own beside the engine's. A state machine can give such a file a
//! second name in its own folder, and so need not write those bytes again.
//!
//! A file takes its name only once it is synced, and is never changed. That name is durable before the entry is written,
//! and goes only once the log no longer holds the entry's index.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use prost::Message;
use raft::eraftpb::Entry;
use stipple_rpc::GroupId;

use super::files::{damaged, named};

/// Finds the pieces of an entry's data that are worth a file. They are slices of it, in order, each with a label that
/// ends up in the file's name.
pub type FindAttachments = fn(&Bytes) -> Vec<(Bytes, String)>;

/// A smaller entry is not searched.
const ENTRY_BYTES_MIN: usize = 1 << 20;
/// The disk takes each piece of this size while the next is copied.
const WRITE_BYTES: usize = 1 << 20;
const SUFFIX: &str = ".attached";
const UNFINISHED_NAME: &str = "unfinished.attached";

/// The data of a stored entry that has its `sync_log` flag set, which Raft has no use for. This is a stored format.
#[derive(Message)]
struct Stub {
    #[prost(message, repeated, tag = 1)]
    pieces: Vec<Piece>,
    #[prost(bytes = "bytes", tag = 2)]
    tail: Bytes,
}

#[derive(Message)]
struct Piece {
    /// The data between the last attachment and this.
    #[prost(bytes = "bytes", tag = 1)]
    lead: Bytes,
    #[prost(string, tag = 2)]
    file: String,
    #[prost(fixed32, tag = 3)]
    crc32c: u32,
}

pub(super) struct Attachments {
    pub folder: PathBuf,
    pub find: FindAttachments,
}

impl Attachments {
    /// What the engine is to store in place of these entries, once their attachments are durable. None if they have none.
    pub fn detach(&self, group: GroupId, entries: &[Entry]) -> io::Result<Option<Vec<Entry>>> {
        let mut stored: Option<Vec<Entry>> = None;
        for (place, entry) in entries.iter().enumerate().filter(|(_, entry)| entry.data.len() >= ENTRY_BYTES_MIN) {
            let (mut pieces, mut passed) = (Vec::new(), 0);
            for (number, (bytes, label)) in (self.find)(&entry.data).into_iter().enumerate() {
                let start = bytes.as_ptr().addr().wrapping_sub(entry.data.as_ptr().addr());
                assert!(start >= passed && start + bytes.len() <= entry.data.len(), "attachments are slices, in order");
                let file = format!("{group}-{}-{}-{number}-{label}{SUFFIX}", entry.index, entry.term);
                self.write(&file, &bytes)?;
                pieces.push(Piece { lead: entry.data.slice(passed..start), file, crc32c: crc32c::crc32c(&bytes) });
                passed = start + bytes.len();
            }
            if !pieces.is_empty() {
                let data = Stub { pieces, tail: entry.data.slice(passed..) }.encode_to_vec().into();
                stored.get_or_insert_with(|| entries.to_vec())[place] = Entry { data, sync_log: true, ..entry.clone() };
            }
        }
        if stored.is_some() {
            File::open(&self.folder)
                .and_then(|folder| folder.sync_all())
                .map_err(|error| named(&self.folder, error))?;
        }
        Ok(stored)
    }

    fn write(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let (unfinished, path) = (self.folder.join(UNFINISHED_NAME), self.folder.join(name));
        let write = || {
            // After a power cut, the old name may also stand for a finished file.
            _ = fs::remove_file(&unfinished);
            let mut file = File::create_new(&unfinished)?;
            for piece in bytes.chunks(WRITE_BYTES) {
                file.write_all(piece)?;
                start_writeback(&file);
            }
            file.sync_data()?;
            fs::rename(&unfinished, &path)
        };
        write().inspect_err(|_| _ = fs::remove_file(&unfinished)).map_err(|error| named(&path, error))
    }

    /// Makes a stored entry whole again.
    pub fn restore(&self, entry: &mut Entry) -> io::Result<()> {
        if !std::mem::take(&mut entry.sync_log) {
            return Ok(());
        }
        let (Stub { pieces, tail }, mut data) = (Stub::decode(entry.data.clone())?, Vec::new());
        for Piece { lead, file, crc32c } in pieces {
            data.extend_from_slice(&lead);
            append_checked(&self.folder.join(file), crc32c, tail.len(), &mut data)?;
        }
        data.extend_from_slice(&tail);
        entry.data = data.into();
        Ok(())
    }

    /// Removes the files of the entries that the log does not hold. No write or read may run meanwhile.
    pub fn sweep(&self, holds: impl Fn(GroupId, u64) -> bool) -> io::Result<()> {
        for file in fs::read_dir(&self.folder)? {
            let file = file?;
            let name = file.file_name();
            let Some(mut parts) = name.to_str().and_then(|name| Some(name.strip_suffix(SUFFIX)?.split('-'))) else {
                continue;
            };
            let mut entry =
                || -> Option<(GroupId, u64)> { Some((parts.next()?.parse().ok()?, parts.next()?.parse().ok()?)) };
            if !entry().is_some_and(|(group, index)| holds(group, index)) {
                fs::remove_file(file.path())?;
            }
        }
        Ok(())
    }
}

/// It waits for nothing, and leaves any error for the sync to report.
fn start_writeback(_file: &File) {
    // SAFETY: the call takes no pointer, and the descriptor is open.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::sync_file_range(std::os::fd::AsRawFd::as_raw_fd(_file), 0, 0, libc::SYNC_FILE_RANGE_WRITE);
    }
}

/// Leaves room for `spare_bytes` more.
fn append_checked(path: &Path, checksum: u32, spare_bytes: usize, data: &mut Vec<u8>) -> io::Result<()> {
    let mut file = File::open(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => damaged(path, "it is missing"),
        _ => named(path, error),
    })?;
    let start = data.len();
    data.reserve_exact(file.metadata()?.len() as usize + spare_bytes);
    file.read_to_end(data).map_err(|error| named(path, error))?;
    if crc32c::crc32c(&data[start..]) == checksum { Ok(()) } else { Err(damaged(path, "it fails its checksum")) }
}
