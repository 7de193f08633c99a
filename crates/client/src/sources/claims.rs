//! A loader's side of the records: claiming files before their points are sent, and settling them afterwards.
//!
//! Loaders that give a file the same ids share its record, and may run at once. One that would give it other ids takes
//! over a record that is not complete. The other learns so when it tries to complete it, and takes its own points back.

use std::collections::HashMap;

use bson::{Document, doc};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;

use super::{Part, Source, Sources, State};
use crate::resend::resend;
use crate::{Error, Result};

const CHECKS_IN_FLIGHT_MAX: usize = 16;
/// Well within the size of a command.
const COMMAND_BYTES_MAX: usize = 8 << 20;

/// What a loader should do with a file.
#[derive(Clone, Debug)]
pub enum Claim {
    /// Send its points.
    Fresh(Source),
    /// Send its points, of which some may be there.
    Resumed(Source),
    /// Nothing, as all its points are there.
    Present(Source),
    /// Refuse it. It was loaded in full in another way, and its points may have been edited since.
    Conflict(Source),
}

impl Sources {
    /// Records the files that are new, and says for each in turn what is left to do.
    pub async fn claim(&self, wanted: Vec<Source>) -> Result<Vec<Claim>> {
        self.insert_new(&wanted).await?;
        let held = self.held(&wanted).await?;
        let settlements = wanted.into_iter().map(|wanted| self.settle(held.get(&wanted.id).cloned(), wanted));
        stream::iter(settlements.collect::<Vec<_>>()).buffered(CHECKS_IN_FLIGHT_MAX).try_collect().await
    }

    async fn settle(&self, mut held: Option<Source>, mut wanted: Source) -> Result<Claim> {
        loop {
            match held {
                None => self.insert_new(std::slice::from_ref(&wanted)).await?,
                Some(held) if held.state == State::Removing => _ = self.remove(&held).await?,
                Some(held) => {
                    self.sweep(&held).await?;
                    if held.claim == wanted.claim {
                        return Ok(Claim::Fresh(wanted));
                    }
                    let has_same_ids = held.first_id == wanted.first_id;
                    if held.state == State::Complete {
                        let present = self.count(&held).await?;
                        // Another order alone, as another release may choose, gives the same points.
                        let is_alike = held.columns == wanted.columns
                            && held.converted == wanted.converted
                            && (held.converted.is_none() || held.system == wanted.system);
                        let lacks_waveform = has_same_ids && held.bytes(Part::Waveform) < wanted.bytes(Part::Waveform);
                        if (has_same_ids || is_alike) && present >= held.points && !lacks_waveform {
                            return Ok(Claim::Present(held));
                        } else if !has_same_ids && present > 0 {
                            return Ok(Claim::Conflict(held));
                        }
                        if held.bytes(Part::Waveform) > wanted.bytes(Part::Waveform) && has_same_ids {
                            wanted.waveform = held.waveform.clone();
                        }
                    }
                    if has_same_ids {
                        let Source { claim, state, superseded, .. } = held;
                        return Ok(Claim::Resumed(Source { claim, state, superseded, ..wanted }));
                    }
                    let given_up = held.superseded.iter().chain([&held.first_id]);
                    wanted.superseded = given_up.copied().filter(|&id| id != wanted.first_id).collect();
                    let mut unchanged = held.own_record();
                    unchanged.insert("state", held.state.to_string());
                    let records = self.records.driver.clone_with_type::<Source>();
                    let replace = || async { Ok(records.replace_one(unchanged.clone(), &wanted).await?) };
                    if resend(replace).await?.matched_count > 0 {
                        self.delete_pieces(&held).await?;
                    }
                }
            }
            held = self.matching(doc! {"_id": &wanted.id}).await?.pop();
        }
    }

    /// Marks claimed sources complete, with their counts and bounds. Says for each in turn whether it still had its
    /// record, which a removal or another loader may have taken meanwhile.
    pub async fn complete(&self, sources: &[Source]) -> Result<Vec<bool>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Reply {
            n: usize,
            #[serde(default)]
            write_errors: Vec<Document>,
        }
        let statement = |source: &Source| {
            let mut record = source.own_record();
            record.insert("state", doc! {"$ne": "removing"});
            let changes = doc! {
                "state": "complete",
                "points": source.points as i64,
                "bounds": bson::serialize_to_bson(&source.bounds)?,
                "waveform": bson::serialize_to_bson(&source.waveform)?,
            };
            Ok(doc! {"q": record, "u": {"$set": changes}})
        };
        let mut marked = 0;
        for statements in in_commands(sources.iter().map(statement))? {
            let command = doc! {"update": self.records.driver.name(), "updates": statements};
            let reply: Reply = resend(|| self.records.ask(command.clone())).await?;
            if let Some(error) = reply.write_errors.first() {
                return Err(Error::Refused {
                    code: error.get_i32("code")?,
                    message: error.get_str("errmsg")?.to_owned(),
                });
            }
            marked += reply.n;
        }
        let held = if marked < sources.len() { Some(self.held(sources).await?) } else { None };
        let mut verdicts = Vec::new();
        for source in sources {
            let record = held.as_ref().map_or(Some(source), |held| held.get(&source.id));
            let record = record.filter(|record| record.state != State::Removing);
            let is_own = record.is_some_and(|record| record.claim == source.claim);
            if is_own {
                self.sweep(source).await?;
            } else {
                self.take_back(source, record).await?;
            }
            verdicts.push(is_own);
        }
        Ok(verdicts)
    }

    /// Undoes the claim of a file that failed part-way. A source that was complete before is left as it is.
    pub async fn abandon(&self, source: &Source) -> Result<()> {
        let mut unfinished = source.own_record();
        unfinished.insert("state", doc! {"$ne": "complete"});
        if self.mark_removing(unfinished).await? {
            return self.remove(source).await.map(drop);
        }
        match self.matching(doc! {"_id": &source.id}).await?.pop() {
            Some(record) if record.claim == source.claim => Ok(()),
            record => self.take_back(source, record.as_ref()).await,
        }
    }

    /// Deletes what was sent under a claim that is lost, but for points that the present `record` has too.
    async fn take_back(&self, source: &Source, record: Option<&Source>) -> Result<()> {
        if record.is_none_or(|record| record.first_id != source.first_id) {
            self.points.delete_all(source.filter()).await?;
        }
        if record.is_none() {
            self.delete_originals(source).await?;
        }
        self.delete_pieces(source).await
    }

    /// Leaves alone the files that have a record already.
    async fn insert_new(&self, sources: &[Source]) -> Result<()> {
        for records in in_commands(sources.iter().map(|source| Ok(bson::serialize_to_document(source)?)))? {
            let command = doc! {"insert": self.records.driver.name(), "documents": records, "ordered": false};
            let command = bson::RawDocumentBuf::try_from(&command)?;
            resend(|| self.records.insert(command.clone())).await?;
        }
        Ok(())
    }

    async fn held(&self, sources: &[Source]) -> Result<HashMap<String, Source>> {
        let ids: Vec<&str> = sources.iter().map(|source| source.id.as_str()).collect();
        let held = self.matching(doc! {"_id": {"$in": ids}}).await?;
        Ok(held.into_iter().map(|source| (source.id.clone(), source)).collect())
    }
}

/// Groups documents so that each group fits in a command.
fn in_commands(documents: impl Iterator<Item = Result<Document>>) -> Result<Vec<Vec<Document>>> {
    let (mut groups, mut bytes) = (Vec::<Vec<Document>>::new(), COMMAND_BYTES_MAX);
    for document in documents {
        let document = document?;
        if bytes >= COMMAND_BYTES_MAX {
            groups.push(Vec::new());
            bytes = 0;
        }
        bytes += document.to_vec()?.len();
        groups.last_mut().expect("there is a group").push(document);
    }
    Ok(groups)
}
