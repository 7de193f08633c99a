//! The examples that end each command's `--help`.

/// Under the words that name a command: what each example does, and its line.
#[rustfmt::skip]
const EXAMPLES: &[(&str, &[(&str, &str)])] = &[
    ("stipple", &[
        ("See it work, then look around in a browser", "stipple demo --keep"),
        ("Run a database", "stipple serve --dir data"),
        ("Fill it", "stipple load tiles/ --into survey.points"),
        ("Ask it", "stipple query survey.points --nearest 484800,6632800"),
    ]),
    ("stipple serve", &[
        ("Serve drivers and the console on port 27017", "stipple serve --dir data"),
        ("Log as JSON, with every command of 20 ms or more", "stipple serve --dir data --log-format json --slow-query-milliseconds 20"),
    ]),
    ("stipple cluster", &[
        ("Make three nodes on this machine", "stipple cluster init data"),
        ("Run them", "stipple cluster up data"),
    ]),
    ("stipple cluster init", &[
        ("Five shards on three nodes of this machine", "stipple cluster init data --shards 5 --port 28000"),
        ("Three servers, with TLS and a password", "stipple cluster init data --hosts db1.example.org,db2.example.org,db3.example.org"),
    ]),
    ("stipple cluster up", &[("Run the nodes, which log to data/NAME.log", "stipple cluster up data")]),
    ("stipple cluster status", &[("Check that all is in place before stopping a node", "stipple cluster status data")]),
    ("stipple cluster add-node", &[("Grow by one node", "stipple cluster add-node data"), ("Grow onto another server", "stipple cluster add-node data --host db4.example.org")]),
    ("stipple cluster remove-node", &[("Retire n2", "stipple cluster remove-node data n2")]),
    ("stipple cluster add-shard", &[("Let it fill in the background", "stipple cluster add-shard data --no-wait")]),
    ("stipple cluster remove-shard", &[("Empty and delete shard3", "stipple cluster remove-shard data shard3")]),
    ("stipple cluster label", &[("Say where n1 stands", "stipple cluster label data n1 site=east rack=r1")]),
    ("stipple cluster confine", &[("Keep shard3 in one site", "stipple cluster confine data shard3 site=east")]),
    ("stipple cluster lead-from", &[("Keep all leaders in one site", "stipple cluster lead-from data east")]),
    ("stipple cluster renew", &[
        ("Before the certificates expire", "stipple cluster renew data"),
        ("After a key has leaked", "stipple cluster renew data --new-authority"),
    ]),
    ("stipple node", &[
        ("Run n1, with its data in data/n1", "stipple node data n1"),
        ("Run a server's node from the folder that was copied to it", "stipple node /etc/stipple --data /var/lib/stipple"),
    ]),
    ("stipple load", &[
        ("A folder of LAS and LAZ tiles", "stipple load tiles/ --into survey.points"),
        ("A text cloud with no header", "stipple load scan.xyz --into survey.scan --columns X,Y,Z,Intensity --crs EPSG:2154"),
        ("Places, which get a 2dsphere index", "stipple load shops.csv --into app.shops --coordinates lon,lat"),
    ]),
    ("stipple export", &[
        ("The ground points", r#"stipple export survey.points ground.laz --filter '{"Classification": 2}'"#),
        ("An even sample, for a viewer", "stipple export survey.points preview.copc.laz --thin 1000000"),
        ("Places", "stipple export app.shops shops.geojson"),
    ]),
    ("stipple query", &[
        ("Count the points within 25 units of a place", "stipple query survey.points --circle 484800,6632800,25 --count"),
        ("The five nearest", "stipple query survey.points --nearest 484800,6632800 --limit 5 --fields X,Y,Z"),
        ("A pipeline, as CSV", r#"stipple query survey.points '[{"$sortByCount": "$Classification"}]' --format csv"#),
    ]),
    ("stipple sources", &[
        ("List the files", "stipple sources survey.points"),
        ("Delete the points of one", "stipple sources survey.points --remove tile-07.laz"),
    ]),
    ("stipple files", &[("Store a report", "stipple files put survey report.pdf"), ("Fetch it", "stipple files get survey report.pdf")]),
    ("stipple files put", &[
        ("A folder, into a bucket of its own", r#"stipple files put survey.photos flight-07/ --metadata '{"camera": "left"}'"#),
        ("From a pipe", "stipple files put survey - --name logs.tar"),
    ]),
    ("stipple files get", &[
        ("A folder", "stipple files get survey.photos flight-07/ --to /tmp"),
        ("To standard output", "stipple files get survey logs.tar --to -"),
    ]),
    ("stipple files ls", &[("The files that a collection's shapefiles came in", "stipple files ls app.parcels.sources")]),
    ("stipple files rm", &[("One revision", "stipple files rm survey --id 6790f3a1c2d4e5f6a7b8c9d0")]),
    ("stipple files sweep", &[("Clear what has been left for an hour", "stipple files sweep survey --idle-seconds 3600")]),
    ("stipple info", &[("A file", "stipple info tile-07.laz"), ("A collection", "stipple info survey.points")]),
    ("stipple backup", &[("Copy what has changed since the folder's last backup", "stipple backup backups/")]),
    ("stipple restore", &[
        ("See what there is", "stipple restore backups/ --list"),
        ("Go back to the second", "stipple restore backups/ --backup 2 --overwrite"),
    ]),
    ("stipple trash", &[("See what can be restored", "stipple trash list")]),
    ("stipple trash list", &[("On another server", "stipple trash list --uri mongodb://127.0.0.1:28000")]),
    ("stipple trash restore", &[
        ("Undo the drop of a database", "stipple trash restore survey"),
        ("Put a collection beside its successor", "stipple trash restore survey.points --to survey.before"),
    ]),
    ("stipple trash empty", &[("Free the space of one collection", "stipple trash empty survey.points")]),
    ("stipple trash keep", &[("Keep dropped collections for a day", "stipple trash keep 86400")]),
    ("stipple sync", &[
        ("Keep the table points up to date, with Loc as a PostGIS point", "stipple sync survey.points --to postgresql://gis@localhost/maps"),
        ("Four fields of the ground points, into Kafka", r#"stipple sync survey.points --to kafka://localhost:9092 --topic ground --filter '{"Classification": 2}' --fields X,Y,height=Z,Loc:point"#),
        ("Catch up and stop", "stipple sync app.shops --to postgresql://gis@localhost/maps --table town.shops --once"),
    ]),
    ("stipple sync verify", &[("Name each difference", "stipple sync verify survey.points --to postgresql://gis@localhost/maps")]),
    ("stipple demo", &[
        ("Use a generated scan", "stipple demo"),
        ("Use your own, and keep the cluster and its console running", "stipple demo scan.laz --keep"),
    ]),
    ("stipple completions", &[
        ("Bash", "stipple completions bash > ~/.local/share/bash-completion/completions/stipple"),
        ("Zsh, given a folder in $fpath", "stipple completions zsh > ~/.zfunc/_stipple"),
        ("Fish", "stipple completions fish > ~/.config/fish/completions/stipple.fish"),
    ]),
];

/// Adds them to a command, which `path` names, and to all below it.
pub fn add(command: clap::Command, path: &str) -> clap::Command {
    let command = command.mut_subcommands(|below| {
        let path = format!("{path} {}", below.get_name());
        add(below, &path)
    });
    let Some((_, examples)) = EXAMPLES.iter().find(|(named, _)| *named == path) else { return command };
    let header = *command.get_styles().get_header();
    let lines: String = examples.iter().map(|(purpose, line)| format!("\n  # {purpose}\n  {line}")).collect();
    command.after_help(format!("{header}Examples:{header:#}{lines}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arguments::Arguments;

    fn paths(command: &clap::Command, path: String) -> Vec<String> {
        let below = command.get_subcommands().flat_map(|below| paths(below, format!("{path} {}", below.get_name())));
        [path.clone()].into_iter().chain(below).collect()
    }

    /// As a shell splits a line, up to a redirection.
    fn words(line: &str) -> Vec<&str> {
        let parts = line.split('\'').zip([false, true].into_iter().cycle());
        let words = parts.flat_map(|(part, is_quoted)| if is_quoted { vec![part] } else { part.split(' ').collect() });
        words.filter(|word| !word.is_empty()).take_while(|word| *word != ">").collect()
    }

    #[test]
    fn every_command_has_examples_that_parse() {
        let mut commands = paths(&Arguments::definition(), "stipple".to_owned());
        let mut described: Vec<_> = EXAMPLES.iter().map(|(path, _)| *path).collect();
        commands.sort();
        described.sort();
        assert_eq!(commands, described);
        for (path, examples) in EXAMPLES {
            let help = Arguments::definition().try_get_matches_from(words(path).into_iter().chain(["--help"]));
            let help = help.unwrap_err().to_string();
            for (_, line) in *examples {
                assert!(line.starts_with(path) && help.contains(line), "{line}");
                Arguments::definition()
                    .try_get_matches_from(words(line))
                    .unwrap_or_else(|error| panic!("{line}: {error}"));
            }
        }
    }
}
