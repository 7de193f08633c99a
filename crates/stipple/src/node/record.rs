//! The node's record on disk. No one sees a change before it is durable.
//!
//! No other node can replace the record, so it is kept twice. Each copy is a format tag, a CRC-32C and a `NodeRecord`, and is
//! replaced atomically. The second is written after the first, so it can lack only a change that no one has seen.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use prost::Message;
use stipple_host::{Disk, Host};
use stipple_proto::NodeRecord;
use stipple_replica::Fault;
use tokio::sync::{Mutex, watch};
use tokio::time::sleep;

pub const COPIES: [&str; 2] = ["node", "node.copy"];
const DRAFT: &str = "node.new";
const FORMAT: &[u8; 8] = b"STPLNOD1";
const RETRY_PAUSE: Duration = Duration::from_millis(500);

pub struct Record {
    host: Host,
    current: watch::Sender<Arc<NodeRecord>>,
    writing: Mutex<()>,
}

impl Record {
    /// Reads the record, and mends a bad copy. An empty folder gets a new one, with a new id.
    pub async fn open(host: Host) -> Result<Self, Fault> {
        let disk = host.disk.clone();
        let found = host.workers.blocking(move || read(&*disk)).await?;
        let is_new = found.is_none();
        let record =
            Self { host, current: watch::Sender::new(found.unwrap_or_default().into()), writing: Mutex::default() };
        if is_new {
            let folder = record.host.random().max(1);
            record.try_change(|record| record.folder = folder).await?;
        }
        Ok(record)
    }

    pub fn get(&self) -> Arc<NodeRecord> {
        self.current.borrow().clone()
    }

    pub fn watch(&self) -> watch::Receiver<Arc<NodeRecord>> {
        self.current.subscribe()
    }

    pub async fn wait_until(&self, mut holds: impl FnMut(&NodeRecord) -> bool) {
        // The sender lives in `self`, so the wait cannot fail.
        _ = self.watch().wait_for(|record| holds(record)).await;
    }

    /// Makes one attempt. After a failure, a restart may find the record with or without the change.
    pub async fn try_change(&self, change: impl FnOnce(&mut NodeRecord)) -> io::Result<()> {
        let _writing = self.writing.lock().await;
        let mut record = NodeRecord::clone(&self.get());
        change(&mut record);
        let (host, bytes) = (self.host.clone(), encode(&record));
        let store = move || match write(&*host.disk, &bytes) {
            Err(error) if stipple_host::is_full(&error) && host.space.ran_out() => write(&*host.disk, &bytes),
            outcome => outcome,
        };
        self.host.workers.blocking(store).await?;
        self.current.send_replace(Arc::new(record));
        Ok(())
    }

    /// Tries until the disk takes it.
    pub async fn change(&self, change: impl Fn(&mut NodeRecord)) {
        let mut has_warned = false;
        while let Err(error) = self.try_change(&change).await {
            if !std::mem::replace(&mut has_warned, true) {
                tracing::warn!("cannot write the file {}, and will keep trying: {error}", COPIES[0]);
            }
            sleep(RETRY_PAUSE).await;
        }
    }
}

fn read(disk: &dyn Disk) -> Result<Option<NodeRecord>, Fault> {
    let names = disk.list(Path::new(""))?;
    let copies = COPIES.map(|name| disk.read(Path::new(name), 0, usize::MAX).ok().and_then(|bytes| decode(&bytes)));
    let Some(record) = copies.iter().flatten().next() else {
        let is_used = |name: &String| COPIES.contains(&name.as_str()) || name == "config" || name.starts_with("shard-");
        if names.iter().any(is_used) {
            return Err(
                format!("neither {} nor {} can be read, so its replicas are unknown", COPIES[0], COPIES[1]).into()
            );
        }
        return Ok(None);
    };
    if copies[0] != copies[1] {
        // The node is about to act on this copy, so it must not fall back to an older one later.
        write(disk, &encode(record))
            .or_else(|error| if stipple_host::is_full(&error) { Ok(()) } else { Err(error) })?;
    }
    Ok(Some(record.clone()))
}

fn write(disk: &dyn Disk, bytes: &[u8]) -> io::Result<()> {
    COPIES.iter().try_for_each(|name| {
        disk.write_synced(Path::new(DRAFT), bytes)?;
        disk.rename(Path::new(DRAFT), Path::new(name))?;
        disk.sync_folder(Path::new(""))
    })
}

fn encode(record: &NodeRecord) -> Vec<u8> {
    let body = record.encode_to_vec();
    [FORMAT.as_slice(), &crc32c::crc32c(&body).to_le_bytes(), &body].concat()
}

fn decode(bytes: &[u8]) -> Option<NodeRecord> {
    let (checksum, body) = bytes.strip_prefix(FORMAT)?.split_first_chunk()?;
    (u32::from_le_bytes(*checksum) == crc32c::crc32c(body)).then(|| NodeRecord::decode(body).ok())?
}
