//! A file at a path that was loaded before. Adding it beside the earlier version would double all that the two share,
//! and replacing that could lose rows that exist nowhere else. So a file of rows that has only grown goes on from the
//! earlier one, and any other is refused.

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

/// Gives `wanted` and its file the ids that the same rows had before. Returns the records that it supersedes, or why
/// it is refused.
pub async fn follow(
    collection: &Collection,
    wanted: &mut Source,
    file: &mut Places,
) -> Result<Result<Vec<Source>, String>> {
    let known = collection.sources().versions_of(std::slice::from_ref(wanted)).await?;
    let (mut earlier, own) = (others(collection, &known, wanted).await?, known.iter().find(|it| it.id == wanted.id));
    if let Some(first) = own.or(earlier.first()) {
        wanted.continue_from(first);
        file.prefix = first.prefix();
    }
    if own.is_some() {
        earlier.retain(|other| other.prefix() == file.prefix && other.points < file.rows);
    }
    for other in &earlier {
        let start = block_in_place(|| file.hash_of_first(other.points))?;
        if other.id != id_of(start) || other.prefix() != file.prefix {
            return Ok(Err(refusal(collection, other)));
        }
    }
    Ok(Ok(earlier))
}

/// Of the record of a file of rows.
pub fn id_of(content_hash: u128) -> String {
    format!("{content_hash:032x}")
}
