//! Verifying a topic by the last record of each key. Memory holds only hashes, and the records that differ are read again.

use std::collections::HashMap;

use rskafka::record::Record;
use stipple_document::Doc;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::Topic;
use super::records::RecordEncoder;
use crate::offset::Plan;
use crate::source::Source;
use crate::verify::{Report, compare_json, expect};
use crate::{Difference, Result, fail};

/// For one partition: by the hash of a key, its last record's offset and the hash of that record's value.
type Latest = HashMap<[u8; 16], (i64, u64)>;

fn hash_of(key: &[u8]) -> [u8; 16] {
    xxh3_128(key).to_le_bytes()
}

fn text(key: &[u8]) -> String {
    String::from_utf8_lossy(key).into_owned()
}

impl Topic {
    pub async fn verify(&self, source: &Source, plan: &Plan, report: Report<'_>) -> Result<u64> {
        let (mut latest, used) = (self.latest().await?, self.last_mark().ends.len());
        latest.resize_with(latest.len().max(used), Latest::new);
        let encoder = RecordEncoder::new(plan, used);
        let (mut cursor, mut documents) = (source.read(plan, Doc::EMPTY).await?, 0);
        while let Some(reply) = cursor.next().await? {
            let (records, count) = expect(&encoder, reply.documents(), report);
            documents += count;
            for (partition, latest) in latest.iter_mut().enumerate().take(used) {
                let mut differing = Vec::new();
                for (key, value) in records.of(partition) {
                    match (value, latest.remove(&hash_of(key))) {
                        (Some(_), None) => report(Difference::Missing { key: text(key) }),
                        (Some(value), Some((offset, hash))) if hash != xxh3_64(value) => {
                            differing.push((offset, value))
                        }
                        _ => {}
                    }
                }
                self.read_again(partition, differing, |value, Record { key, value: held, .. }| {
                    let held = held.as_deref().unwrap_or_default();
                    compare_json(&text(key.as_deref().unwrap_or_default()), "", [value, held], report);
                })
                .await?;
            }
        }
        for (partition, extra) in latest.into_iter().enumerate() {
            let extra = extra.into_values().map(|(offset, _)| (offset, ())).collect();
            let name =
                |(), record: &Record| report(Difference::Extra { key: text(record.key.as_deref().unwrap_or(b"null")) });
            self.read_again(partition, extra, name).await?;
        }
        Ok(documents)
    }

    async fn latest(&self) -> Result<Vec<Latest>> {
        let mut all = Vec::new();
        for (partition, mut range) in self.partitions.iter().zip(self.ranges().await?) {
            let mut latest = Latest::new();
            while !range.is_empty() {
                for read in partition.read(&mut range).await? {
                    let key = hash_of(read.record.key.as_deref().unwrap_or_default());
                    match read.record.value {
                        Some(value) => latest.insert(key, (read.offset, xxh3_64(&value))),
                        None => latest.remove(&key),
                    };
                }
            }
            all.push(latest);
        }
        Ok(all)
    }

    async fn read_again<T>(
        &self,
        partition: usize,
        mut wanted: Vec<(i64, T)>,
        mut visit: impl FnMut(T, &Record),
    ) -> Result<()> {
        wanted.sort_unstable_by_key(|(offset, _)| *offset);
        let mut fetched: Vec<rskafka::record::RecordAndOffset> = Vec::new();
        for (offset, item) in wanted {
            if fetched.last().is_none_or(|last| last.offset < offset) {
                fetched = self.partitions[partition].read(&mut (offset..i64::MAX)).await?;
            }
            match fetched.binary_search_by_key(&offset, |read| read.offset) {
                Ok(place) => visit(item, &fetched[place].record),
                Err(_) => fail!("the topic {} was compacted while it was verified; verify again", self.name),
            }
        }
        Ok(())
    }
}
