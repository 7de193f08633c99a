//! What a router is told of the real process and machine under it. Facts that come from `/proc` are left out where
//! there is none.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use stipple_document::{ValueBuf, Writer};
use stipple_router::Process;

use crate::recent_log::RecentLog;
use crate::topology::Address;

/// A field's name, the file that tells it, and the label of its line there.
type Source = (&'static str, &'static str, &'static str);

const SYSTEM_FACTS: [(&str, &[Source]); 2] = [
    (
        "os",
        &[
            ("type", "/proc/sys/kernel/ostype", ""),
            ("name", "/etc/os-release", "PRETTY_NAME="),
            ("version", "/proc/sys/kernel/osrelease", ""),
        ],
    ),
    (
        "extra",
        &[
            ("versionString", "/proc/version", ""),
            ("kernelVersion", "/proc/sys/kernel/osrelease", ""),
            ("cpuString", "/proc/cpuinfo", "model name"),
            ("cpuFrequencyMHz", "/proc/cpuinfo", "cpu MHz"),
            ("cpuFeatures", "/proc/cpuinfo", "flags"),
        ],
    ),
];

pub struct ThisProcess {
    socket: SocketAddr,
    address: String,
    folder: PathBuf,
}

impl ThisProcess {
    /// `address` tells this node from the others, all of which may listen on `0.0.0.0`.
    pub fn new(address: &Address, socket: SocketAddr, folder: &Path) -> Self {
        Self { socket, address: address.to_string(), folder: folder.to_owned() }
    }
}

impl Process for ThisProcess {
    fn address(&self) -> &str {
        &self.address
    }

    fn describe_options(&self, reply: &mut Writer) {
        let words = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
        words.fold(reply.open_array("argv"), Writer::push).close().open_doc("parsed");
        reply
            .open_doc("net")
            .put("bindIp", self.socket.ip().to_string())
            .put("port", i32::from(self.socket.port()))
            .close();
        reply.open_doc("storage").put("dbPath", &*self.folder.to_string_lossy()).close().close();
    }

    fn describe_machine(&self, reply: &mut Writer) {
        reply.open_doc("system").put("currentTime", ValueBuf::date(bson::DateTime::now().timestamp_millis()));
        if let Some(name) = fact("/proc/sys/kernel/hostname", "") {
            reply.put("hostname", format!("{name}:{}", self.socket.port()));
        }
        reply.put("cpuAddrSize", usize::BITS as i32);
        if let Some(size) = megabytes("/proc/meminfo", "MemTotal:") {
            reply.put("memSizeMB", i64::from(size));
        }
        let processors = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        if let count @ 1.. = processors.lines().filter(|line| line.starts_with("processor")).count() {
            reply.put("numCores", count as i32);
        }
        if let Ok(cores) = std::thread::available_parallelism() {
            reply.put("numCoresAvailableToProcess", cores.get() as i32);
        }
        reply.put("cpuArch", std::env::consts::ARCH).close();
        for (section, facts) in SYSTEM_FACTS {
            reply.open_doc(section);
            for (name, value) in facts.iter().filter_map(|(name, path, label)| Some((name, fact(path, label)?))) {
                reply.put(name, value);
            }
            reply.close();
        }
    }

    fn describe_usage(&self, reply: &mut Writer) {
        reply.put("pid", i64::from(std::process::id())).open_doc("mem").put("bits", usize::BITS as i32);
        let [resident, mapped] = ["VmRSS:", "VmSize:"].map(|label| megabytes("/proc/self/status", label));
        if let Some((resident, mapped)) = resident.zip(mapped) {
            reply.put("resident", resident).put("virtual", mapped);
        }
        reply.put("supported", resident.is_some()).close().open_doc("extra_info");
        if let Some([user, system]) = processor_micros() {
            reply.put("user_time_us", user).put("system_time_us", system);
        }
        if let Some(threads) = fact("/proc/self/status", "Threads:").and_then(|text| text.parse::<i64>().ok()) {
            reply.put("threads", threads);
        }
        if let Ok(files) = std::fs::read_dir("/proc/self/fd") {
            reply.put("open_files", files.count() as i64);
        }
        reply.close();
    }

    fn describe_log(&self, reply: &mut Writer) {
        RecentLog::describe(reply);
    }
}

/// The value on a file's first line that starts with `label`.
fn fact(path: &str, label: &str) -> Option<String> {
    let text = std::fs::read_to_string(path).ok()?;
    Some(text.lines().find_map(|line| line.strip_prefix(label))?.trim_matches([' ', '\t', ':', '"']).to_owned())
}

fn megabytes(path: &str, label: &str) -> Option<i32> {
    (fact(path, label)?.strip_suffix(" kB")?.parse::<u64>().ok()? >> 10).try_into().ok()
}

/// The time spent in the process's own code, and in the kernel for it.
fn processor_micros() -> Option<[i64; 2]> {
    /// Linux reports in hundredths of a second, whatever its own timer's rate.
    const TICK_MICROS: i64 = 10_000;
    let text = std::fs::read_to_string("/proc/self/stat").ok()?;
    // They are fields 14 and 15. The second is a name in brackets, which may hold spaces.
    let mut ticks = text.rsplit_once(')')?.1.split_whitespace().skip(11).map(|field| field.parse::<i64>().ok());
    Some([ticks.next()?? * TICK_MICROS, ticks.next()?? * TICK_MICROS])
}
