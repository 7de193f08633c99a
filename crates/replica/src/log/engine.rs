//! The log on a real disk, kept by `raft-engine`.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use prost::Message as _;
use raft::eraftpb::Entry;
use raft_engine::{Command, Config, Engine, LogBatch, MessageExt, ReadableSize};
use stipple_proto::LogState;
use stipple_rpc::GroupId;

use super::{Log, LogWrite, StoredLog, missing};

const STATE_KEY: &[u8] = b"state";

pub struct EngineLog {
    engine: Engine,
    /// The engine's forced rewrite is not safe beside a write.
    writing: Mutex<()>,
    /// Held to move or remove files, and to read from them.
    files: Mutex<()>,
}

struct Entries;

impl MessageExt for Entries {
    type Entry = Entry;

    fn index(entry: &Entry) -> u64 {
        entry.index
    }
}

impl EngineLog {
    /// Opens the log in `folder`, or starts one there. This blocks while it reads the log through.
    pub fn open(folder: &Path) -> io::Result<Arc<Self>> {
        fs::create_dir_all(folder)?;
        let folder = folder.canonicalize()?;
        // The engine syncs the names inside its folder, but not the folder's own.
        File::open(folder.parent().unwrap_or(&folder))?.sync_all()?;
        let config = Config {
            dir: folder.to_str().ok_or_else(|| io::Error::other("the log's path is not valid UTF-8"))?.to_owned(),
            target_file_size: ReadableSize::mb(32),
            purge_threshold: ReadableSize::mb(256),
            // Large entries are columns that are compressed already.
            batch_compression_threshold: ReadableSize(0),
            // Files kept for reuse would hold their space for ever.
            enable_log_recycle: false,
            ..Config::default()
        };
        let engine = Engine::open(config).map_err(io::Error::other)?;
        Ok(Arc::new(Self { engine, writing: Mutex::new(()), files: Mutex::new(()) }))
    }

    /// The engine panics when a sync fails, which becomes an error here.
    fn run<T: Send + 'static>(
        self: Arc<Self>,
        work: impl FnOnce(&Self) -> io::Result<T> + Send + 'static,
    ) -> BoxFuture<'static, io::Result<T>> {
        let task = tokio::task::spawn_blocking(move || work(&self));
        Box::pin(async move {
            match task.await {
                // The runtime is shutting down, which is no fault of the disk.
                Err(error) if error.is_cancelled() => std::future::pending().await,
                result => result?,
            }
        })
    }

    fn entries(&self, group: GroupId, indexes: Range<u64>) -> io::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        if !indexes.is_empty() {
            let _files = self.files.lock();
            let Range { start, end } = indexes;
            let fetched = self.engine.fetch_entries_to::<Entries>(group.into(), start, end, None, &mut entries);
            if fetched.map_err(io::Error::other)? as u64 != end - start {
                return Err(missing(group, &indexes));
            }
        }
        Ok(entries)
    }

    fn write_synced(&self, writes: Vec<LogWrite>) -> raft_engine::Result<()> {
        let mut batch = LogBatch::default();
        for write in writes {
            let group = write.group.into();
            if write.reset {
                batch.add_command(group, Command::Clean);
            }
            batch.add_entries::<Entries>(group, &write.entries)?;
            if let Some(state) = write.state {
                batch.put(group, STATE_KEY.to_vec(), state.encode_to_vec())?;
                batch.add_command(group, Command::Compact { index: first_index(&state) });
            }
        }
        let _writing = self.writing.lock();
        self.engine.write(&mut batch, true).map(drop)
    }
}

fn first_index(state: &LogState) -> u64 {
    state.base.as_ref().map_or(0, |base| base.index) + 1
}

impl Log for EngineLog {
    fn load(self: Arc<Self>, group: GroupId) -> BoxFuture<'static, io::Result<Option<StoredLog>>> {
        self.run(move |log| {
            let Some(state) = log.engine.get(group.into(), STATE_KEY) else { return Ok(None) };
            let state = LogState::decode(&*state)?;
            let last_index = log.engine.last_index(group.into()).unwrap_or(0);
            let entries = log.entries(group, first_index(&state)..last_index + 1)?;
            Ok(Some(StoredLog { state, entries }))
        })
    }

    fn write(self: Arc<Self>, writes: Vec<LogWrite>) -> BoxFuture<'static, io::Result<()>> {
        self.run(|log| log.write_synced(writes).map_err(io::Error::other))
    }

    fn read(self: Arc<Self>, group: GroupId, indexes: Range<u64>) -> BoxFuture<'static, io::Result<Vec<Entry>>> {
        self.run(move |log| log.entries(group, indexes))
    }

    fn reclaim(self: Arc<Self>, idle: bool) -> BoxFuture<'static, io::Result<()>> {
        self.run(move |log| {
            let _files = log.files.lock();
            if !idle {
                return log.engine.purge_expired_files().map(drop).map_err(io::Error::other);
            }
            // An ordinary purge leaves everything under its threshold. This copies what is live and drops the rest.
            let _writing = log.writing.lock();
            let purger = log.engine.purge_manager();
            purger.must_rewrite_append_queue(None, None);
            purger.must_rewrite_rewrite_queue();
            purger.must_purge_all_stale();
            Ok(())
        })
    }
}
