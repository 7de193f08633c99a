//! What the commands' output has in common: tables, counts, times, progress, and stored text made safe for a terminal.

use std::io::Write;

use anyhow::Result;
use bson::DateTime;
use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use unicode_width::UnicodeWidthStr;

/// A reader that has seen enough, such as `head`, is no failure.
pub fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// A line for each row, in aligned columns. Those at the positions in `numbers` are aligned on the right.
pub fn table(rows: &[Vec<String>], numbers: &[usize]) -> String {
    let cells: Vec<Vec<String>> = rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let width = |column: usize| cells.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..cells.first().map_or(0, Vec::len)).map(width).collect();
    let pad = |(column, cell): (usize, &String)| {
        let padding = " ".repeat(widths[column] - cell.width());
        if numbers.contains(&column) { format!("{padding}{cell}  ") } else { format!("{cell}{padding}  ") }
    };
    cells.iter().map(|row| row.iter().enumerate().map(pad).collect::<String>().trim_end().to_owned() + "\n").collect()
}

pub fn heading(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}

pub fn counted(count: u64, thing: &str) -> String {
    format!("{} {thing}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

/// RFC 3339 without the milliseconds. Empty for a time that it cannot state.
pub fn to_the_second(time: DateTime) -> String {
    DateTime::from_millis(time.timestamp_millis() / 1000 * 1000).try_to_rfc3339_string().unwrap_or_default()
}

/// A bar that shows on a terminal only, and that clears itself when dropped.
pub fn progress_bar(points: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {human_pos} of {human_len} {msg}, {per_sec:0}, {eta} left");
    ProgressBar::new(points).with_style(style.expect("the template is valid")).with_message("points")
}

/// Controls, and the characters that break a line or change the direction of the text after them.
pub fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn printable(text: &str) -> String {
    let mut shown = String::new();
    for character in text.chars() {
        if is_unprintable(character) { shown.extend(character.escape_default()) } else { shown.push(character) }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_aligns_what_is_shown() {
        let rows = [heading(&["path", "n", "note"]), heading(&["測量", "1,000", ""]), heading(&["a\n", "2", "b"])];
        assert_eq!(table(&rows, &[1]), "path      n  note\n測量  1,000\na\\n       2  b\n");
    }
}
