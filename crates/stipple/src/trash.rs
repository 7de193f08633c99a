//! `stipple trash`: the collections that have been dropped, and bringing them back.

use anstream::println;
use anyhow::{Result, bail};
use stipple_client::{Client, Trash, Trashed};

use crate::output::{heading, print, table, to_the_second};
use crate::target::Server;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// List what can be restored
    List {
        #[command(flatten)]
        server: Server,
    },
    /// Bring back a collection, or the collections of a dropped database
    Restore {
        /// DB.COLLECTION or DB for its latest drop, or an id from the list
        name: String,
        /// Give it this name instead
        #[arg(long, value_name = "NAME")]
        to: Option<String>,
        #[command(flatten)]
        server: Server,
    },
    /// Remove dropped collections for good, and free their space
    Empty {
        /// DB.COLLECTION or DB for all its drops, or an id from the list
        #[arg(required_unless_present = "all")]
        name: Option<String>,
        /// Remove everything in the trash
        #[arg(long, conflicts_with = "name")]
        all: bool,
        #[command(flatten)]
        server: Server,
    },
    /// Set how long dropped collections are kept, those in the trash included
    Keep {
        /// With 0, a drop is final
        seconds: u32,
        #[command(flatten)]
        server: Server,
    },
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::List { server } => list(&server.connect().await?.trash().await?),
        Command::Restore { name, to, server } => restore(&server.connect().await?, &name, to.as_deref()).await,
        Command::Empty { name, server, .. } => empty(&server.connect().await?, name.as_deref()).await,
        Command::Keep { seconds, server } => {
            server.connect().await?.set_trash_retention(seconds).await?;
            println!("Dropped collections are kept for {seconds} s.");
            Ok(())
        }
    }
}

fn list(trash: &Trash) -> Result<()> {
    if trash.collections.is_empty() {
        println!("The trash is empty. Dropped collections are kept for {} s.", trash.retention_seconds);
        return Ok(());
    }
    let mut rows = vec![heading(&["id", "dropped", "kept until", "collection"])];
    for Trashed { id, ns, dropped_at, expires_at, database_drop } in &trash.collections {
        let company = if database_drop.is_some() { " (with its database)" } else { "" };
        rows.push(vec![
            id.to_string(),
            to_the_second(*dropped_at),
            to_the_second(*expires_at),
            format!("{ns}{company}"),
        ]);
    }
    print(&table(&rows, &[0]))
}

fn split(namespace: &str) -> (&str, &str) {
    namespace.split_once('.').unwrap_or((namespace, ""))
}

/// Those that a name stands for, the latest drop first. A database's name wins over an id of the same digits.
async fn named(client: &Client, name: &str) -> Result<Vec<Trashed>> {
    let all = client.trash().await?.collections;
    let is_named = |trashed: &Trashed| trashed.ns == name || split(&trashed.ns).0 == name;
    let by_id = !all.iter().any(is_named);
    let found: Vec<_> =
        all.into_iter().filter(|it| if by_id { it.id.to_string() == name } else { is_named(it) }).collect();
    if found.is_empty() {
        bail!("the trash holds nothing named {name}; `stipple trash list` shows what it holds");
    }
    Ok(found)
}

async fn restore(client: &Client, name: &str, to: Option<&str>) -> Result<()> {
    let found = named(client, name).await?;
    let mut moves = Vec::new();
    if split(&found[0].ns).0 != name {
        moves.push((&found[0], to.unwrap_or(&found[0].ns).to_owned()));
    } else if to.is_some_and(|to| to.contains('.')) {
        bail!("{name} is a database, so --to takes the name of a database");
    } else if let Some(latest) = found.iter().find_map(|trashed| trashed.database_drop) {
        let together = found.iter().filter(|trashed| trashed.database_drop == Some(latest));
        moves.extend(together.map(|trashed| (trashed, format!("{}.{}", to.unwrap_or(name), split(&trashed.ns).1))));
    } else {
        bail!("the database {name} was not dropped whole; name one of its collections, such as {}", found[0].ns);
    }
    for (trashed, to) in moves {
        client.restore_from_trash(trashed.id, &to).await?;
        println!("Restored {to}.");
    }
    Ok(())
}

async fn empty(client: &Client, name: Option<&str>) -> Result<()> {
    let doomed = match name {
        Some(name) => named(client, name).await?,
        None => client.trash().await?.collections,
    };
    for trashed in doomed {
        client.purge_from_trash(trashed.id).await?;
        println!("Removed {} for good.", trashed.ns);
    }
    Ok(())
}
