//! Rows of text in columns that are aligned on the right.

use std::time::Duration;

use anstream::println;
use indicatif::HumanCount;

/// Prints the first row as the heading, with a rule under it.
pub fn print(rows: &[Vec<String>]) {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows[0].len()).map(width).collect();
    let rule = widths.iter().map(|&width| "-".repeat(width)).collect();
    println!();
    for row in [&rows[0], &rule].into_iter().chain(&rows[1..]) {
        let line: String = row.iter().zip(&widths).map(|(cell, width)| format!("  {cell:>width$}")).collect();
        println!("{}", line.trim_end());
    }
}

pub fn heading(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}

pub fn count(number: usize) -> String {
    HumanCount(number as u64).to_string()
}

pub fn milliseconds(time: Duration) -> String {
    format!("{:.2} ms", time.as_secs_f64() * 1000.0)
}
