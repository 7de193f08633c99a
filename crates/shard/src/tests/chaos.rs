//! Writers checked against plain maps, while chunks move and nodes crash or are cut off.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::time::Duration;

use bson::rawdoc;
use fastrand::Rng;
use futures_util::future::{join, join_all, join3};
use stipple_proto::WriteStatement;
use tokio::time::sleep;

use super::cluster::*;

const WRITERS: i64 = 4;
const IDS: i64 = CHUNK_IDS * CHUNKS as i64;

pub async fn pause(random: &mut Rng, millis_max: u64) {
    // Messages between shards take no time, so it takes yielding to land in the middle of their steps.
    sleep(Duration::from_millis(100 * random.u64(..=millis_max / 100))).await;
    for _ in 0..random.u32(..60) {
        tokio::task::yield_now().await;
    }
}

/// Works on the ids that leave `writer` as their remainder, and returns the value of `n` for each that exists.
async fn write(cluster: &Cluster, writer: i64, mut random: Rng) -> BTreeMap<i64, i64> {
    let mut model = BTreeMap::new();
    let own = || rawdoc! { "writer": writer };
    let document = |id: i64| rawdoc! { "_id": id, "writer": writer, "n": 0_i64 };
    for txn_number in 0..120 {
        pause(&mut random, 300).await;
        let retry = retry(writer as u8, txn_number);
        let mut pick = || random.i64(0..IDS / WRITERS) * WRITERS + writer;
        let (id, kind) = (pick(), pick() / WRITERS % 20);
        let by_id = rawdoc! { "_id": id, "writer": writer };
        match kind {
            0..3 => {
                let ids: Vec<i64> = (0..[1, 10, 1500][kind as usize]).map(|_| pick()).collect();
                let documents: Vec<_> = ids.iter().copied().map(document).collect();
                let before = model.len();
                ids.into_iter().for_each(|id| _ = model.entry(id).or_insert(0));
                assert_eq!(cluster.insert(&retry, &documents).await.inserted as usize, model.len() - before);
            }
            3 => {
                let statement = WriteStatement { multi: true, ..increment(own()) };
                assert_eq!(cluster.run_many(&retry, &statement).await, model.len() as u64);
                model.values_mut().for_each(|n| *n += 1);
            }
            4 => {
                let filter = bytes(rawdoc! { "writer": writer, "_id": { "$gte": id, "$lt": id + 1500 } });
                let deleted = model.extract_if(id..id + 1500, |_, _| true).count() as u64;
                assert_eq!(
                    cluster.run_many(&retry, &WriteStatement { filter, multi: true, ..Default::default() }).await,
                    deleted
                );
            }
            5 => {
                let found = cluster.find(own()).await;
                assert_eq!(
                    found.iter().map(|(&id, found)| (id, number(found.as_bytes(), "n"))).collect::<BTreeMap<_, _>>(),
                    model
                );
            }
            6..9 => {
                let delete = WriteStatement { filter: bytes(by_id), ..Default::default() };
                assert_eq!(
                    cluster.run(&retry, id, &delete).await.unwrap().matched,
                    model.remove(&id).iter().len() as u64
                );
            }
            _ => {
                let upsert = WriteStatement { upsert: true, ..increment(by_id) };
                let (first, second) = join(cluster.run(&retry, id, &upsert), cluster.run(&retry, id, &upsert)).await;
                let n = model.entry(id).or_insert(0);
                *n += 1;
                assert_eq!(first, second);
                assert_eq!(number(&first.unwrap().document, "n"), *n);
            }
        }
    }
    model
}

pub async fn disturb(cluster: &Cluster, writing: &Cell<bool>, mut random: Rng) {
    while writing.get() {
        pause(&mut random, 2000).await;
        let (node, down) = (random.choice(NODES).unwrap(), Duration::from_millis(random.u64(..3000)));
        if random.bool() {
            cluster.restart(node, down).await;
        } else {
            cluster.network.isolate(node);
            sleep(down).await;
            cluster.network.heal();
        }
    }
}

/// Returns how many migrations committed.
pub async fn shuffle(cluster: &Cluster, writing: &Cell<bool>, mut random: Rng) -> usize {
    let mut committed = 0;
    while writing.get() {
        pause(&mut random, 200).await;
        let plan = cluster.plan(&random.choose_multiple(0..CHUNKS, 3)[random.usize(..3)..]);
        committed += usize::from(cluster.migrate(&plan).await);
    }
    committed
}

async fn run(seed: u64) {
    let cluster = Cluster::start(seed).await;
    // Syncs that take time let writes and faults into every step of a migration.
    NODES.into_iter().for_each(|node| cluster.node(node).log.set_sync_time(Duration::from_millis(3)));
    let (mut random, writing) = (Rng::with_seed(seed), Cell::new(true));
    let writers = join_all((0..WRITERS).map(|writer| write(&cluster, writer, random.fork())));
    let writers = async {
        let models = writers.await;
        writing.set(false);
        models.into_iter().flatten().collect::<BTreeMap<_, _>>()
    };
    let (model, (), committed) =
        join3(writers, disturb(&cluster, &writing, random.fork()), shuffle(&cluster, &writing, random.fork())).await;
    assert!(committed >= 10 && !model.is_empty(), "the run did too little to show anything");

    let found = cluster.find(rawdoc! {}).await;
    assert_eq!(found.iter().map(|(&id, found)| (id, number(found.as_bytes(), "n"))).collect::<BTreeMap<_, _>>(), model);
    sleep(Duration::from_secs(15)).await;
    let routes = cluster.routes();
    for shard in SHARDS {
        let owned = model.keys().filter(|&&id| routes.owner(id) == shard).count() as u64;
        for replica in cluster.replicas(shard) {
            assert_eq!(replica.machine.store.tables().iter().map(|(_, table)| table.documents()).sum::<u64>(), owned);
        }
    }
}

/// `STIPPLE_SEEDS=n` runs more of them.
#[test]
fn writes_agree_with_a_map_under_migrations_and_faults() {
    for seed in 0..std::env::var("STIPPLE_SEEDS").map_or(3, |seeds| seeds.parse().unwrap()) {
        println!("seed {seed}");
        tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .build()
            .unwrap()
            .block_on(run(seed));
    }
}
