//! The files that a collection was loaded from.
//!
//! Each has a record in `<collection>.sources`, named by a hash of its content, and owns the ids that start with its
//! prefix. A driver can delete points or drop the collection and leave the records behind, so a record is never trusted
//! over the points. Every step here can be repeated, and leaves a state from which a later load or removal can go on.

mod claims;
mod parts;

use std::collections::HashSet;

use bson::oid::ObjectId;
use bson::{Document, doc};
use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};

pub use self::claims::Claim;
use self::parts::Kept;
pub use self::parts::{INLINE_BYTES_MAX, PIECE_BYTES, Part};
use crate::files::{Bucket, File};
use crate::resend::resend;
use crate::{Collection, Result};

/// Enough of an id to tell the sources of any collection apart.
pub const ID_DIGITS: usize = 12;
/// A file that keeps growing is known again in this many of its earlier versions, and in its first.
const EARLIER_IDS_MAX: usize = 256;

/// How far a source's points can be counted on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// A load is running, or was cut off.
    Loading,
    /// Every point was loaded. Some may have been edited or deleted since.
    Complete,
    /// A removal is running, or was cut off.
    Removing,
}

impl std::fmt::Display for State {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            State::Loading => "loading",
            State::Complete => "complete",
            State::Removing => "removing",
        })
    }
}

/// The record of one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    /// A hash of the file's content, in hexadecimal.
    #[serde(rename = "_id")]
    pub id: String,
    /// Where the file was when it was loaded.
    pub path: String,
    /// For example `LAZ 1.4, point format 6`.
    pub format: String,
    /// How far its load or its removal has come.
    pub state: State,
    /// How many points the file holds. Until the source is complete, it may be an estimate.
    pub points: u64,
    /// The least and the greatest `X`, `Y` and `Z` of the points as they were loaded.
    pub bounds: Option<[[f64; 3]; 2]>,
    /// The name of the coordinate system that the file was taken to be in.
    pub system: Option<String>,
    /// That system came from outside the file.
    pub system_supplied: bool,
    /// `X`, `Y` and `Z` were converted to the collection's system, and rounded to these steps. One that did not
    /// change has none.
    pub converted: Option<[Option<f64>; 3]>,
    /// The definition of the system that the points are stored in.
    pub crs: Option<Document>,
    /// The names that were given to the columns of a text file.
    pub columns: Option<Vec<String>>,
    /// What a shapefile says of itself: its kind of shape, its extent, its fields and its `.prj`. It is empty for
    /// another file of places or readings, and a cloud has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layer: Option<Document>,
    /// What the names of its own files start with in [`Sources::originals`], if they are kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub originals: Option<String>,
    /// Some rows brought an `_id` of their own, so [`Source::filter`] does not find them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_own_ids: bool,
    /// A hash of the first row of a table, by which it is known again when it has grown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_row: Option<String>,
    /// Those of the records that it has grown from, latest last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    earlier_ids: Vec<String>,
    first_id: ObjectId,
    /// Tells this record from earlier and later ones of the same file, and names its pieces.
    claim: ObjectId,
    /// The first ids of loads of this file that were given up, whose points must go.
    superseded: Vec<ObjectId>,
    head: Kept,
    tail: Kept,
    waveform: Kept,
}

impl Source {
    /// The record of a file that is about to be loaded, with ids that start with `prefix`.
    pub fn new(id: String, prefix: [u8; 7], path: String, format: String) -> Self {
        Self {
            id,
            path,
            format,
            state: State::Loading,
            points: 0,
            bounds: None,
            system: None,
            system_supplied: false,
            converted: None,
            crs: None,
            columns: None,
            layer: None,
            originals: None,
            has_own_ids: false,
            first_row: None,
            earlier_ids: Vec::new(),
            first_id: point_id(prefix, 0),
            claim: ObjectId::new(),
            superseded: Vec::new(),
            head: Kept::default(),
            tail: Kept::default(),
            waveform: Kept::default(),
        }
    }

    /// Makes it the record of a file of places or readings. A shapefile has a `layer`, and its own files are kept.
    pub fn describe_rows(&mut self, layer: Option<Document>, has_own_ids: bool) {
        self.originals = layer.as_ref().map(|_| format!("{:.ID_DIGITS$}/", self.id));
        (self.layer, self.has_own_ids) = (Some(layer.unwrap_or_default()), has_own_ids);
    }

    /// Gives it the ids of another source, whose rows are its first.
    pub fn continue_from(&mut self, earlier: &Source) {
        self.first_id = earlier.first_id;
        self.earlier_ids =
            earlier.earlier_ids.iter().chain([&earlier.id]).filter(|id| **id != self.id).cloned().collect();
        self.earlier_ids.drain(..self.earlier_ids.len().saturating_sub(EARLIER_IDS_MAX));
    }

    /// Whether it has grown from a file that has no record any more, and that `wanted` would be the new record of.
    pub fn continues(&self, wanted: &Source) -> bool {
        self.id != wanted.id && (self.first_id == wanted.first_id || self.earlier_ids.contains(&wanted.id))
    }

    /// What the `_id` of each of its points starts with. The other 5 bytes number the points.
    pub fn prefix(&self) -> [u8; 7] {
        prefix_of(self.first_id)
    }

    /// Matches its points.
    pub fn filter(&self) -> Document {
        all_from(self.first_id)
    }

    /// Matches its points whose numbers are in `places`.
    pub fn filter_of(&self, places: std::ops::RangeInclusive<u64>) -> Document {
        doc! {"_id": {"$gte": point_id(self.prefix(), *places.start()), "$lte": point_id(self.prefix(), *places.end())}}
    }

    /// Matches this record, and no later one of the same file.
    fn own_record(&self) -> Document {
        doc! {"_id": &self.id, "claim": self.claim}
    }
}

fn prefix_of(id: ObjectId) -> [u8; 7] {
    *id.bytes().first_chunk().expect("an id has 12 bytes")
}

fn point_id(prefix: [u8; 7], place: u64) -> ObjectId {
    let mut id = [0; 12];
    id[4..].copy_from_slice(&place.to_be_bytes());
    id[..7].copy_from_slice(&prefix);
    ObjectId::from_bytes(id)
}

fn all_from(first_id: ObjectId) -> Document {
    doc! {"_id": {"$gte": first_id, "$lte": point_id(prefix_of(first_id), u64::MAX)}}
}

/// A handle on the sources of a collection.
#[derive(Clone, Debug)]
pub struct Sources {
    points: Collection,
    records: Collection,
    pieces: Collection,
    originals: Bucket,
}

impl Collection {
    /// The files that it was loaded from.
    pub fn sources(&self) -> Sources {
        let namespace = self.driver.namespace();
        let beside = |suffix: &str| self.client.collection(&namespace.db, &format!("{}.{suffix}", namespace.coll));
        let originals = self.client.bucket(&namespace.db, &format!("{}.sources", namespace.coll));
        Sources { points: self.clone(), records: beside("sources"), pieces: beside("sources.pieces"), originals }
    }

    /// Whether it has been created.
    pub async fn exists(&self) -> Result<bool> {
        let database = self.client.driver().database(&self.driver.namespace().db);
        Ok(!database.list_collection_names().filter(doc! {"name": self.driver.name()}).await?.is_empty())
    }

    /// How many documents match, asked again through a failover.
    pub async fn count(&self, filter: &Document) -> Result<u64> {
        let reply = resend(|| self.ask::<Counted>(doc! {"count": self.driver.name(), "query": filter})).await?;
        Ok(reply.n)
    }

    pub(crate) async fn delete_all(&self, filter: Document) -> Result<u64> {
        resend(|| async { Ok(self.driver.delete_many(filter.clone()).await?.deleted_count) }).await
    }
}

#[derive(Deserialize)]
struct Counted {
    n: u64,
}

impl Sources {
    /// The bucket `<collection>.sources`, which has the files of each shapefile as they were.
    pub fn originals(&self) -> &Bucket {
        &self.originals
    }

    /// Every record, in the order of their paths.
    pub async fn list(&self) -> Result<Vec<Source>> {
        self.matching(doc! {}).await
    }

    /// The sources that `name` stands for: by path or id, else by the end of the path, else by the start of the id.
    pub async fn find(&self, name: &str) -> Result<Vec<Source>> {
        let mut all = self.list().await?;
        let rules: [&dyn Fn(&Source) -> bool; 3] = [
            &|source| source.path == name || source.id == name,
            &|source| std::path::Path::new(&source.path).ends_with(name),
            &|source| source.id.starts_with(name),
        ];
        let rule = rules.into_iter().find(|rule| !name.is_empty() && all.iter().any(rule));
        all.retain(|source| rule.is_some_and(|rule| rule(source)));
        Ok(all)
    }

    /// The distinct values of [`Source::crs`] among point clouds.
    pub async fn systems(&self) -> Result<Vec<Option<Document>>> {
        let values = self.records.driver.distinct("crs", doc! {"layer": {"$exists": false}}).await?;
        Ok(values.iter().map(|value| value.as_document().cloned()).collect())
    }

    /// The paths of the sources that are complete.
    pub async fn complete_paths(&self) -> Result<HashSet<String>> {
        let records =
            self.records.driver.find(doc! {"state": "complete"}).projection(doc! {"_id": 0, "path": 1}).await?;
        let paths =
            records.try_filter_map(|record| std::future::ready(Ok(record.get_str("path").ok().map(str::to_owned))));
        Ok(paths.try_collect().await?)
    }

    /// The records of these files, and of any others with their paths, their first rows or their ids of points.
    pub async fn versions_of(&self, wanted: &[Source]) -> Result<Vec<Source>> {
        let (ids, paths): (Vec<_>, Vec<_>) = wanted.iter().map(|source| (&source.id, &source.path)).unzip();
        let rows = Vec::from_iter(wanted.iter().filter_map(|source| source.first_row.as_ref()));
        let first_ids = Vec::from_iter(wanted.iter().map(|source| source.first_id));
        let alike = bson::bson!([
            {"_id": {"$in": ids}}, {"path": {"$in": paths}}, {"firstRow": {"$in": rows}}, {"firstId": {"$in": first_ids}},
        ]);
        self.matching(doc! {"$or": alike}).await
    }

    /// How many of a source's points are in the collection now.
    pub async fn count(&self, source: &Source) -> Result<u64> {
        self.points.count(&source.filter()).await
    }

    /// Deletes a source's points and then its record, and returns how many points there were.
    pub async fn remove(&self, source: &Source) -> Result<u64> {
        // From here on no load can mark it complete. If the record is gone, its ids may be a later load's.
        if !self.mark_removing(source.own_record()).await? {
            return Ok(0);
        }
        let points = self.points.delete_all(source.filter()).await? + self.sweep(source).await?;
        self.forget(std::slice::from_ref(source)).await?;
        Ok(points)
    }

    /// Deletes the records that a dropped collection left behind, even if a driver has made it again since.
    pub async fn clear_if_orphaned(&self) -> Result<()> {
        if self.points.index_2d().await?.is_some() {
            return Ok(());
        }
        // A load creates the index before any record, so those that are older than its absence and have no points are
        // orphans.
        let (mut records, exists) = (Vec::new(), self.points.exists().await?);
        for record in self.list().await? {
            if !(record.has_own_ids && exists) && self.count(&record).await? == 0 {
                records.push(record);
            }
        }
        if self.points.index_2d().await?.is_none() {
            for records in records.chunks(1000) {
                self.forget(records).await?;
            }
        }
        Ok(())
    }

    async fn matching(&self, filter: Document) -> Result<Vec<Source>> {
        let records = self.records.driver.clone_with_type::<Source>();
        let mut found: Vec<Source> =
            resend(|| async { Ok(records.find(filter.clone()).await?.try_collect().await?) }).await?;
        found.sort_by(|left, right| (&left.path, &left.id).cmp(&(&right.path, &right.id)));
        Ok(found)
    }

    async fn mark_removing(&self, record: Document) -> Result<bool> {
        let mark = || self.records.driver.update_one(record.clone(), doc! {"$set": {"state": "removing"}});
        resend(|| async { Ok(mark().await?.matched_count > 0) }).await
    }

    /// Deletes the points of the loads that were given up.
    async fn sweep(&self, source: &Source) -> Result<u64> {
        let mut points = 0;
        for &first_id in &source.superseded {
            points += self.points.delete_all(all_from(first_id)).await?;
        }
        Ok(points)
    }

    async fn delete_originals(&self, source: &Source) -> Result<()> {
        let Some(prefix) = &source.originals else { return Ok(()) };
        let files: Vec<File> = self.originals.list(prefix).try_collect().await?;
        for file in &files {
            self.originals.remove(file).await?;
        }
        Ok(())
    }

    /// Deletes records and the files that they keep, and leaves their points.
    pub async fn forget(&self, sources: &[Source]) -> Result<()> {
        for source in sources {
            self.delete_pieces(source).await?;
            self.delete_originals(source).await?;
        }
        let ids: Vec<&str> = sources.iter().map(|source| source.id.as_str()).collect();
        let claims: Vec<ObjectId> = sources.iter().map(|source| source.claim).collect();
        self.records.delete_all(doc! {"_id": {"$in": ids}, "claim": {"$in": claims}}).await.map(drop)
    }
}
