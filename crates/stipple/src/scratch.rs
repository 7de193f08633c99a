//! An empty database inside the calling process, against which the client library's documentation runs its examples.

use std::net::Ipv4Addr;

use anyhow::Result;
use tokio::net::TcpListener;

use crate::process;
use crate::topology::{CACHE_MEGABYTES_DEFAULT, Topology};

/// Gives `example` the connection string of a new server on a free port, and removes the server when it returns.
pub fn run(example: impl AsyncFnOnce(&str) -> Result<()>) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime.enable_all().thread_stack_size(stipple_host::THREAD_STACK_BYTES).build()?;
    runtime.block_on(async {
        let clients = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = clients.local_addr()?;
        let topology = Topology::single(address.port(), CACHE_MEGABYTES_DEFAULT)?;
        let _node = process::start(&topology, &topology.nodes()[0], None, folder.path(), Some(clients), None).await?;
        example(&format!("mongodb://{address}")).await
    })
}
