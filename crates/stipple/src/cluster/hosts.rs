//! The folders under `hosts/` in the administrator's folder. Each has what one host needs, and no other host's key.

use std::fs;
use std::path::{Path, PathBuf};

use anstream::println;
use anyhow::{Context, Result, ensure};

use crate::certificates::{AUTHORITY, Authority, CERTIFICATE_LIFE, Pair};
use crate::folder;
use crate::topology::{FILE_NAME, HostName, Topology};

pub const FOLDER: &str = "hosts";

#[derive(Clone, Copy, PartialEq)]
pub enum Issue {
    Missing,
    All,
}

pub fn folder_of(directory: &Path, host: &HostName) -> PathBuf {
    // To `rsync`, a colon would make it a remote path.
    directory.join(FOLDER).join(host.as_str().replace(':', "-"))
}

/// Brings every host's folder up to date with the administrator's.
pub fn write(directory: &Path, authority: &Authority, issue: Issue) -> Result<()> {
    let topology = Topology::read(directory)?;
    for node in topology.nodes() {
        let folder = folder_of(directory, node.host());
        for made in [&directory.join(FOLDER), &folder] {
            folder::create_durably(made).with_context(|| format!("cannot make {}", made.display()))?;
        }
        if issue == Issue::All || !Pair::of(&folder, &node.name).certificate.exists() {
            authority.issue(&folder, &node.name, topology.names_of(node))?;
        }
    }
    // These come last, since a `cluster up` in that folder starts a node as soon as it is listed.
    for name in [&format!("{AUTHORITY}.crt"), FILE_NAME] {
        let text = fs::read_to_string(directory.join(name)).with_context(|| format!("cannot read {name}"))?;
        for host in topology.hosts() {
            folder::write_privately(&folder_of(directory, host).join(name), &text)?;
        }
    }
    Ok(())
}

/// The command `cluster renew`.
pub fn renew(directory: &Path, new_authority: bool) -> Result<()> {
    let name = directory.display();
    ensure!(Topology::read(directory)?.tls, "the cluster in {name} does not use TLS");
    let _lock = folder::lock(directory)?;
    let authority = if new_authority {
        ensure!(directory.join(FOLDER).is_dir(), "{name} is not the administrator's folder: it has no {FOLDER}/");
        Authority::create(directory)?
    } else {
        authority_in(directory)?
    };
    write(directory, &authority, Issue::All)?;
    let (hosts, days) = (directory.join(FOLDER), CERTIFICATE_LIFE.whole_days());
    println!("Wrote a new key and certificate for every node under {}, valid for {days} days.", hosts.display());
    if new_authority {
        println!("Stop every node, copy each host its folder, and start them. Clients need the new {AUTHORITY}.crt.");
    } else {
        println!("Copy each host its folder, and restart the nodes one at a time.");
    }
    Ok(())
}

pub fn authority_in(directory: &Path) -> Result<Authority> {
    Authority::read(directory)?.with_context(|| {
        format!("{} is not the administrator's folder: it has no {AUTHORITY}.key", directory.display())
    })
}
