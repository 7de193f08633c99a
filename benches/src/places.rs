//! Locations from a CSV file whose first row names the columns `longitude` and `latitude`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use csv_core::{ReadFieldResult, Reader};

/// Rows that leave a coordinate empty are left out.
pub fn read(path: &Path) -> Result<Vec<[f64; 2]>> {
    parse(&std::fs::read(path)?)
}

fn parse(text: &[u8]) -> Result<Vec<[f64; 2]>> {
    let rows = rows(text);
    let (heading, rows) = rows.split_first().context("it is empty")?;
    let column = |name: &str| {
        heading.iter().position(|found| found.eq_ignore_ascii_case(name)).with_context(|| format!("it has no '{name}'"))
    };
    let columns = [column("longitude")?, column("latitude")?];
    let mut places = Vec::new();
    for row in rows {
        let cells = columns.map(|column| row.get(column).map_or("", String::as_str));
        if !cells.contains(&"") {
            let [longitude, latitude] = cells.map(|cell| cell.parse().unwrap_or(f64::NAN));
            ensure!(longitude.abs() <= 180.0 && latitude.abs() <= 90.0, "{cells:?} is no place on the globe");
            places.push([longitude, latitude]);
        }
    }
    Ok(places)
}

fn rows(mut text: &[u8]) -> Vec<Vec<String>> {
    let (mut reader, mut rows, mut row) = (Reader::new(), Vec::new(), Vec::new());
    let (mut field, mut field_bytes) = (vec![0; text.len() + 1], 0);
    loop {
        let (outcome, read_bytes, written_bytes) = reader.read_field(text, &mut field[field_bytes..]);
        (text, field_bytes) = (&text[read_bytes..], field_bytes + written_bytes);
        match outcome {
            ReadFieldResult::InputEmpty => {}
            ReadFieldResult::OutputFull => unreachable!("a field is no longer than its file"),
            ReadFieldResult::Field { record_end } => {
                row.push(String::from_utf8_lossy(&field[..std::mem::take(&mut field_bytes)]).trim().to_owned());
                rows.extend(record_end.then(|| std::mem::take(&mut row)));
            }
            ReadFieldResult::End => return rows,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_columns_are_found_by_name() {
        let text = b"town,Latitude,longitude\r\n\"Here, or so\",1.5,-2\r\nNowhere,,\r\nThere,3,4";
        assert_eq!(parse(text).unwrap(), [[-2.0, 1.5], [4.0, 3.0]]);
        assert!(parse(b"x,y\n1,2").unwrap_err().to_string().contains("'longitude'"));
        assert!(parse(b"longitude,latitude\n1,north").unwrap_err().to_string().contains("north"));
    }
}
