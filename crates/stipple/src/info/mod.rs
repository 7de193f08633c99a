//! `stipple info`: what a file or a collection holds, going by its points.

mod collection;
mod file;
mod places;

use std::fmt::{Display, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use indicatif::HumanCount;
use stipple_formats::Crs;
use stipple_formats::places::is_places;

use crate::load::Hints;
use crate::output::print;
use crate::target::Server;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A file, or if there is none of this name, a collection
    #[arg(value_name = "FILE|DB.COLLECTION")]
    subject: PathBuf,
    #[command(flatten)]
    server: Server,
    #[command(flatten)]
    hints: Hints,
}

pub async fn run(Args { subject, server, hints }: Args) -> Result<()> {
    ensure!(!subject.is_dir(), "{} is a folder; name a file in it", subject.display());
    let sheet = match subject.to_str().filter(|name| !name.contains('/') && !subject.exists()) {
        Some(name) => {
            let found = async { server.existing_collection(&name.parse()?).await };
            let found =
                found.await.with_context(|| format!("{name} is neither a file nor a collection that can be read"));
            collection::describe(&found?).await?
        }
        None => tokio::task::block_in_place(|| match hints.for_places()? {
            options if is_places(&subject, &options) => places::describe(&subject, &options),
            _ => file::describe(&subject, &hints.for_clouds()?),
        })?,
    };
    print(&sheet.0)
}

/// Lines of a label and a value.
#[derive(Default)]
struct Sheet(String);

impl Sheet {
    fn add(&mut self, label: &str, value: impl Display) {
        writeln!(self.0, "{:13}{value}", format!("{label}:")).expect("a string takes any text");
    }

    fn add_system(&mut self, crs: Option<&Crs>) {
        self.add("System", crs.map_or("unknown".to_owned(), Crs::to_string));
    }

    fn add_classes(&mut self, counts: impl IntoIterator<Item = (impl Display, u64)>) {
        let classes: Vec<_> =
            counts.into_iter().map(|(class, count)| format!("{class}: {}", HumanCount(count))).collect();
        if !classes.is_empty() {
            self.add("Classes", classes.join("; "));
        }
    }

    /// LAS asks for 16-bit colour, but many files hold 8-bit values, and only the values tell which.
    fn add_colour(&mut self, brightest: Option<f64>) {
        match brightest {
            None => {}
            Some(0.0) => self.add("Colour", "all zero"),
            Some(..=255.0) => self.add("Colour", "8-bit values"),
            Some(_) => self.add("Colour", "16-bit values"),
        }
    }
}

const AXES: [&str; 3] = ["X", "Y", "Z"];
const CHANNELS: [&str; 3] = ["Red", "Green", "Blue"];
