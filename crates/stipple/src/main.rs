//! The `stipple` command line. Every failure ends as one line on standard error and a non-zero exit.

use std::process::ExitCode;

use anyhow::Result;
use stipple::arguments::{Arguments, Command};
use stipple::logging;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The allocator hands a block over 32 MiB straight back to the system, and a buffer that grows to hold a full batch
/// passes that size. Clearing fresh pages for each batch would then take longer than filling them.
const REUSED_BLOCK_KIBIBYTES_MAX: std::ffi::c_long = 128 << 10;

/// At every restart the log's engine warns of corruption, on meeting the space that it had reserved at a file's end.
/// Real damage keeps a replica from opening, which is logged as an error.
const SERVER_LOG_FILTER: &str = "warn,stipple=info,raft_engine::file_pipe_log::pipe_builder=error";
/// The Kafka client logs each failure that it also returns.
const CLIENT_LOG_FILTER: &str = "warn,rskafka=off";

fn main() -> ExitCode {
    for option in [mimalloc::sys::mi_option_arena_purge_immediate_size, mimalloc::sys::mi_option_remap_threshold] {
        mimalloc::option_set(option, REUSED_BLOCK_KIBIBYTES_MAX);
    }
    match run(Arguments::read()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            logging::report_failure(&error);
            ExitCode::FAILURE
        }
    }
}

fn run(Arguments { command, log_format }: Arguments) -> Result<()> {
    let is_server = matches!(command, Command::Serve(_) | Command::Node(_));
    logging::start(log_format, if is_server { SERVER_LOG_FILTER } else { CLIENT_LOG_FILTER });
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    if is_server {
        runtime.worker_threads(stipple_host::serving_threads());
    }
    let runtime = runtime.enable_all().thread_stack_size(stipple_host::THREAD_STACK_BYTES).build()?;
    let result = runtime.block_on(command.run());
    // Every acknowledged write is durable already, so there is nothing to wait for.
    runtime.shutdown_background();
    result
}
