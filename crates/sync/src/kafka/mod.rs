//! A topic as the target. The offset is stored after the records, so a change arrives at least once, and the last record
//! of each key is right once the sync has caught up.
//!
//! The offset is the last record of a second topic. Kafka has no lock, so each such record names its writer's epoch, and a
//! sync stops when it meets a later one. The later sync may meet records of the earlier one after its own first. It then
//! goes back to that offset, since the records written with it may have landed after newer ones.

mod connect;
mod partition;
mod records;
mod verify;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use futures_util::future::try_join_all;
use rskafka::client::Client;
use stipple_document::{Doc, DocBuf, Value, Writer};

pub use connect::Address;
use connect::call;
use partition::Partition;
use records::{RecordEncoder, Records};

use crate::error::START_OVER;
use crate::job::{Sink, Write};
use crate::offset::{Offset, Plan};
use crate::source::{DEPTH_MAX, Source};
use crate::{Error, Result, fail};

/// Every offset has one key, so that compaction keeps the last.
const MARK_KEY: &[u8] = b"offset";

/// A record in the topic of offsets.
#[derive(Clone, Default)]
struct Mark {
    /// A count of the syncs so far, above random bits that break a tie.
    epoch: i64,
    /// A random number that changes whenever the topic is emptied.
    life: i64,
    /// The offset after the last record written to each partition. Partitions that are added later stay unused, or keys
    /// would move.
    ends: Vec<i64>,
    /// There is none while the topic is being emptied.
    offset: Option<DocBuf>,
}

pub struct Topic {
    name: String,
    partitions: Vec<Partition>,
    marks: Partition,
    /// The last mark, and the offset after it.
    mark: Option<Mark>,
    marks_end: i64,
    epoch: Arc<OnceLock<i64>>,
}

impl Topic {
    /// As a sync, which may cause the topics to be made.
    pub async fn provide(address: &Address) -> Result<Topic> {
        let client = address.connect().await?;
        for name in [&address.topic, &address.offsets_topic] {
            if count_partitions(&client, name).await?.is_none() {
                // Asking for a topic makes it, on a broker that allows that.
                _ = Partition::open(&client, name, 0).await;
                if count_partitions(&client, name).await?.is_some() {
                    tracing::warn!("Kafka made the topic {name}; set its cleanup.policy to compact, or records expire");
                }
            }
        }
        Topic::open(&client, address).await
    }

    pub async fn connect(address: &Address) -> Result<Topic> {
        Topic::open(&address.connect().await?, address).await
    }

    async fn open(client: &Client, Address { topic, offsets_topic, epoch, .. }: &Address) -> Result<Topic> {
        let counts = (count_partitions(client, topic).await?, count_partitions(client, offsets_topic).await?);
        let (Some(count), Some(_)) = counts else {
            fail!("Kafka must have the topics {topic} and {offsets_topic}; create both with cleanup.policy=compact")
        };
        let partitions = try_join_all((0..count).map(|number| Partition::open(client, topic, number))).await?;
        let marks = Partition::open(client, offsets_topic, 0).await?;
        let Range { start, end } = marks.offsets().await?;
        let mut topic =
            Topic { name: topic.clone(), partitions, marks, mark: None, marks_end: end, epoch: epoch.clone() };
        topic.mark = topic.read_marks(start.max(end - 1)..end).await?.pop();
        Ok(topic)
    }

    /// Fails if one is of a sync that has taken over from this.
    async fn read_marks(&self, mut range: Range<i64>) -> Result<Vec<Mark>> {
        let mut marks = Vec::new();
        while !range.is_empty() {
            for read in self.marks.read(&mut range).await? {
                let Some(mark) = read.record.value.as_deref().and_then(Mark::decode) else {
                    fail!("the topic of offsets for {} has a record that no sync wrote; delete that topic", self.name)
                };
                if self.epoch.get().is_some_and(|own| mark.epoch > *own) {
                    fail!("another sync has taken over the topic {}", self.name);
                }
                marks.push(mark);
            }
        }
        Ok(marks)
    }

    async fn store(&mut self, life: i64, ends: Vec<i64>, offset: Option<DocBuf>) -> Result<()> {
        let syncs = self.mark.as_ref().map_or(0, |mark| mark.epoch >> 32);
        let epoch = *self.epoch.get_or_init(|| (syncs + 1) << 32 | i64::from(fastrand::u32(..)));
        let (mut mark, mut outcome) = (Mark { epoch, life, ends, offset }, Ok(()));
        loop {
            let encoded = mark.encode();
            let end = self.marks.append([(MARK_KEY, Some(encoded.as_bytes()))].into_iter()).await?.unwrap_or_default();
            let between = self.read_marks(self.marks_end..end - 1).await?;
            self.marks_end = end;
            match between.into_iter().rfind(|rival| rival.epoch != epoch) {
                None => break,
                Some(rival) if rival.life == life => mark = Mark { epoch, ..rival },
                // It wrote to the topic while that was being emptied.
                Some(_) => mark.offset = None,
            }
            outcome = Err(Error::Passing(format!("an earlier sync was still writing the topic {}", self.name)));
        }
        self.mark = Some(mark);
        outcome
    }

    async fn ranges(&self) -> Result<Vec<Range<i64>>> {
        try_join_all(self.partitions.iter().map(Partition::offsets)).await
    }

    fn last_mark(&self) -> Mark {
        self.mark.clone().unwrap_or_default()
    }

    fn lost_records(&self) -> Error {
        Error::Lasting(format!("the topic {} has lost records, or was deleted and made again; {START_OVER}", self.name))
    }
}

impl Sink for Topic {
    type Encoder = RecordEncoder;

    async fn stored(&mut self) -> Result<Option<Vec<u8>>> {
        Ok(self.mark.as_ref().and_then(|mark| mark.offset.clone()).map(DocBuf::into_bytes))
    }

    async fn begin(&mut self, _: &Source, Offset { plan, position }: &mut Offset) -> Result<()> {
        let ranges = self.ranges().await?;
        if self.mark.is_none() && !ranges.iter().all(Range::is_empty) {
            fail!(
                "the topic {} has records, and no offset of a sync; empty it, or name another with --topic",
                self.name
            );
        }
        let ends: Vec<_> = ranges.iter().map(|range| range.end).collect();
        let life = fastrand::i64(..);
        self.store(life, ends.clone(), None).await?;
        for (partition, mut range) in self.partitions.iter().zip(ranges) {
            while !range.is_empty() {
                let records = partition.read(&mut range).await?;
                let keys = records.iter().filter_map(|read| read.record.value.as_ref().and(read.record.key.as_deref()));
                partition.append(keys.map(|key| (key, None))).await?;
            }
        }
        self.store(life, ends, Some(Offset::encode(plan, position))).await
    }

    async fn prepare(&mut self, Offset { plan, position }: &Offset) -> Result<RecordEncoder> {
        let (Mark { life, ends, .. }, ranges) = (self.last_mark(), self.ranges().await?);
        if ranges.len() < ends.len() || ranges.iter().zip(&ends).any(|(range, end)| range.end < *end) {
            return Err(self.lost_records());
        }
        let encoder = RecordEncoder::new(plan, ends.len());
        self.store(life, ends, Some(Offset::encode(plan, position))).await?;
        Ok(encoder)
    }

    async fn write(&mut self, plan: &Plan, Write { rows, position, .. }: Write<Records>) -> Result<()> {
        let Mark { life, ends, .. } = self.last_mark();
        let appends = self.partitions.iter().zip(ends).enumerate().map(async |(number, (partition, end))| {
            match partition.append(rows.of(number)).await? {
                Some(new) if new < end + rows.of(number).count() as i64 => Err(self.lost_records()),
                new => Ok(new.unwrap_or(end)),
            }
        });
        let ends = try_join_all(appends).await?;
        self.store(life, ends, Some(Offset::encode(plan, &position))).await
    }
}

async fn count_partitions(client: &Client, name: &str) -> Result<Option<usize>> {
    let topics = call(client.list_topics()).await?;
    Ok(topics.iter().find(|topic| topic.name == name).map(|topic| topic.partitions.len()).filter(|count| *count > 0))
}

impl Mark {
    fn encode(&self) -> DocBuf {
        let mut out = Writer::new();
        out.put("epoch", self.epoch).put("life", self.life);
        self.ends.iter().fold(out.open_array("ends"), |out, end| out.push(end)).close();
        if let Some(offset) = &self.offset {
            out.put("offset", offset);
        }
        out.finish()
    }

    fn decode(bytes: &[u8]) -> Option<Mark> {
        let stored = Doc::checked(bytes, DEPTH_MAX).ok()?;
        let ends: Vec<_> = stored.get("ends")?.as_array()?.values().map(Value::to_i64).collect::<Option<_>>()?;
        let offset = stored.get("offset").and_then(Value::as_doc).map(Doc::to_buf);
        let (epoch, life) = (stored.get("epoch")?.to_i64()?, stored.get("life")?.to_i64()?);
        (!ends.is_empty()).then_some(Mark { epoch, life, ends, offset })
    }
}
