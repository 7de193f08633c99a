//! A file of places, as a load would take it.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use indicatif::HumanCount;
use stipple_document::Kind;
use stipple_formats::places::{self, BadRow, Options};

use super::Sheet;

/// Documents whose field names are data would otherwise fill the screen.
const FIELDS_MAX: usize = 200;

pub fn describe(path: &Path, options: &Options) -> Result<Sheet> {
    let mut file = places::read(path, options)?;
    let (mut sheet, mut fields, mut first) = (Sheet::default(), BTreeMap::<String, Vec<Kind>>::new(), None);
    while let Some(batch) = file.next_batch()? {
        for document in batch.documents() {
            first.get_or_insert_with(|| format!("{:.1000}", document.to_string()));
            for (name, value) in document.fields() {
                let has_room = fields.len() < FIELDS_MAX;
                match fields.get_mut(name) {
                    Some(kinds) if !kinds.contains(&value.kind) => kinds.push(value.kind),
                    None if has_room => _ = fields.insert(name.to_owned(), vec![value.kind]),
                    _ => {}
                }
            }
        }
    }
    let describe = |(name, kinds): (String, Vec<Kind>)| {
        format!("{name} ({})", Vec::from_iter(kinds.into_iter().map(Kind::name)).join(" or "))
    };
    sheet.add("Format", file.format);
    sheet.add("System", file.system.as_deref().unwrap_or("longitude and latitude in WGS 84"));
    sheet.add("Documents", HumanCount(file.rows));
    sheet.add("Geometry", file.geometry_field.as_deref().unwrap_or("none"));
    sheet.add("Fields", Vec::from_iter(fields.into_iter().map(describe)).join(", "));
    first.into_iter().for_each(|first| sheet.add("First", first));
    file.notices.iter().for_each(|notice| sheet.add("Note", notice));
    if file.bad_row_count > 0 {
        sheet.add("Bad rows", HumanCount(file.bad_row_count));
        file.bad_rows
            .iter()
            .for_each(|BadRow { number, reason }| sheet.add("Bad row", format!("{} {number}: {reason}", file.unit)));
    }
    Ok(sheet)
}
