//! The files under `raft-engine`, and the guard against its losing synced writes in silence.
//!
//! On opening, the engine takes anything unreadable for a torn tail and cuts it off, and it overlooks missing files.
//! So the file `synced` records which files there are and how far they were synced, and no cut may reach below that.
//! The record is written after each sync of the log but is not synced itself. It is therefore never ahead of the log,
//! and it is behind only after a power cut. Should it be unreadable, only cuts before the newest file are refused.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use raft_engine::env::{FileSystem, Handle, Permission, WriteExt};

/// The engine keeps two series of numbered files.
const SUFFIXES: [&str; 2] = ["raftlog", "rewrite"];
/// A file of this length holds no writes.
const HEADER_BYTES: u64 = 24;
const SMALL_WRITE_BYTES_MAX: usize = 32 << 10;
/// The engine asks for more space than this only to fit one large write.
const AHEAD_BYTES: usize = 2 << 20;
const RECORD_BYTES: usize = SUFFIXES.len() * 3 * size_of::<u64>();

/// How far one series reaches. Zeros claim nothing.
#[derive(Clone, Copy, Default)]
struct Extent {
    oldest: u64,
    /// A file's number, and an offset in it.
    synced: (u64, u64),
}

#[derive(Clone)]
pub(super) struct Files(Arc<Folder>);

struct Folder {
    path: PathBuf,
    record: File,
    extents: Mutex<[Extent; 2]>,
    /// A sync that failed may have dropped its pages, so no later one can be trusted.
    failed_sync: OnceLock<String>,
    last_read: Mutex<Option<Arc<Path>>>,
    #[cfg(test)]
    fails_next_sync: Mutex<bool>,
}

pub(super) struct LogFile {
    folder: Arc<Folder>,
    path: Arc<Path>,
    series: usize,
    number: u64,
    file: File,
    /// Where the last write ended.
    written: AtomicU64,
    /// Where the first write since the last sync began, or `u64::MAX`.
    unsynced: AtomicU64,
}

pub(super) struct Cursor {
    file: Arc<LogFile>,
    offset: u64,
    last_write_bytes: usize,
}

pub(super) fn damaged(path: &Path, what: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("{} is damaged: {what}", path.display()))
}

pub(super) fn named(path: &Path, error: impl Into<io::Error>) -> io::Error {
    let error = error.into();
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// The series and number in a file's name.
fn parse(path: &Path) -> Option<(usize, u64)> {
    let series = SUFFIXES.iter().position(|&suffix| path.extension().is_some_and(|found| found == suffix))?;
    Some((series, path.file_stem()?.to_str()?.parse().ok()?))
}

fn read_record(file: &File) -> Option<[Extent; 2]> {
    let mut bytes = [0; RECORD_BYTES + size_of::<u32>()];
    file.read_exact_at(&mut bytes, 0).ok()?;
    let (record, checksum) = bytes.split_at(RECORD_BYTES);
    let word = |at: usize| u64::from_le_bytes(record.as_chunks().0[at]);
    let extent = |at| Extent { oldest: word(at), synced: (word(at + 1), word(at + 2)) };
    (checksum == crc32c::crc32c(record).to_le_bytes()).then(|| [extent(0), extent(3)])
}

impl Files {
    /// Fails, naming the file, if one is missing or shorter than it was.
    pub fn open(path: &Path) -> io::Result<Self> {
        let record_path = path.join("synced");
        let record = OpenOptions::new().read(true).write(true).create(true).truncate(false).open(&record_path);
        let record = record.map_err(|error| named(&record_path, error))?;
        let mut extents = read_record(&record).unwrap_or_default();
        let mut found = Vec::new();
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            if let Some((series, number)) = parse(&entry.path()) {
                found.push((series, number, entry.metadata()?.len()));
            }
        }
        found.sort_unstable();
        for (series, extent) in extents.iter_mut().enumerate() {
            let files = || found.iter().filter(|file| file.0 == series).map(|&(_, number, bytes)| (number, bytes));
            if extent.oldest == 0 {
                extent.oldest = files().next().map_or(0, |(number, _)| number);
            }
            let newest = files().next_back().map_or(0, |(number, _)| number).max(extent.synced.0).max(extent.oldest);
            for number in extent.oldest.max(1)..=newest {
                let file = path.join(format!("{number:016}.{}", SUFFIXES[series]));
                let (_, bytes) = files().find(|it| it.0 == number).ok_or_else(|| damaged(&file, "it is missing"))?;
                if number == extent.synced.0 && bytes < extent.synced.1 {
                    return Err(damaged(&file, "it is shorter than what was synced"));
                }
                if bytes > HEADER_BYTES {
                    // Writes move to a new file only once the one before is synced.
                    extent.synced = extent.synced.max((number, 0));
                }
            }
        }
        let (failed_sync, last_read) = Default::default();
        let folder = Folder {
            path: path.to_owned(),
            record,
            extents: Mutex::new(extents),
            failed_sync,
            last_read,
            #[cfg(test)]
            fails_next_sync: Mutex::new(false),
        };
        Ok(Self(Arc::new(folder)))
    }

    /// Makes the names durable that the engine has just opened or made, and takes the record's space.
    pub fn settle(&self) -> io::Result<()> {
        File::open(&self.0.path)?.sync_all()?;
        self.0.update(|extents| extents.iter_mut().for_each(|extent| extent.oldest = extent.oldest.max(1)))
    }

    #[cfg(test)]
    pub fn fail_next_sync(&self) {
        *self.0.fails_next_sync.lock() = true;
    }

    pub fn failed_sync(&self) -> Option<io::Error> {
        self.0.failed_sync.get().cloned().map(io::Error::other)
    }

    /// The engine does not say where it found a bad checksum, but that is in what it read last.
    pub fn explain(&self, error: raft_engine::Error) -> io::Error {
        match (error, &*self.0.last_read.lock()) {
            (raft_engine::Error::Io(error), _) => error,
            (raft_engine::Error::Corruption(what), Some(path)) => damaged(path, &what),
            (error, _) => damaged(&self.0.path, &error.to_string()),
        }
    }

    fn open_file(&self, path: &Path, options: &mut OpenOptions) -> io::Result<LogFile> {
        let (series, number) = parse(path).ok_or_else(|| named(path, io::ErrorKind::InvalidFilename))?;
        let file = options.read(true).write(true).open(path).map_err(|error| named(path, error))?;
        let (written, unsynced) = (AtomicU64::new(0), AtomicU64::new(u64::MAX));
        Ok(LogFile { folder: self.0.clone(), path: path.into(), series, number, file, written, unsynced })
    }
}

impl Folder {
    fn update(&self, change: impl FnOnce(&mut [Extent; 2])) -> io::Result<()> {
        let mut extents = self.extents.lock();
        change(&mut extents);
        let words = extents.iter().flat_map(|extent| [extent.oldest, extent.synced.0, extent.synced.1]);
        let mut bytes: Vec<u8> = words.flat_map(u64::to_le_bytes).collect();
        bytes.extend(crc32c::crc32c(&bytes).to_le_bytes());
        self.record.write_all_at(&bytes, 0).map_err(|error| named(&self.path.join("synced"), error))
    }
}

impl FileSystem for Files {
    type Handle = LogFile;
    type Reader = Cursor;
    type Writer = Cursor;

    fn create<P: AsRef<Path>>(&self, path: P) -> io::Result<LogFile> {
        self.open_file(path.as_ref(), OpenOptions::new().create(true).truncate(true))
    }

    fn open<P: AsRef<Path>>(&self, path: P, _: Permission) -> io::Result<LogFile> {
        self.open_file(path.as_ref(), &mut OpenOptions::new())
    }

    fn delete<P: AsRef<Path>>(&self, path: P) -> io::Result<()> {
        if let Some((series, number)) = parse(path.as_ref()) {
            self.0.update(|extents| extents[series].oldest = extents[series].oldest.max(number + 1))?;
            self.0.record.sync_data()?;
        }
        fs::remove_file(path)
    }

    fn rename<P: AsRef<Path>>(&self, from: P, to: P) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn new_reader(&self, file: Arc<LogFile>) -> io::Result<Cursor> {
        Ok(Cursor { file, offset: 0, last_write_bytes: 0 })
    }

    fn new_writer(&self, file: Arc<LogFile>) -> io::Result<Cursor> {
        self.new_reader(file)
    }
}

impl LogFile {
    fn named<T>(&self, result: io::Result<T>) -> io::Result<T> {
        result.map_err(|error| named(&self.path, error))
    }

    fn sync_data(&self) -> io::Result<()> {
        #[cfg(test)]
        if std::mem::take(&mut *self.folder.fails_next_sync.lock()) {
            return self.named(Err(io::ErrorKind::Other.into()));
        }
        self.named(self.file.sync_data())
    }
}

impl Handle for LogFile {
    /// The engine calls this only on opening, at the first thing that it cannot read.
    fn truncate(&self, offset: usize) -> io::Result<()> {
        if (self.number, offset as u64) < self.folder.extents.lock()[self.series].synced {
            return Err(damaged(&self.path, &format!("a synced write at byte {offset} cannot be read")));
        }
        self.named(self.file.set_len(offset as u64))
    }

    fn file_size(&self) -> io::Result<usize> {
        Ok(self.named(self.file.metadata())?.len() as usize)
    }

    fn sync(&self) -> io::Result<()> {
        let unsynced = self.unsynced.swap(u64::MAX, Relaxed);
        if let Err(error) = self.sync_data() {
            self.folder.failed_sync.get_or_init(|| format!("a sync failed: {error}"));
            // The system may go on showing writes that it will never store, and the next opening would build on them.
            if unsynced != u64::MAX {
                self.named(self.file.set_len(unsynced))?;
            }
            return Err(error);
        }
        // A file with only a header may not have a durable name yet.
        let written = self.written.load(Relaxed);
        if written > HEADER_BYTES && self.folder.failed_sync.get().is_none() {
            // A record that stays behind is still true.
            let _ = self.folder.update(|extents| extents[self.series].synced = (self.number, written));
        }
        Ok(())
    }
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        *self.file.folder.last_read.lock() = Some(self.file.path.clone());
        let bytes = self.file.named(self.file.file.read_at(buffer, self.offset))?;
        self.offset += bytes as u64;
        Ok(bytes)
    }
}

impl Write for Cursor {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(failure) = self.file.folder.failed_sync.get() {
            return Err(io::Error::other(failure.clone()));
        }
        self.file.unsynced.fetch_min(self.offset, Relaxed);
        self.file.named(self.file.file.write_all_at(bytes, self.offset))?;
        (self.offset, self.last_write_bytes) = (self.offset + bytes.len() as u64, bytes.len());
        self.file.written.store(self.offset, Relaxed);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Cursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.offset = match to {
            SeekFrom::Start(offset) => offset,
            SeekFrom::Current(step) => self.offset.saturating_add_signed(step),
            SeekFrom::End(step) => (self.file.file_size()? as u64).saturating_add_signed(step),
        };
        Ok(self.offset)
    }
}

impl WriteExt for Cursor {
    /// Drops a failed write, or space that was taken ahead.
    fn truncate(&mut self, offset: usize) -> io::Result<()> {
        self.offset = offset as u64;
        self.file.named(self.file.file.set_len(self.offset))
    }

    /// Space taken ahead spares most syncs an update of the file's length. Space that has been written spares them
    /// an update of its extents too, which is half the cost of a small sync. The engine goes on if this fails.
    fn allocate(&mut self, offset: usize, bytes: usize) -> io::Result<()> {
        if self.last_write_bytes <= SMALL_WRITE_BYTES_MAX && bytes <= AHEAD_BYTES {
            // Small pieces keep the system's cache in small pages, and a sync writes whole pages.
            const ZEROS: [u8; 4096] = [0; 4096];
            for start in (offset..offset + bytes).step_by(ZEROS.len()) {
                self.file.file.write_all_at(&ZEROS[..ZEROS.len().min(offset + bytes - start)], start as u64)?;
            }
        } else if cfg!(target_os = "linux") {
            rustix::fs::fallocate(&self.file.file, rustix::fs::FallocateFlags::empty(), offset as u64, bytes as u64)?;
        }
        Ok(())
    }
}
