//! Another version of a file that was loaded before. Adding it beside the earlier one would double all that the two
//! share, and replacing that could lose rows that exist nowhere else. So a file of rows that has only grown goes on from
//! the earlier one, and any other change at the same path is refused.

use anyhow::Result;
use stipple_client::Collection;
use stipple_client::sources::{ID_DIGITS, Source};
use stipple_formats::places::Places;
use tokio::task::block_in_place;

/// Those of `known` that came from the same path with other contents, and still have rows in the collection.
pub async fn others(collection: &Collection, known: &[Source], wanted: &Source) -> Result<Vec<Source>> {
    let mut others = Vec::new();
    for other in known.iter().filter(|other| other.path == wanted.path && other.id != wanted.id) {
        if collection.sources().count(other).await? > 0 {
            others.push(other.clone());
        }
    }
    Ok(others)
}

pub fn refusal(collection: &Collection, other: &Source) -> String {
    let remedy = format!("stipple sources {} --remove {:.ID_DIGITS$}", collection.namespace(), other.id);
    format!(
        "{}: another version of it is loaded, or it was read with other options; to replace that, first run \
         `{remedy}`, and to keep both, rename the file",
        other.path
    )
}

/// What is to become of a file of rows.
pub enum Verdict {
    /// It takes the place of these records.
    Load(Vec<Source>),
    Skip(String),
    Refuse(String),
}

/// Gives `wanted` and its file the ids that the same rows had before.
pub async fn follow(collection: &Collection, wanted: &mut Source, file: &mut Places) -> Result<Verdict> {
    let has_own_files = wanted.originals.is_some();
    let mut id_of_first = |rows| block_in_place(|| file.hash_of_first(rows)).map(id_of);
    // Superseding a shapefile deletes its own files, so one elsewhere is never taken for its next version.
    wanted.first_row = if has_own_files { None } else { Some(id_of_first(1)?) };
    let known = collection.sources().versions_of(std::slice::from_ref(wanted)).await?;
    let own = known.iter().find(|it| it.id == wanted.id);
    let (mut earlier, mut emptied) = (Vec::new(), Vec::new());
    for other in known.iter().filter(|other| other.id != wanted.id) {
        let is_later = own.is_none() && other.continues(wanted);
        let is_start = other.points < wanted.points && id_of_first(other.points)? == other.id;
        let is_changed = own.is_none() && !is_start && other.path == wanted.path;
        if !(is_later || is_start || is_changed) {
            continue;
        } else if collection.sources().count(other).await? == 0 {
            // Its ids are about to be another record's.
            emptied.extend((is_later && !other.has_own_ids).then(|| other.clone()));
        } else if is_changed {
            return Ok(Verdict::Refuse(refusal(collection, other)));
        } else if is_later {
            return Ok(Verdict::Skip(format!("it is passed over, as {} is a later version of it", other.path)));
        } else {
            earlier.push(other.clone());
        }
    }
    if let Some(first) = own.or(earlier.iter().max_by_key(|other| other.points)) {
        wanted.continue_from(first);
        file.prefix = first.prefix();
    }
    earlier.retain(|other| other.prefix() == file.prefix);
    Ok(Verdict::Load([earlier, emptied].concat()))
}

/// Of the record of a file of rows.
pub fn id_of(content_hash: u128) -> String {
    format!("{content_hash:032x}")
}
