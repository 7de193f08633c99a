//! One process's access to its machine's device, as a [`Disk`] and as a [`Log`].

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::MutexGuard;
use raft::eraftpb::Entry;
use stipple_host::{Disk, FileWriter, Mapped, Scratch, Usage};
use stipple_replica::{Log, LogWrite, StoredLog};
use stipple_rpc::GroupId;
use tokio::time::sleep;

use super::Life;
use super::device::{CAPACITY_BYTES, Device, Step};
use super::files::{File, Files};
use crate::chance::up_to;
use crate::record::{self, Event};

const SYNC_TIME_MAX: Duration = Duration::from_millis(4);

#[derive(Clone)]
pub struct FaultyDisk {
    pub device: Arc<Device>,
    pub life: Arc<Life>,
}

struct OpenFile {
    disk: FaultyDisk,
    file: File,
}

impl FaultyDisk {
    fn begin(&self, step: Step) -> io::Result<MutexGuard<'_, Files>> {
        self.device.begin(&self.life, step)?;
        Ok(self.device.files.lock())
    }

    fn note_synced(&self, write: &LogWrite) {
        let mut groups = self.device.synced.lock();
        if write.reset && write.state.is_none() {
            groups.remove(&write.group);
        }
        let synced = groups.entry(write.group).or_default();
        let base = write.state.as_ref().and_then(|state| state.base.as_ref()).map(|base| base.index);
        synced.index = base.into_iter().chain(write.entries.last().map(|it| it.index)).fold(synced.index, u64::max);
        synced.term = synced.term.max(write.state.as_ref().map_or(0, |state| state.term));
    }
}

impl Disk for FaultyDisk {
    fn create_folder(&self, folder: &Path) -> io::Result<()> {
        self.begin(Step::SyncFolder)?.create_folder(folder);
        Ok(())
    }

    fn remove_folder(&self, folder: &Path) -> io::Result<()> {
        // A crash can leave any part of the folder.
        let mut names = self.list(folder).unwrap_or_default();
        fastrand::shuffle(&mut names);
        for name in names {
            _ = self.begin(Step::Remove)?.unlink(&folder.join(name));
        }
        self.begin(Step::Remove)?.remove_folder(folder);
        Ok(())
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        self.begin(Step::Read)?.list(folder)
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn FileWriter>> {
        let file = File::default();
        let is_segment = path.extension().is_some_and(|extension| extension == "segment");
        self.begin(if is_segment { Step::CreateSegment } else { Step::Create })?.link(path, file.clone())?;
        if is_segment {
            record::count(Event::SegmentFile);
        }
        Ok(Box::new(OpenFile { disk: self.clone(), file }))
    }

    fn allocate(&self, path: &Path, bytes: u64) -> io::Result<()> {
        self.device.claim(bytes)?;
        let file = File::default();
        file.lock().allocated_bytes = bytes;
        self.begin(Step::Create)?.link(path, file)
    }

    fn scratch(&self) -> io::Result<Box<dyn Scratch>> {
        drop(self.begin(Step::Create)?);
        record::count(Event::Spill);
        Ok(Box::new(OpenFile { disk: self.clone(), file: File::default() }))
    }

    fn map(&self, path: &Path) -> io::Result<Arc<dyn Mapped>> {
        Ok(Arc::new(self.read(path, 0, usize::MAX)?))
    }

    fn read(&self, path: &Path, offset: u64, bytes_max: usize) -> io::Result<Vec<u8>> {
        let file = self.begin(Step::Read)?.get(path)?;
        let content = file.lock();
        let rest = content.bytes.get(offset as usize..).unwrap_or_default();
        Ok(rest[..rest.len().min(bytes_max)].to_vec())
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut files = self.begin(Step::Rename)?;
        if to.ends_with("manifest") {
            record::count(Event::Checkpoint);
        }
        let file = files.unlink(from)?;
        files.link(to, file)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.begin(Step::Remove)?.unlink(path).map(drop)
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        self.begin(Step::SyncFolder)?.sync_folder(folder)
    }

    fn usage(&self) -> io::Result<Usage> {
        Ok(Usage { free_bytes: self.device.free_bytes(), total_bytes: CAPACITY_BYTES })
    }
}

impl FileWriter for OpenFile {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        drop(self.disk.begin(Step::Append)?);
        let claimed = self.disk.device.claim(bytes.len() as u64);
        let written_bytes = if claimed.is_ok() { bytes.len() } else { self.disk.device.free_bytes() as usize };
        self.file.lock().bytes.extend(&bytes[..written_bytes]);
        claimed
    }

    fn sync(&mut self) -> io::Result<()> {
        drop(self.disk.begin(Step::Sync)?);
        let content = &mut *self.file.lock();
        content.synced_bytes = content.bytes.len();
        Ok(())
    }
}

impl Scratch for OpenFile {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        FileWriter::append(self, bytes)
    }

    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        drop(self.disk.begin(Step::Read)?);
        let range = offset as usize..offset as usize + into.len();
        into.copy_from_slice(self.file.lock().bytes.get(range).ok_or(io::ErrorKind::UnexpectedEof)?);
        Ok(())
    }
}

impl Log for FaultyDisk {
    fn load(self: Arc<Self>, group: GroupId) -> BoxFuture<'static, io::Result<Option<StoredLog>>> {
        Box::pin(async move {
            drop(self.begin(Step::Read)?);
            self.device.log.clone().load(group).await
        })
    }

    /// The write becomes durable some time into its sync. A crash or an error may come on either side of that.
    fn write(self: Arc<Self>, writes: Arc<[LogWrite]>) -> BoxFuture<'static, io::Result<()>> {
        Box::pin(async move {
            let sync_time = up_to(SYNC_TIME_MAX + self.device.condition.lock().slowness);
            sleep(sync_time).await;
            drop(self.begin(Step::WriteLog)?);
            let entries = writes.iter().flat_map(|write| &write.entries);
            self.device.claim(entries.map(|entry| entry.data.len() as u64).sum::<u64>() + 1)?;
            let notes: Vec<_> = writes.iter().map(reach).collect();
            self.device.log.clone().write(writes).await?;
            notes.iter().for_each(|write| self.note_synced(write));
            if fastrand::bool() {
                sleep(sync_time / 4).await;
            }
            self.begin(Step::WriteLog).map(drop)
        })
    }

    fn read(self: Arc<Self>, group: GroupId, indexes: Range<u64>) -> BoxFuture<'static, io::Result<Vec<Entry>>> {
        Box::pin(async move {
            let read_time = up_to(SYNC_TIME_MAX + self.device.condition.lock().slowness);
            sleep(read_time).await;
            drop(self.begin(Step::Read)?);
            self.device.log.clone().read(group, indexes).await
        })
    }

    fn reclaim(self: Arc<Self>, idle: bool) -> BoxFuture<'static, io::Result<()>> {
        self.device.log.clone().reclaim(idle)
    }
}

/// The write with only its last entry, which is enough to tell how far it reaches.
fn reach(write: &LogWrite) -> LogWrite {
    LogWrite { entries: write.entries.last().cloned().into_iter().collect(), state: write.state.clone(), ..*write }
}
