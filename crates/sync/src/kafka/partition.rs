//! Writing and reading one partition in order.

use std::collections::BTreeMap;
use std::ops::Range;

use rskafka::chrono::DateTime;
use rskafka::client::Client;
use rskafka::client::partition::{Compression, OffsetAt, PartitionClient, UnknownTopicHandling};
use rskafka::record::{Record, RecordAndOffset};

use super::connect::call;
use crate::{Error, Result};

/// Before compression. A broker takes just over 1 MiB unless it is told otherwise.
const REQUEST_BYTES_MAX: usize = 900_000;
const RECORD_OVERHEAD_BYTES: usize = 20;
const FETCH_BYTES: i32 = 1 << 20;
const FETCH_WAIT_MILLISECONDS: i32 = 100;
const KEY_SHOWN_BYTES_MAX: usize = 200;

pub struct Partition(PartitionClient);

impl Partition {
    pub async fn open(client: &Client, topic: &str, number: usize) -> Result<Partition> {
        Ok(Partition(call(client.partition_client(topic, number as i32, UnknownTopicHandling::Error)).await?))
    }

    /// The offsets of all that it holds.
    pub async fn offsets(&self) -> Result<Range<i64>> {
        Ok(call(self.0.get_offset(OffsetAt::Earliest)).await?..call(self.0.get_offset(OffsetAt::Latest)).await?)
    }

    /// Waits until all the replicas in sync have the records, and gives the offset after the last, if there was one. Only
    /// one request is in flight, so one that is sent again cannot land after a later one.
    pub async fn append(&self, records: impl Iterator<Item = (&[u8], Option<&[u8]>)>) -> Result<Option<i64>> {
        let timestamp = DateTime::from_timestamp_millis(bson::DateTime::now().timestamp_millis()).unwrap_or_default();
        let (mut request, mut request_bytes) = (Vec::new(), 0);
        for (key, value) in records {
            let (key, value) = (Some(key.to_vec()), value.map(<[u8]>::to_vec));
            let record = Record { key, value, headers: BTreeMap::new(), timestamp };
            let bytes = record.approximate_size() + RECORD_OVERHEAD_BYTES;
            if request_bytes + bytes > REQUEST_BYTES_MAX {
                self.produce(std::mem::take(&mut request)).await?;
                request_bytes = 0;
            }
            request.push(record);
            request_bytes += bytes;
        }
        self.produce(request).await
    }

    async fn produce(&self, records: Vec<Record>) -> Result<Option<i64>> {
        // A record that is too large for a broker goes alone.
        let lone_key = records.first().filter(|_| records.len() == 1).and_then(|record| record.key.clone());
        match (call(self.0.produce(records, Compression::Snappy)).await, lone_key) {
            (Err(Error::Lasting(cause)), Some(mut key)) => {
                key.truncate(KEY_SHOWN_BYTES_MAX);
                Err(Error::Lasting(format!("cannot write the record {}: {cause}", String::from_utf8_lossy(&key))))
            }
            (outcome, _) => Ok(outcome?.last().map(|last| last + 1)),
        }
    }

    /// The next records of a range, which it moves past them. Compaction leaves gaps, so there may be none.
    pub async fn read(&self, range: &mut Range<i64>) -> Result<Vec<RecordAndOffset>> {
        let (mut records, end) =
            call(self.0.fetch_records(range.start, 1..FETCH_BYTES, FETCH_WAIT_MILLISECONDS)).await?;
        if records.is_empty() && end <= range.start {
            return Err(Error::Passing(format!("Kafka: a new leader of {} has yet to catch up", self.0.topic())));
        }
        range.start = records.last().map_or(range.start, |last| last.offset) + 1;
        records.retain(|record| record.offset < range.end);
        Ok(records)
    }
}
