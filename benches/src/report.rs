//! The figures of a run, as a table and as JSON.

use std::fmt;

use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(into = "&str")]
pub enum Unit {
    RequestsPerSecond,
    DocumentsPerSecond,
    CollectionsPerSecond,
    BytesPerDocument,
    Milliseconds,
    /// How many times worse something became.
    Factor,
    Migrations,
}

impl From<Unit> for &str {
    fn from(unit: Unit) -> Self {
        match unit {
            Unit::RequestsPerSecond => "requests/s",
            Unit::DocumentsPerSecond => "documents/s",
            Unit::CollectionsPerSecond => "collections/s",
            Unit::BytesPerDocument => "bytes",
            Unit::Milliseconds => "ms",
            Unit::Factor => "times",
            Unit::Migrations => "migrations",
        }
    }
}

#[derive(Serialize)]
pub struct Figure {
    pub value: f64,
    pub note: String,
}

impl Figure {
    pub fn new(value: f64, note: String) -> Self {
        Self { value, note }
    }
}

#[derive(Serialize)]
pub struct Row {
    pub name: String,
    pub unit: Unit,
    /// One for each server, and none where it failed.
    pub figures: Vec<Option<Figure>>,
    /// How many times better the first server is than the best of the others.
    pub ratio: Option<f64>,
}

#[derive(Serialize)]
pub struct Report {
    pub servers: Vec<String>,
    pub rows: Vec<Row>,
    pub failures: Vec<String>,
}

impl Report {
    /// Also tells the user at once, as a run takes minutes.
    pub fn record(&mut self, server: usize, name: &str, unit: Unit, outcome: anyhow::Result<Figure>) {
        if !self.rows.iter().any(|row| row.name == name) {
            let figures = self.servers.iter().map(|_| None).collect();
            self.rows.push(Row { name: name.to_owned(), unit, figures, ratio: None });
        }
        let row = self.rows.iter_mut().find(|row| row.name == name).expect("the row was added");
        let number = server + 1;
        match outcome {
            Ok(figure) => {
                let note = if figure.note.is_empty() { String::new() } else { format!(" ({})", figure.note) };
                eprintln!("[{number}] {name}: {} {}{note}", rounded(figure.value), <&str>::from(unit));
                row.figures[server] = Some(figure);
            }
            Err(error) => {
                eprintln!("[{number}] {name}: FAILED: {error:#}");
                self.failures.push(format!("{name}, on {}: {error:#}", self.servers[server]));
            }
        }
        row.ratio = row.compare();
    }
}

impl Row {
    fn compare(&self) -> Option<f64> {
        let values: Vec<f64> = self.figures.iter().map(|figure| Some(figure.as_ref()?.value)).collect::<Option<_>>()?;
        let is_cost = matches!(self.unit, Unit::BytesPerDocument | Unit::Milliseconds | Unit::Factor);
        let ratios = values[1..].iter().map(|peer| if is_cost { peer / values[0] } else { values[0] / peer });
        ratios.reduce(f64::min).filter(|ratio| ratio.is_normal())
    }
}

/// A Markdown table, which also reads well in a terminal.
impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let has_peers = self.servers.len() > 1;
        let heading = ["Line", "Unit"].into_iter().chain(self.servers.iter().map(String::as_str));
        let mut table: Vec<Vec<String>> = vec![heading.chain(has_peers.then_some("Ratio")).map(Into::into).collect()];
        for row in &self.rows {
            let mut cells = vec![row.name.clone(), <&str>::from(row.unit).to_owned()];
            let figures = row.figures.iter().map(Option::as_ref);
            cells.extend(figures.map(|figure| figure.map_or("failed".to_owned(), |figure| rounded(figure.value))));
            cells.extend(has_peers.then(|| row.ratio.map_or(String::new(), times)));
            table.push(cells);
        }
        let width = |column: usize| table.iter().map(|cells| cells[column].chars().count()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..table[0].len()).map(width).collect();
        table.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
        for cells in table {
            for (column, (cell, &width)) in cells.iter().zip(&widths).enumerate() {
                if column < 2 {
                    write!(formatter, "| {cell:width$} ")?
                } else {
                    write!(formatter, "| {cell:>width$} ")?
                }
            }
            writeln!(formatter, "|")?;
        }
        Ok(())
    }
}

pub fn times(ratio: f64) -> String {
    if ratio >= 100.0 { format!("{ratio:.0}x") } else { format!("{}x", rounded(ratio)) }
}

/// To three figures, which is more than a run repeats to.
pub fn rounded(value: f64) -> String {
    let scales = [(1e9, " G"), (1e6, " M"), (1e3, " k")];
    let (scale, suffix) = scales.into_iter().find(|&(scale, _)| value >= 0.9995 * scale).unwrap_or((1.0, ""));
    let decimals = [99.95, 9.995, 0.9995].iter().filter(|&&bound| value / scale < bound).count();
    let digits = format!("{:.decimals$}", value / scale);
    format!("{}{suffix}", if decimals == 0 { &digits } else { digits.trim_end_matches('0').trim_end_matches('.') })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_held_against_the_better_peer() {
        let mut report = Report { servers: ["a", "b", "c"].map(Into::into).into(), rows: vec![], failures: vec![] };
        for (name, unit, values) in [
            ("fast", Unit::RequestsPerSecond, [999_999.0, 100.0, 12_500.0]),
            ("small", Unit::BytesPerDocument, [10.0, 45.0, 90.0]),
        ] {
            for (server, value) in values.into_iter().enumerate() {
                report.record(server, name, unit, Ok(Figure::new(value, String::new())));
            }
        }
        let expected = "\
            | Line  | Unit       |   a |   b |      c | Ratio |\n\
            | ----- | ---------- | --- | --- | ------ | ----- |\n\
            | fast  | requests/s | 1 M | 100 | 12.5 k |   80x |\n\
            | small | bytes      |  10 |  45 |     90 |  4.5x |\n";
        assert_eq!(report.to_string(), expected);
    }
}
