//! The log on a real disk, kept by `raft-engine`.
//!
//! A log that cannot be opened, or whose sync has failed, is broken: every call fails with the reason, which names the
//! file. Loading a replica tries to open it again. A log that is damaged stays untouched until one of its replicas is
//! deleted, and is then set aside whole, as `log.damaged-1` and so on, for an empty one. Damage that is met in reading
//! concerns only the groups whose entries it holds.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use prost::Message as _;
use raft::eraftpb::Entry;
use raft_engine::{Command, Config, Engine, LogBatch, MessageExt, ReadableSize, RecoveryMode};
use stipple_proto::LogState;
use stipple_rpc::GroupId;

use super::attachments::{Attachments, FindAttachments};
use super::files::Files;
use super::{Log, LogWrite, StoredLog, missing};

const STATE_KEY: &[u8] = b"state";

pub struct EngineLog {
    folder: PathBuf,
    find: FindAttachments,
    /// Or why the log is broken.
    opened: Mutex<Result<Arc<Opened>, String>>,
}

struct Opened {
    engine: Engine<Files>,
    files: Files,
    attachments: Attachments,
    /// The engine's forced rewrite is not safe beside a write.
    writing: Mutex<()>,
    /// Held to move or remove files, and to read from them.
    reading: Mutex<()>,
}

struct Entries;

impl MessageExt for Entries {
    type Entry = Entry;

    fn index(entry: &Entry) -> u64 {
        entry.index
    }
}

impl EngineLog {
    /// Opens the log in `folder`, or starts one there. This blocks while it reads the log through. Damage is no error
    /// here, but a fault of each replica that is opened.
    pub fn open(folder: &Path) -> io::Result<Arc<Self>> {
        Self::open_attaching(folder, |_| Vec::new())
    }

    /// The same, but it keeps what `find` picks out of a large entry in files of their own.
    pub fn open_attaching(folder: &Path, find: FindAttachments) -> io::Result<Arc<Self>> {
        fs::create_dir_all(folder)?;
        let folder = folder.canonicalize()?;
        let opened = match Opened::new(&folder, find) {
            Err(error) if error.kind() == io::ErrorKind::InvalidData => Err(error.to_string()),
            opened => Ok(opened?),
        };
        Ok(Arc::new(Self { folder, find, opened: Mutex::new(opened) }))
    }

    fn opened(&self) -> io::Result<Arc<Opened>> {
        self.opened.lock().clone().map_err(io::Error::other)
    }

    fn reopened(&self) -> io::Result<Arc<Opened>> {
        let mut state = self.opened.lock();
        if let Ok(opened) = &*state {
            return Ok(opened.clone());
        }
        let opened = Opened::new(&self.folder, self.find);
        *state = opened.as_ref().cloned().map_err(ToString::to_string);
        opened
    }

    /// Marks the log broken if `work` met a failed sync, on which the engine panics.
    fn guarded(&self, work: impl FnOnce(&Opened) -> raft_engine::Result<()>) -> io::Result<()> {
        let opened = self.opened()?;
        let result = catch_unwind(AssertUnwindSafe(|| work(&opened)));
        if let Some(error) = opened.files.failed_sync() {
            *self.opened.lock() = Err(error.to_string());
            return Err(error);
        }
        result.unwrap_or_else(|panic| resume_unwind(panic)).map_err(|error| opened.files.explain(error))
    }

    #[cfg(test)]
    pub(crate) fn fail_next_sync(&self) {
        self.opened().unwrap().files.fail_next_sync();
    }

    /// For work that reads entries. The engine remembers each thread's last block by its place alone, and a log that
    /// was cut or replaced has other bytes there.
    fn run_on_new_thread<T: Send + 'static>(
        self: Arc<Self>,
        work: impl FnOnce(&Self) -> io::Result<T> + Send + 'static,
    ) -> BoxFuture<'static, io::Result<T>> {
        let task = tokio::task::spawn_blocking(move || {
            let outcome = std::thread::scope(|scope| scope.spawn(|| work(&self)).join());
            outcome.unwrap_or_else(|panic| resume_unwind(panic))
        });
        Box::pin(async move {
            match task.await {
                // The runtime is shutting down, which is no fault of the disk.
                Err(error) if error.is_cancelled() => std::future::pending().await,
                result => result?,
            }
        })
    }

    fn write_or_break(&self, writes: &[LogWrite]) -> io::Result<()> {
        if writes.iter().any(LogWrite::forgets) {
            match self.reopened() {
                // The folder is missing if an earlier attempt to start afresh failed halfway.
                Err(error) if error.kind() == io::ErrorKind::InvalidData || !self.folder.exists() => {
                    self.start_afresh()?
                }
                other => drop(other?),
            }
        }
        self.guarded(|opened| opened.write_synced(writes))
    }

    fn start_afresh(&self) -> io::Result<()> {
        let mut names = (1..).map(|number: u32| self.folder.with_extension(format!("damaged-{number}")));
        let aside = names.find(|name| !name.exists()).expect("some name is free");
        // An earlier attempt may have got as far as this.
        if self.folder.exists() {
            fs::rename(&self.folder, &aside)?;
            tracing::warn!("the damaged log is now {}, and can be removed", aside.display());
        }
        fs::create_dir(&self.folder)?;
        let opened = Opened::new(&self.folder, self.find).inspect_err(|_| _ = fs::remove_dir_all(&self.folder))?;
        *self.opened.lock() = Ok(opened);
        Ok(())
    }
}

impl Opened {
    fn new(folder: &Path, find: FindAttachments) -> io::Result<Arc<Self>> {
        // The engine syncs the names inside its folder, but not the folder's own.
        File::open(folder.parent().unwrap_or(folder))?.sync_all()?;
        let config = Config {
            dir: folder.to_str().ok_or_else(|| io::Error::other("the log's path is not valid UTF-8"))?.to_owned(),
            target_file_size: ReadableSize::mb(32),
            purge_threshold: ReadableSize::mb(256),
            // Large entries are columns that are compressed already.
            batch_compression_threshold: ReadableSize(0),
            // Files kept for reuse would hold their space for ever.
            enable_log_recycle: false,
            // The engine then asks to cut a file wherever it cannot read on, and `Files` decides whether it may.
            recovery_mode: RecoveryMode::TolerateAnyCorruption,
            ..Config::default()
        };
        let files = Files::open(folder)?;
        let engine = Engine::open_with_file_system(config, Arc::new(files.clone())).map_err(|error| match error {
            // Such as the folder being locked by another process.
            raft_engine::Error::Other(error) => io::Error::other(error),
            error => files.explain(error),
        })?;
        files.settle()?;
        let attachments = Attachments { folder: folder.to_owned(), find };
        Ok(Arc::new(Self { engine, files, attachments, writing: Mutex::new(()), reading: Mutex::new(()) }))
    }

    fn load(&self, group: GroupId) -> io::Result<Option<StoredLog>> {
        let Some(state) = self.engine.get(group.into(), STATE_KEY) else { return Ok(None) };
        let state = LogState::decode(&*state)?;
        let last_index = self.engine.last_index(group.into()).unwrap_or(0);
        let entries = self.entries(group, first_index(&state)..last_index + 1)?;
        Ok(Some(StoredLog { state, entries }))
    }

    /// The caller holds `reading`.
    fn entries(&self, group: GroupId, indexes: Range<u64>) -> io::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        if !indexes.is_empty() {
            let Range { start, end } = indexes;
            let fetched = self.engine.fetch_entries_to::<Entries>(group.into(), start, end, None, &mut entries);
            if fetched.map_err(|error| self.files.explain(error))? as u64 != end - start {
                return Err(missing(group, &indexes));
            }
        }
        entries.iter_mut().try_for_each(|entry| self.attachments.restore(entry))?;
        Ok(entries)
    }

    fn write_synced(&self, writes: &[LogWrite]) -> raft_engine::Result<()> {
        let (_writing, mut batch) = (self.writing.lock(), LogBatch::default());
        for write in writes {
            let group = write.group.into();
            if write.reset {
                batch.add_command(group, Command::Clean);
            }
            let stubs = self.attachments.detach(write.group, &write.entries)?;
            batch.add_entries::<Entries>(group, stubs.as_ref().unwrap_or(&write.entries))?;
            if let Some(state) = &write.state {
                batch.put(group, STATE_KEY.to_vec(), state.encode_to_vec())?;
                batch.add_command(group, Command::Compact { index: first_index(state) });
            }
        }
        self.engine.write(&mut batch, true).map(drop)
    }

    /// The caller holds `reading`.
    fn sweep_attachments(&self) -> io::Result<()> {
        let _writing = self.writing.lock();
        self.attachments.sweep(|group, index| {
            let span = self.engine.first_index(group.into()).zip(self.engine.last_index(group.into()));
            span.is_some_and(|(first, last)| (first..=last).contains(&index))
        })
    }

    fn reclaim(&self, idle: bool) -> raft_engine::Result<()> {
        let _reading = self.reading.lock();
        self.sweep_attachments()?;
        if !idle {
            return self.engine.purge_expired_files().map(drop);
        }
        // An ordinary purge leaves everything under its threshold. This copies what is live and drops the rest.
        let _writing = self.writing.lock();
        let purger = self.engine.purge_manager();
        purger.must_rewrite_append_queue(None, None);
        purger.must_rewrite_rewrite_queue();
        purger.must_purge_all_stale();
        Ok(())
    }
}

fn first_index(state: &LogState) -> u64 {
    state.base.as_ref().map_or(0, |base| base.index) + 1
}

impl Log for EngineLog {
    fn load(self: Arc<Self>, group: GroupId) -> BoxFuture<'static, io::Result<Option<StoredLog>>> {
        self.run_on_new_thread(move |log| {
            let log = log.reopened()?;
            let _reading = log.reading.lock();
            log.load(group).or_else(|_| {
                // If the replica is running, its log may merely have been cut meanwhile.
                let _writing = log.writing.lock();
                log.load(group)
            })
        })
    }

    fn write(self: Arc<Self>, writes: Arc<[LogWrite]>) -> BoxFuture<'static, io::Result<()>> {
        Box::pin(async move {
            let outcome = catch_unwind(AssertUnwindSafe(|| self.write_or_break(&writes)));
            outcome.unwrap_or_else(|_| Err(io::Error::other("the engine panicked")))
        })
    }

    fn read(self: Arc<Self>, group: GroupId, indexes: Range<u64>) -> BoxFuture<'static, io::Result<Vec<Entry>>> {
        self.run_on_new_thread(move |log| {
            let log = log.opened()?;
            let _reading = log.reading.lock();
            log.entries(group, indexes)
        })
    }

    fn reclaim(self: Arc<Self>, idle: bool) -> BoxFuture<'static, io::Result<()>> {
        self.run_on_new_thread(move |log| log.guarded(|opened| opened.reclaim(idle)))
    }
}
