//! The audit log: a line of JSON for each login, refusal and administrative command, kept while logins are on.
//!
//! Commands have files of their own, so that no flood of logins can push them out. A line that cannot be written goes
//! to the node's log instead: a full disk must not stop the commands that would free it.

use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use bson::{Bson, DateTime, Document, doc};
use parking_lot::Mutex;
use stipple_document::{Doc, Error, Writer};
use stipple_host::{Disk, FileWriter};

use super::{Login, redacted};
use crate::Router;
use crate::request::Request;

const FOLDER: &str = "audit";
const FILE_BYTES_MAX: usize = 4 << 20;
/// Of each series. The oldest is removed.
const FILES_MAX: usize = 32;
/// A longer field is shown by its type and size.
const FIELD_BYTES_MAX: usize = 16 << 10;
const FIELDS_MAX: usize = 16;

pub enum Outcome<'a> {
    /// Written before the command runs, since a crash or a lost client may leave it with no other line.
    Started,
    Succeeded,
    Failed(&'a Error),
    Refused(&'a Error),
}

pub struct AuditLog {
    disk: Arc<dyn Disk>,
    commands: Mutex<Series>,
    access: Mutex<Series>,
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
        AuditLog { disk, commands: series("commands"), access: series("access") }
    }

    fn append(&self, line: &str, is_command: bool) -> io::Result<()> {
        let mut series = if is_command { &self.commands } else { &self.access }.lock();
        // After a failure the file may end in half a line, so it is not put back.
        let mut file = match series.file.take().filter(|_| series.file_bytes < FILE_BYTES_MAX) {
            Some(file) => file,
            None => series.begin_file(&*self.disk)?,
        };
        file.append(line.as_bytes())?;
        if is_command {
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

impl Router {
    pub(super) async fn audit_login(&self, peer: Option<SocketAddr>, login: &Login, is_right: bool) {
        if self.needs_login() {
            let event = if is_right { "loggedIn" } else { "loginFailed" };
            self.audit(self.audit_entry(event, peer, login), false).await;
        }
    }

    /// Does nothing for a request that has no user.
    pub(crate) async fn audit_command(&self, request: &Request<'_>, outcome: Outcome<'_>) {
        let Some(member) = request.authority.member() else { return };
        let (event, error) = match outcome {
            Outcome::Started => ("started", None),
            Outcome::Succeeded => ("succeeded", None),
            Outcome::Failed(error) => ("failed", Some(error)),
            Outcome::Refused(error) => ("refused", Some(error)),
        };
        let mut entry = self.audit_entry(event, request.connection.address, &member.login);
        entry.insert("database", format!("{:.100}", request.database));
        // A refused command may hold documents, which are not for this log.
        let is_refused = matches!(outcome, Outcome::Refused(_));
        entry.insert("command", shown(request, if is_refused { 0 } else { FIELDS_MAX }));
        if let Some(error) = error {
            entry.extend(doc! {"code": error.code.0, "error": format!("{:.1000}", error.message)});
        }
        self.audit(entry, !is_refused).await;
    }

    fn audit_entry(&self, event: &str, peer: Option<SocketAddr>, login: &Login) -> Document {
        let time = DateTime::from_millis(self.now_ms()).try_to_rfc3339_string().unwrap_or_default();
        doc! {"time": time, "event": event, "user": login.to_string(), "client": peer.map(|peer| peer.to_string())}
    }

    async fn audit(&self, entry: Document, is_command: bool) {
        // JSON escapes only the first 32 of the characters that a terminal obeys.
        let json = Bson::from(entry).into_relaxed_extjson().to_string().replace(char::is_control, "\u{fffd}");
        let log = self.access.audit.clone();
        let write = move || {
            if let Err(error) = log.append(&format!("{json}\n"), is_command) {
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
        AuditLog::new(disk.clone()).append("first\n", true).unwrap();
        (0..FILES_MAX + 3).for_each(|_| AuditLog::new(disk.clone()).append("login\n", false).unwrap());
        let names = disk.list(Path::new(FOLDER)).unwrap();
        assert_eq!((names.len(), &*names[0]), (FILES_MAX + 1, "access-00000004.jsonl"));

        disk.set_capacity(disk.used_bytes());
        let log = AuditLog::new(disk.clone());
        assert!((0..2 * FILES_MAX).all(|_| log.append("second\n", true).is_err()));
        assert_eq!(disk.read(Path::new("audit/commands-00000001.jsonl"), 0, 100).unwrap(), b"first\n");
    }
}
