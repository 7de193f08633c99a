//! The audit log: a line of JSON for each login, refusal and administrative command, kept while logins are on.
//!
//! Each [`Topic`] has files of its own, and a command is announced only once it is allowed, so nobody can push out the
//! record of a kind of command that they may not run. A line that cannot be written goes to the node's log instead: a
//! full disk must not stop the commands that would free it.

use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use bson::{DateTime, Document, doc};
use parking_lot::Mutex;
use stipple_document::{Code, Doc, Error, Writer};
use stipple_host::{Disk, FileWriter};

use super::{Login, log_line, redacted};
use crate::Router;
use crate::request::Request;

const FOLDER: &str = "audit";
const FILE_BYTES_MAX: usize = 4 << 20;
/// Of each series. The oldest is removed.
const FILES_MAX: usize = 32;
/// A longer field is shown by its type and size.
const FIELD_BYTES_MAX: usize = 16 << 10;
const FIELDS_MAX: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Topic {
    /// Logins and refusals, which alone are not synced.
    Access,
    /// Changes to users and roles.
    Accounts,
    /// The other administrative commands.
    Commands,
}

pub struct AuditLog {
    disk: Arc<dyn Disk>,
    /// In the order of the topics.
    series: [Mutex<Series>; 3],
}

/// Files named `NAME-NUMBER.jsonl`. Each start of the node begins another.
struct Series {
    name: &'static str,
    file: Option<Box<dyn FileWriter>>,
    file_bytes: usize,
}

impl AuditLog {
    pub fn new(disk: Arc<dyn Disk>) -> AuditLog {
        let series = |name| Mutex::new(Series { name, file: None, file_bytes: 0 });
        AuditLog { disk, series: ["access", "accounts", "commands"].map(series) }
    }

    fn append(&self, line: &str, topic: Topic) -> io::Result<()> {
        let mut series = self.series[topic as usize].lock();
        // After a failure the file may end in half a line, so it is not put back.
        let mut file = match series.file.take().filter(|_| series.file_bytes < FILE_BYTES_MAX) {
            Some(file) => file,
            None => series.begin_file(&*self.disk)?,
        };
        file.append(line.as_bytes())?;
        if topic != Topic::Access {
            file.sync()?;
        }
        (series.file, series.file_bytes) = (Some(file), series.file_bytes + line.len());
        Ok(())
    }
}

impl Series {
    fn begin_file(&mut self, disk: &dyn Disk) -> io::Result<Box<dyn FileWriter>> {
        let folder = Path::new(FOLDER);
        let path = |number: u64| folder.join(format!("{}-{number:08}.jsonl", self.name));
        let number =
            |name: &String| name.strip_prefix(self.name)?.strip_prefix('-')?.strip_suffix(".jsonl")?.parse().ok();
        disk.create_folder(folder)?;
        let numbers: Vec<u64> = disk.list(folder)?.iter().filter_map(number).collect();
        // While the disk is full, each line would otherwise begin an empty file and remove a full one.
        let is_empty = |last: &u64| disk.read(&path(*last), 0, 1).is_ok_and(|start| start.is_empty());
        let next = numbers.last().map_or(1, |last| last + u64::from(!is_empty(last)));
        let file = disk.create(&path(next))?;
        numbers.iter().filter(|old| **old + FILES_MAX as u64 <= next).try_for_each(|old| disk.remove(&path(*old)))?;
        disk.sync_folder(folder)?;
        self.file_bytes = 0;
        Ok(file)
    }
}

impl Request<'_> {
    /// Notes that an administrative command has been allowed. It comes before any change, since a crash or a lost client
    /// may leave the command with no other line.
    pub async fn announce(&self, topic: Topic) {
        if self.authority.member().is_some() && self.announced.set(topic).is_ok() {
            Box::pin(self.audit("started", None, topic)).await;
        }
    }

    /// Notes the end of a command that was announced or refused.
    pub async fn audit_outcome(&self, failure: Option<&Error>) {
        let (event, topic) = match (self.announced.get(), failure) {
            (Some(&topic), None) => ("succeeded", topic),
            (Some(&topic), Some(_)) => ("failed", topic),
            (None, Some(error)) if error.code == Code::Unauthorized => ("refused", Topic::Access),
            (None, _) => return,
        };
        Box::pin(self.audit(event, failure, topic)).await;
    }

    /// Does nothing for a request that has no user.
    async fn audit(&self, event: &str, failure: Option<&Error>, topic: Topic) {
        let Some(member) = self.authority.member() else { return };
        let mut entry = self.router.audit_entry(event, self.connection.address, &member.login);
        entry.insert("database", format!("{:.100}", self.database));
        // A refused command may hold documents, which are not for this log.
        entry.insert("command", shown(self, if topic == Topic::Access { 0 } else { FIELDS_MAX }));
        if let Some(error) = failure {
            entry.extend(doc! {"code": error.code.0, "error": format!("{:.1000}", error.message)});
        }
        self.router.audit(entry, topic).await;
    }
}

impl Router {
    pub(super) async fn audit_login(&self, peer: Option<SocketAddr>, login: &Login, is_right: bool) {
        if self.needs_login() {
            let event = if is_right { "loggedIn" } else { "loginFailed" };
            self.audit(self.audit_entry(event, peer, login), Topic::Access).await;
        }
    }

    fn audit_entry(&self, event: &str, peer: Option<SocketAddr>, login: &Login) -> Document {
        let time = DateTime::from_millis(self.now_ms()).try_to_rfc3339_string().unwrap_or_default();
        doc! {"time": time, "event": event, "user": login.to_string(), "client": peer.map(|peer| peer.to_string())}
    }

    async fn audit(&self, entry: Document, topic: Topic) {
        let json = log_line(entry);
        let log = self.access.audit.clone();
        let write = move || {
            if let Err(error) = log.append(&format!("{json}\n"), topic) {
                tracing::warn!(%error, entry = %json, "cannot write the audit log");
            }
        };
        self.host.workers.blocking(write).await;
    }
}

/// The command's first field and some of its own others, each cut short on its own, so that one cannot hide another.
fn shown(request: &Request, fields_max: usize) -> Document {
    let mut shown = Document::new();
    for (name, value) in request.body.fields().take(1).chain(request.own_fields().take(fields_max)) {
        let (name, mut alone) = (format!("{name:.100}"), Writer::new());
        if value.bytes.len() <= FIELD_BYTES_MAX {
            alone.put(&name, value);
        }
        match Document::from_reader(redacted(Doc::trusted(&alone.into_buffer())).as_bytes()) {
            Ok(field) if !field.is_empty() => shown.extend(field),
            _ => _ = shown.insert(name, format!("<{} of {} bytes>", value.kind.name(), value.bytes.len())),
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use stipple_host::MemoryDisk;

    use super::*;

    #[test]
    fn old_files_go_but_neither_logins_nor_a_full_disk_push_commands_out() {
        let disk = Arc::new(MemoryDisk::default());
        AuditLog::new(disk.clone()).append("first\n", Topic::Commands).unwrap();
        (0..FILES_MAX + 3).for_each(|_| AuditLog::new(disk.clone()).append("login\n", Topic::Access).unwrap());
        let names = disk.list(Path::new(FOLDER)).unwrap();
        assert_eq!((names.len(), &*names[0]), (FILES_MAX + 1, "access-00000004.jsonl"));

        disk.set_capacity(disk.used_bytes());
        let log = AuditLog::new(disk.clone());
        assert!((0..2 * FILES_MAX).all(|_| log.append("second\n", Topic::Commands).is_err()));
        assert_eq!(disk.read(Path::new("audit/commands-00000001.jsonl"), 0, 100).unwrap(), b"first\n");
    }
}
