//! Carries a snapshot from a leader to a follower, a piece at a time.
//!
//! The follower stages the files, and then takes three durable steps:
//! 1. The log notes that this snapshot may be installed.
//! 2. The state machine installs it.
//! 3. Raft is told, the log is reset to continue from it, and only then does the leader get an acknowledgement.
//!
//! After a crash between the last two, the note lets recovery reset the log. Installing before Raft agrees is safe,
//! because a snapshot holds only what is committed.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use stipple_host::{Disk, FileWriter};
use stipple_proto::replica_request::Body;
use stipple_proto::{ReplicaRequest, ReplicaResponse, SnapshotEnd, SnapshotPiece};
use stipple_rpc::{Error, GroupClient, GroupId, ReplicaId, Service, node_of};

use crate::apply::Machine;
use crate::inbox::GroupEvent;
use crate::{Group, Snapshot, SnapshotFile};

fn stopped() -> Error {
    Error::internal("the replica has stopped, is damaged, or has no room")
}

pub(crate) fn staging_folder(group: GroupId) -> PathBuf {
    PathBuf::from(format!("incoming/{group}"))
}

pub(crate) struct Transfer {
    pub group: Group,
    pub machine: Machine,
    pub client: GroupClient,
    pub leader: ReplicaId,
    pub term: u64,
    pub to: ReplicaId,
    pub piece_bytes_max: usize,
}

impl Transfer {
    pub async fn send(&self) -> Result<(), Error> {
        let snapshot = self.machine.snapshot().await.ok_or_else(stopped)?;
        let base = self.group.ask(|answer| GroupEvent::Locate(snapshot.index, answer)).await.ok_or_else(stopped)?;
        let base = base.ok_or_else(|| Error::internal("the log no longer reaches back to the snapshot"))?;
        let transfer = self.group.host().random();
        let (leader, term, to, mut pieces) = (self.leader, self.term, self.to, 0);
        for SnapshotFile { name, contents: file } in snapshot.files {
            let bytes = file.bytes();
            for piece in bytes.chunks(self.piece_bytes_max).chain(bytes.is_empty().then_some(bytes)) {
                let contents = Bytes::copy_from_slice(piece);
                self.call(Body::Piece(SnapshotPiece { transfer, sequence: pieces, name: name.clone(), contents, to }))
                    .await?;
                pieces += 1;
            }
            file.release();
        }
        self.call(Body::End(SnapshotEnd { transfer, pieces, leader, term, base: Some(base), to })).await
    }

    async fn call(&self, body: Body) -> Result<(), Error> {
        self.client.call_node(node_of(self.to), ReplicaRequest { body: Some(body) }).await.map(drop)
    }
}

/// Answers the requests that are meant for a replica itself, and not for its state machine.
pub(crate) struct Receiver {
    group: Group,
    machine: Machine,
    staging: Arc<Mutex<Staging>>,
}

impl Receiver {
    pub fn new(group: Group, machine: Machine) -> Self {
        let (disk, folder) = (group.host().disk.clone(), staging_folder(group.id()));
        let staging = Staging { disk, folder, transfer: 0, pieces: 0, names: Vec::new(), file: None };
        Self { group, machine, staging: Arc::new(Mutex::new(staging)) }
    }

    async fn stage<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Staging) -> io::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        let staging = self.staging.clone();
        let work = move || {
            let staging = &mut *staging.lock();
            work(staging).inspect_err(|error| {
                // Half a snapshot must not keep the disk full.
                if stipple_host::is_full(error) {
                    let _ = staging.clear();
                }
            })
        };
        let result = self.group.blocking(work).await.ok_or_else(stopped)?;
        result.map_err(|error| Error::internal(format!("cannot stage a snapshot: {error}")))
    }

    async fn install(self: Arc<Self>, end: SnapshotEnd, files: Vec<SnapshotFile>) -> Option<()> {
        let base = end.base.clone()?;
        let index = base.index;
        if self.group.ask(|answer| GroupEvent::SnapshotStaged(base, answer)).await? {
            self.machine.install(Snapshot { index, files }).await?;
            tracing::info!(group = self.group.id(), index, "installed a snapshot");
        }
        self.group.report(GroupEvent::SnapshotReceived(end));
        Some(())
    }
}

impl Service for Receiver {
    type Request = ReplicaRequest;

    async fn handle(self: Arc<Self>, request: ReplicaRequest) -> Result<ReplicaResponse, Error> {
        match request.body.ok_or_else(|| Error::internal("this version does not know that request"))? {
            Body::Status(_) => return Ok(ReplicaResponse { status: Some(self.group.status()) }),
            Body::Piece(SnapshotPiece { to, .. }) | Body::End(SnapshotEnd { to, .. }) if to != self.group.replica() => {
                return Err(Error::internal("the snapshot is meant for a replica that is gone"));
            }
            Body::Piece(piece) => self.stage(|staging| staging.append(piece)).await?,
            Body::End(end) => {
                let files = self.stage(move |staging| staging.finish(end.transfer, end.pieces)).await?;
                // The steps run on even if the sender goes away.
                let install = self.group.spawn(self.clone().install(end, files));
                install.await.ok().flatten().flatten().ok_or_else(stopped)?;
            }
        }
        Ok(ReplicaResponse::default())
    }
}

/// The files of one transfer. They are numbered, so that a name from the network never becomes a path, and they are
/// not synced, since a transfer starts afresh after a crash.
struct Staging {
    disk: Arc<dyn Disk>,
    folder: PathBuf,
    transfer: u64,
    pieces: u64,
    names: Vec<String>,
    file: Option<Box<dyn FileWriter>>,
}

impl Staging {
    fn append(&mut self, piece: SnapshotPiece) -> io::Result<()> {
        if piece.sequence == 0 {
            self.clear()?;
            self.disk.create_folder(&self.folder)?;
            self.transfer = piece.transfer;
        }
        self.expect(piece.transfer, piece.sequence)?;
        let file = match &mut self.file {
            Some(file) if self.names.last() == Some(&piece.name) => file,
            file => {
                let created = self.disk.create(&self.folder.join(self.names.len().to_string()))?;
                self.names.push(piece.name);
                file.insert(created)
            }
        };
        file.append(&piece.contents)?;
        self.pieces += 1;
        Ok(())
    }

    fn finish(&mut self, transfer: u64, pieces: u64) -> io::Result<Vec<SnapshotFile>> {
        if pieces == 0 {
            return Ok(Vec::new());
        }
        self.expect(transfer, pieces)?;
        let map = |(number, name): (usize, &String)| {
            Ok(SnapshotFile { name: name.clone(), contents: self.disk.map(&self.folder.join(number.to_string()))? })
        };
        let files = self.names.iter().enumerate().map(map).collect::<io::Result<_>>()?;
        self.clear()?;
        Ok(files)
    }

    fn expect(&self, transfer: u64, pieces: u64) -> io::Result<()> {
        let is_current = (transfer, pieces) == (self.transfer, self.pieces);
        if is_current { Ok(()) } else { Err(io::Error::other("the transfer was interrupted")) }
    }

    fn clear(&mut self) -> io::Result<()> {
        (self.pieces, self.file) = (0, None);
        self.names.clear();
        self.disk.remove_folder(&self.folder)
    }
}
