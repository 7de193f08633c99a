//! A race between servers that speak MongoDB's protocol. Each gets the same bytes, and a figure counts only if the
//! answers behind it are right.
//!
//! A suite is a list of heats, and a heat is one load with the lines that are timed on it. The servers take turns at
//! each heat, so they may share a machine.

mod address;
mod case;
mod changes;
mod chart;
mod check;
mod cloud;
mod concern;
mod data;
mod drive;
mod fields;
mod line;
mod load;
mod login;
mod measure;
mod moving;
mod options;
mod places;
mod queries;
mod report;
mod server;
mod socket;
mod suites;
mod tails;
mod wire;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use hashbrown::HashMap;

use crate::address::Address;
use crate::cloud::{Cloud, Source, Tile};
use crate::concern::Concern;
use crate::data::{Data, Dataset};
use crate::line::Heat;
use crate::load::Load;
use crate::measure::{Contestant, Entry};
pub use crate::options::Options;
use crate::options::Suite;
use crate::report::{Figure, Report, Unit};
use crate::server::Server;

/// Prints the table and writes the files that the options ask for. It then fails if any line did.
pub fn run(options: &Options) -> Result<()> {
    let heats = suites::heats(options);
    let names: Vec<String> = match options.suite {
        Suite::Tails => tails::LINES.iter().map(|&(name, _)| name.to_owned()).collect(),
        Suite::Changes => changes::LINES.iter().map(|&(name, _)| name.to_owned()).collect(),
        Suite::Moving => moving::names(options),
        _ => heats.iter().flat_map(|heat| heat.lines.iter().map(|line| heat.name(line))).collect(),
    };
    refuse_contradictions(options)?;
    ensure!(!names.is_empty(), "no line of this suite matches --only: --list names them");
    if options.list {
        println!("{}", names.join("\n"));
        return Ok(());
    }
    // The files are written last, and a run may take many minutes.
    for path in options.json.iter().chain(&options.chart) {
        ensure!(path.with_file_name(".").is_dir(), "{}: its folder does not exist", path.display());
    }
    let addresses: Vec<Address> = options.addresses.iter().map(|text| Address::parse(text)).collect::<Result<_>>()?;
    let servers = addresses.into_iter().map(|address| Server::meet(address, &options.database));
    let servers: Vec<Server> = servers.collect::<Result<_>>()?;
    let mut report = Report { servers: labels(&servers), rows: Vec::new(), failures: Vec::new() };
    match options.suite {
        Suite::Tails => run_tails(&servers, options, &mut report)?,
        Suite::Changes => run_whole(&servers, changes::LINES, options, &mut report, |it| changes::run(it, options))?,
        Suite::Moving => moving::run(&servers, options, &mut report)?,
        _ => run_heats(&heats, &servers, options, &mut report)?,
    }

    print!("\n{report}");
    let write = |path: &Path, text: String| std::fs::write(path, text).with_context(|| path.display().to_string());
    if let Some(path) = &options.json {
        write(path, serde_json::to_string_pretty(&report)? + "\n")?;
    }
    if let Some(path) = &options.chart {
        write(path, chart::draw(&report))?;
    }
    ensure!(report.failures.is_empty(), "these lines failed:\n{}", report.failures.join("\n"));
    Ok(())
}

fn refuse_contradictions(options: &Options) -> Result<()> {
    let suite = options.suite;
    let generates = matches!(suite, Suite::Scale | Suite::Tails | Suite::Moving | Suite::Changes);
    ensure!(options.file.is_none() || !generates, "this suite generates its points, so it takes no --file");
    let is_for_scale = options.shuffled || !options.sizes.is_empty();
    ensure!(!is_for_scale || suite == Suite::Scale, "--sizes and --shuffled are for the scale suite");
    let is_for_general = options.places.is_some() || options.terrestrial.is_some();
    ensure!(!is_for_general || suite == Suite::General, "--places and --terrestrial are for the general suite");
    let runs_whole = matches!(suite, Suite::Tails | Suite::Changes);
    ensure!(options.only.is_empty() || !runs_whole, "this suite runs whole, so it takes no --only");
    ensure!(options.chart.is_none() || options.addresses.len() > 1, "--chart draws ratios, which need two addresses");
    Ok(())
}

/// Each server's product, with its address if that is needed to tell it from another.
fn labels(servers: &[Server]) -> Vec<String> {
    let label = |(index, server): (usize, &Server)| {
        let Server { name, address, shards, .. } = server;
        eprintln!("[{}] is {name} at {address}, with {} shard(s)", index + 1, shards.len().max(1));
        let is_unique = servers.iter().filter(|other| other.name == *name).count() == 1;
        if is_unique { name.clone() } else { format!("{name} at {address}") }
    };
    servers.iter().enumerate().map(label).collect()
}

fn run_heats(heats: &[Heat], servers: &[Server], options: &Options, report: &mut Report) -> Result<()> {
    let points = |data: Data| data.points.unwrap_or(options.points) * data.collections;
    // Every file is read first, so that a bad one costs no waiting.
    let mut tiles = HashMap::new();
    for source in heats.iter().map(|heat| heat.data.source) {
        if !tiles.contains_key(&source) {
            let sizes = heats.iter().filter(|heat| heat.data.source == source).map(|heat| points(heat.data));
            tiles.insert(source, Tile::read(source, options, sizes.max().expect("a heat has this source"))?);
        }
    }
    for (index, heat) in heats.iter().enumerate() {
        let cloud = Cloud::new(&tiles[&heat.data.source], points(heat.data), heat.data.is_shuffled);
        let data = Data { collections: heat.data.collections.min(cloud.count), ..heat.data };
        let dataset = Dataset { data, cloud, database: &options.database, concern: Concern::of(servers) };
        let load = Load::new(dataset);
        let entries: Vec<Entry> = heat.lines.iter().map(|&line| Entry::new(line, dataset, options)).collect();
        for (number, server) in servers.iter().enumerate() {
            let outcome = server.in_scratch(options.keep && index + 1 == heats.len(), || {
                let mut contestant = Contestant::load(server, &load, options)?;
                for (line, entry) in heat.lines.iter().zip(&entries) {
                    report.record(number, &heat.name(line), line.work.unit(), contestant.run(entry));
                }
                Ok(())
            });
            outcome.with_context(|| server.address.to_string())?;
        }
    }
    Ok(())
}

fn run_tails(servers: &[Server], options: &Options, report: &mut Report) -> Result<()> {
    let tile = Tile::read(Source::Airborne, options, options.points)?;
    let cloud = Cloud::new(&tile, options.points, false);
    let dataset = Dataset { data: Data::SCAN, cloud, database: &options.database, concern: Concern::of(servers) };
    run_whole(servers, tails::LINES, options, report, |server| tails::run(server, dataset, options))
}

/// For a suite whose lines come from one run.
fn run_whole<const LINES: usize>(
    servers: &[Server],
    lines: [(&str, Unit); LINES],
    options: &Options,
    report: &mut Report,
    run: impl Fn(&Server) -> Result<[Figure; LINES]>,
) -> Result<()> {
    for (number, server) in servers.iter().enumerate() {
        let figures = server.in_scratch(options.keep, || run(server));
        let figures = figures.with_context(|| server.address.to_string())?;
        for ((name, unit), figure) in lines.into_iter().zip(figures) {
            report.record(number, name, unit, Ok(figure));
        }
    }
    Ok(())
}
