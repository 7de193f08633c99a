//! The metrics of one router and its process.

use std::fmt;

use prometheus_client::encoding::NoLabelSet;
use prometheus_client::metrics::MetricType;
use serde::Deserialize;

use super::Page;

const MEGABYTE: f64 = (1 << 20) as f64;
const MICROS_PER_SECOND: f64 = 1e6;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ServerStatus {
    uptime_millis: f64,
    connections: Connections,
    network: Network,
    opcounters: Statements,
    requests: Requests,
    metrics: Metrics,
    #[serde(default)]
    mem: Memory,
    #[serde(default, rename = "extra_info")]
    usage: Usage,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Connections {
    current: f64,
    available: f64,
    total_created: f64,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Network {
    physical_bytes_in: f64,
    physical_bytes_out: f64,
}

#[derive(Debug, Deserialize)]
struct Statements {
    insert: f64,
    update: f64,
    delete: f64,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Requests {
    bounds_micros: Vec<f64>,
    latencies: Vec<Latency>,
    failures: Vec<Failure>,
    slow: f64,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Latency {
    command: String,
    total_micros: f64,
    counts: Vec<u64>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Failure {
    code_name: String,
    count: f64,
}

#[derive(Debug, Deserialize)]
struct Metrics {
    cursor: Cursors,
}

#[derive(Debug, Deserialize)]
struct Cursors {
    open: OpenCursors,
}

#[derive(Debug, Deserialize)]
struct OpenCursors {
    total: f64,
}

/// In megabytes. Like the usage, it is left out where the system does not tell.
#[derive(Debug, Default, Deserialize)]
struct Memory {
    resident: Option<f64>,
}

#[derive(Debug, Default, Deserialize)]
struct Usage {
    user_time_us: Option<f64>,
    system_time_us: Option<f64>,
    threads: Option<f64>,
    open_files: Option<f64>,
}

impl ServerStatus {
    pub(super) fn write(&self, page: &mut Page) -> fmt::Result {
        let Self { connections, network, opcounters, .. } = self;
        let version = [([("version", env!("CARGO_PKG_VERSION"))], 1.0)];
        page.gauges("stipple_build_info", "The version of this node.", version)?;
        page.gauge("stipple_uptime_seconds", "Time since this router started.", self.uptime_millis / 1000.0)?;
        self.requests.write(page)?;
        let statements = [("insert", opcounters.insert), ("update", opcounters.update), ("delete", opcounters.delete)];
        let help = "Documents in inserts, and statements in updates and deletes.";
        page.counters("stipple_write_statements", help, statements.map(|(kind, count)| ([("kind", kind)], count)))?;
        page.gauge("stipple_connections", "Drivers' connections, and HTTP requests in flight.", connections.current)?;
        page.gauge("stipple_connections_available", "How many more the router would take.", connections.available)?;
        page.counter("stipple_connections_opened", "Connections and HTTP requests so far.", connections.total_created)?;
        page.counter("stipple_received_bytes", "Bytes of drivers' messages.", network.physical_bytes_in)?;
        page.counter("stipple_sent_bytes", "Bytes of replies to drivers.", network.physical_bytes_out)?;
        page.gauge("stipple_cursors", "Open cursors.", self.metrics.cursor.open.total)?;
        self.write_process(page)
    }

    fn write_process(&self, page: &mut Page) -> fmt::Result {
        if let Some((user, system)) = self.usage.user_time_us.zip(self.usage.system_time_us) {
            page.counter("process_cpu_seconds", "User and system time.", (user + system) / MICROS_PER_SECOND)?;
        }
        for (name, help, value) in [
            ("process_resident_memory_bytes", "Resident memory.", self.mem.resident.map(|size| size * MEGABYTE)),
            ("process_open_fds", "Open files and sockets.", self.usage.open_files),
            ("process_threads", "Threads.", self.usage.threads),
        ] {
            value.into_iter().try_for_each(|value| page.gauge(name, help, value))?;
        }
        Ok(())
    }
}

impl Requests {
    fn write(&self, page: &mut Page) -> fmt::Result {
        let (name, help) = ("stipple_command_duration_seconds", "How long commands took.");
        let mut family = page.0.encode_descriptor(name, help, None, MetricType::Histogram)?;
        let bounds = self.bounds_micros.iter().map(|bound| bound / MICROS_PER_SECOND).chain([f64::INFINITY]);
        for Latency { command, total_micros, counts } in &self.latencies {
            let buckets: Vec<_> = bounds.clone().zip(counts.iter().copied()).collect();
            let (labels, seconds) = ([("command", command)], total_micros / MICROS_PER_SECOND);
            family.encode_family(&labels)?.encode_histogram::<NoLabelSet>(
                seconds,
                counts.iter().sum(),
                &buckets,
                None,
            )?;
        }
        let failures = self.failures.iter().map(|failure| ([("error", &failure.code_name)], failure.count));
        page.counters("stipple_command_failures", "Commands that failed as a whole.", failures)?;
        page.counter("stipple_slow_queries", "Commands that went to the slow-query log.", self.slow)
    }
}
