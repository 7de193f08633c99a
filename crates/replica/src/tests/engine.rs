//! The log on a real disk, against the one in memory.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use raft::eraftpb::Entry;
use stipple_host::{Host, MemoryDisk};
use stipple_proto::{LogBase, LogState};
use stipple_rpc::MemoryCluster;

use super::fixture::{GROUP, List, encode};
use crate::{EngineLog, Log, LogWrite, MemoryLog, Replicas};

fn state(index: u64) -> Option<LogState> {
    Some(LogState { base: Some(LogBase { index, ..LogBase::default() }), ..LogState::default() })
}

fn folder_bytes(folder: &Path) -> u64 {
    folder.read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum()
}

#[tokio::test]
async fn the_engine_agrees_with_the_model_through_rewrites_and_reopenings() {
    let folder = tempfile::tempdir().unwrap();
    let dice = Host::simulated(MemoryDisk::default(), 1);
    let model = MemoryLog::with_sync_time(Duration::ZERO);
    let mut engine = EngineLog::open(folder.path()).unwrap();
    let mut spans = [(0, 0); 2];
    for term in 0..150 {
        let group = (term % 2) as u32;
        let (base, last) = &mut spans[group as usize];
        let (mut reset, mut entries, action) = (false, Vec::new(), dice.random() % 10);
        let somewhere = *base + dice.random() % (*last - *base + 1);
        match action {
            0 => (reset, *base, *last) = (true, somewhere + 1, somewhere + 1),
            1 => *base = somewhere,
            _ => {
                let first = if action == 2 { somewhere } else { *last } + 1;
                *last = first + dice.random() % 5;
                let entry = |index| Entry { index, term, data: encode(&[dice.random()]), ..Entry::default() };
                entries = (first..=*last).map(entry).collect();
            }
        }
        let state = state(*base).filter(|_| action < 2 || term < 2);
        let write = || vec![LogWrite { group, reset, entries: entries.clone(), state: state.clone() }];
        model.clone().write(write().into()).await.unwrap();
        engine.clone().write(write().into()).await.unwrap();
        match dice.random() % 12 {
            0 => engine.clone().reclaim(true).await.unwrap(),
            1 | 2 => {
                drop(engine);
                engine = EngineLog::open(folder.path()).unwrap();
            }
            _ => {}
        }
        let expected = model.clone().load(group).await.unwrap().unwrap();
        let stored = engine.clone().load(group).await.unwrap().unwrap();
        assert_eq!((stored.state, stored.entries), (expected.state, expected.entries), "step {term}");
        assert!(engine.clone().read(group, *last..*last + 2).await.is_err());
    }
}

#[tokio::test]
async fn an_idle_log_gives_back_its_space() {
    let folder = tempfile::tempdir().unwrap();
    let engine = EngineLog::open(folder.path()).unwrap();
    let entries = (1..=4).map(|index| Entry { index, data: vec![7; 1 << 20].into(), ..Entry::default() }).collect();
    engine.clone().write(Arc::new([LogWrite { group: GROUP, reset: false, entries, state: state(4) }])).await.unwrap();
    assert!(folder_bytes(folder.path()) > 4 << 20);
    engine.reclaim(true).await.unwrap();
    assert!(folder_bytes(folder.path()) < 4096);
}

#[tokio::test]
async fn attachments_last_as_long_as_their_entries_and_are_checked() {
    fn find(data: &Bytes) -> Vec<(Bytes, String)> {
        vec![(data.slice(9..500_000), "a".to_owned()), (data.slice(600_000..), "b".to_owned())]
    }
    let folder = tempfile::tempdir().unwrap();
    let open = || EngineLog::open_attaching(folder.path(), find).unwrap();
    let entry = |term: u64, index: u64, bytes: u64| {
        let data = Bytes::from_iter((0..bytes).map(|at| (at % 251 + term * 7 + index) as u8));
        Entry { term, index, data, ..Entry::default() }
    };
    let write = async |entries: &[Entry], state: Option<LogState>| {
        let (engine, write) = (open(), LogWrite { group: GROUP, reset: false, entries: entries.to_vec(), state });
        engine.clone().write(Arc::new([write])).await.unwrap();
        engine.reclaim(false).await.unwrap();
    };
    let attached = || {
        let names = folder.path().read_dir().unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
        names.filter(|name| name.ends_with(".attached")).count()
    };
    let mut entries = vec![entry(1, 1, 1 << 20), entry(1, 2, 9), entry(1, 3, 1 << 20), entry(1, 4, 1 << 20)];
    write(&entries, state(0)).await;
    assert!(attached() == 6 && open().load(GROUP).await.unwrap().unwrap().entries == entries);

    // A later leader replaces the last two, and the first is cut off.
    entries.splice(2.., [entry(2, 3, 1 << 20)]);
    write(&entries[2..], state(1)).await;
    assert!(attached() == 4 && open().read(GROUP, 2..4).await.unwrap() == entries[1..]);

    let path = folder.path().join(format!("{GROUP}-3-2-1-b.attached"));
    fs::write(&path, "other").unwrap();
    assert!(open().read(GROUP, 3..4).await.unwrap_err().to_string().contains("b.attached is damaged: it fails"));
    fs::remove_file(&path).unwrap();
    assert!(open().read(GROUP, 3..4).await.unwrap_err().to_string().contains("b.attached is damaged: it is missing"));
    write(&[], state(3)).await;
    assert_eq!(attached(), 0);
}

const FIRST_FILE: &str = "0000000000000001.raftlog";

/// Writes an entry of 1,000 equal bytes to each of groups 1 to 3, and returns the log's bytes after each.
async fn write_three(folder: &Path) -> Vec<Vec<u8>> {
    let mut versions = Vec::new();
    for group in 1..=3 {
        let entries = vec![Entry { index: 1, data: vec![group; 1000].into(), ..Entry::default() }];
        let write = LogWrite { group: group.into(), reset: false, entries, state: state(0) };
        EngineLog::open(folder).unwrap().write(Arc::new([write])).await.unwrap();
        drop(EngineLog::open(folder).unwrap());
        versions.push(fs::read(folder.join(FIRST_FILE)).unwrap());
    }
    versions
}

#[tokio::test]
async fn damage_to_synced_writes_names_the_file_and_is_kept_until_a_deletion() {
    let root = tempfile::tempdir().unwrap();
    let (folder, file) = (root.path().join("log"), root.path().join("log").join(FIRST_FILE));
    let versions = write_three(&folder).await;
    let flipped = |at: usize| {
        let mut bytes = versions[2].clone();
        bytes[at] ^= 0x40;
        Some(bytes)
    };
    let load = async |group| EngineLog::open(&folder).unwrap().load(group).await.map(|log| log.unwrap().entries.len());

    fs::write(&file, flipped(versions[0].len() + 500).unwrap()).unwrap();
    assert!(load(2).await.unwrap_err().to_string().contains(FIRST_FILE));
    assert_eq!((load(1).await.unwrap(), load(3).await.unwrap()), (1, 1));

    let (second, third) = (versions[0].len(), versions[1].len());
    let cuts = [None, Some(Vec::new()), Some(versions[1].clone())];
    for bytes in cuts.into_iter().chain([0, second + 3, third - 2, third + 500].map(flipped)) {
        bytes.as_ref().map_or_else(|| fs::remove_file(&file), |bytes| fs::write(&file, bytes)).unwrap();
        assert!(load(3).await.unwrap_err().to_string().contains(FIRST_FILE));
        assert_eq!(fs::read(&file).ok(), bytes);
    }

    let log = EngineLog::open(&folder).unwrap();
    log.clone().write(Arc::new([LogWrite::forget(3)])).await.unwrap();
    assert!(log.load(1).await.unwrap().is_none());
    assert_eq!(fs::read(root.path().join("log.damaged-1").join(FIRST_FILE)).ok(), flipped(third + 500));
}

#[tokio::test]
async fn a_torn_tail_that_was_never_synced_is_dropped() {
    let folder = tempfile::tempdir().unwrap();
    let versions = write_three(folder.path()).await;
    let torn = [&versions[2][..], &versions[1][versions[0].len()..][..700], &[0; 4096]].concat();
    fs::write(folder.path().join(FIRST_FILE), torn).unwrap();
    assert_eq!(EngineLog::open(folder.path()).unwrap().load(3).await.unwrap().unwrap().entries.len(), 1);
}

#[tokio::test]
async fn a_failed_sync_loses_only_its_own_write() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("log");
    write_three(&folder).await;
    let log = EngineLog::open(&folder).unwrap();
    let append = |byte: u8| {
        let entries = vec![Entry { index: 2, data: vec![byte; 1000].into(), ..Entry::default() }];
        log.clone().write(Arc::new([LogWrite { group: 1, reset: false, entries, state: None }]))
    };
    let load = async |group| log.clone().load(group).await.unwrap().map(|stored| stored.entries);

    log.fail_next_sync();
    assert!(append(8).await.unwrap_err().to_string().contains(FIRST_FILE));
    assert!(append(8).await.is_err());
    assert_eq!(load(1).await.unwrap().len(), 1);

    log.fail_next_sync();
    assert!(append(8).await.is_err());
    log.clone().write(Arc::new([LogWrite::forget(3)])).await.unwrap();
    append(9).await.unwrap();
    assert_eq!(load(1).await.unwrap()[1].data, vec![9; 1000]);
    assert_eq!((load(2).await.unwrap().len(), load(3).await), (1, None));
    assert!(!root.path().join("log.damaged-1").exists());
}

#[test]
fn a_group_on_real_threads_replays_its_log() {
    let folder = tempfile::tempdir().unwrap();
    let mut list = Arc::new(List::default());
    for run in 1..=2 {
        list = list.reopen();
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let (host, network) = (Host::system(folder.path()), MemoryCluster::default());
            let log = EngineLog::open(&folder.path().join("log")).unwrap();
            let replicas = Replicas::start(host.clone(), network.join(1, host), log);
            replicas.create(GROUP, 1, &[1]).await.unwrap();
            let group = replicas.open(GROUP, list.clone()).await.unwrap();
            let term = group.watch_leadership().wait_for(Option::is_some).await.unwrap().unwrap();
            group.propose(term, encode(&[run; 20_000])).await.unwrap();
            network.crash(1);
        });
        assert_eq!(list.values(), (1..=run).flat_map(|run| vec![run; 20_000]).collect::<Vec<_>>());
    }
}
