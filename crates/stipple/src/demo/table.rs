//! Rows of text in columns that are aligned on the right.

use std::time::Duration;

use anstream::println;
use indicatif::HumanCount;

pub use crate::output::heading;
use crate::output::table;

/// Prints the first row as the heading, with a rule under it.
pub fn print(rows: &[Vec<String>]) {
    let columns = Vec::from_iter(0..rows[0].len());
    let rule = |&column: &usize| "-".repeat(rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    let ruled = [&rows[..1], &[columns.iter().map(rule).collect()], &rows[1..]].concat();
    println!();
    table(&ruled, &columns).lines().for_each(|line| println!("  {line}"));
}

pub fn count(number: usize) -> String {
    HumanCount(number as u64).to_string()
}

pub fn milliseconds(time: Duration) -> String {
    format!("{:.2} ms", time.as_secs_f64() * 1000.0)
}
