//! The commands that label nodes, confine shards and choose the leaders' site. Each returns once the cluster has
//! accepted the change, and replicas move after that.

use std::path::Path;

use anstream::println;
use anyhow::{Context, Result, ensure};
use stipple_config::labels::Labels;
use stipple_proto::{ConfineShard, Members, SetLeaderSite, SetNodeLabels};

use super::console::{Console, ask};
use super::roster;

/// Reads words of the form `NAME=VALUE`.
pub fn parse_labels(words: &[String]) -> Result<Labels> {
    let mut labels = Labels::new();
    for word in words {
        let (name, value) = word.split_once('=').with_context(|| format!("a label is NAME=VALUE, unlike {word:?}"))?;
        ensure!(labels.insert(name.to_owned(), value.to_owned()).is_none(), "the label {name:?} is given twice");
    }
    Ok(labels)
}

pub fn show_labels(labels: &Labels) -> String {
    Vec::from_iter(labels.iter().map(|(name, value)| format!("{name}={value}"))).join(" ")
}

pub async fn label(directory: &Path, name: String, words: &[String]) -> Result<()> {
    let (console, labels) = (Console::connect(directory)?, parse_labels(words)?);
    conclude(directory, &ask!(console, SetNodeLabels(SetNodeLabels { name, labels }) => Members))
}

pub async fn confine(directory: &Path, name: String, words: &[String]) -> Result<()> {
    let (console, node_labels) = (Console::connect(directory)?, parse_labels(words)?);
    conclude(directory, &ask!(console, ConfineShard(ConfineShard { name, node_labels }) => Members))
}

pub async fn lead_from(directory: &Path, site: Option<String>, shard: Option<String>) -> Result<()> {
    let request = SetLeaderSite { site: site.unwrap_or_default(), shard: shard.unwrap_or_default() };
    conclude(directory, &ask!(Console::connect(directory)?, SetLeaderSite(request) => Members))
}

fn conclude(directory: &Path, members: &Members) -> Result<()> {
    roster::update(directory, members)?;
    println!("Done. To see what moves: stipple cluster status {}", directory.display());
    Ok(())
}
