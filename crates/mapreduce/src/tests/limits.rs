//! Scripts that go wrong fail their own job, with an error that says why.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use stipple_host::{Interrupt, Workers};

use super::*;

fn tightened(map: &str, reduce: &str) -> Job {
    let mut job = job(map, reduce, doc! {});
    job.limits.call_polls_max = 200;
    job.limits.heap_bytes_max = 4 << 20;
    job.limits.emitted_bytes_max = 1 << 20;
    job
}

#[track_caller]
fn assert_fails(job: &Job, code: i32, cause: &str) {
    let error = run(job, &[doc! {"_id": 1}]).expect_err(job.map.source());
    assert!(error.code.0 == code && error.message.contains(cause), "{:.200}: {error:?}", job.map.source());
}

#[test]
fn bad_scripts_fail_with_their_cause() {
    for (map, code, cause) in [
        ("throw 'oops'", 139, "map failed: oops"),
        ("this.a.b", 139, "TypeError"),
        ("function () {", 139, "SyntaxError"),
        ("(5)", 139, "not a function"),
        ("throw {toString() { throw 1; }}", 139, "cannot be shown"),
        ("for (;;) try { for (;;); } catch (error) {}", 139, "time limit"),
        ("function () { for (;;); }()", 139, "time limit"),
        ("/(a+)+b/.test('a'.repeat(60))", 139, "time limit"),
        ("emit(1, {get a() { for (;;); }})", 139, "time limit"),
        ("for (;;) 'a'.repeat(1e5)", 139, "time limit"),
        ("var text = 'a'.repeat(1e5); for (;;) try { text.indexOf('b'); } catch (error) {}", 139, "time limit"),
        ("var text = 'a'.repeat(1e5); text.indexOf(text.slice(5e4) + 'b')", 139, "too long"),
        ("function again() { again(); }", 139, "stack"),
        (&format!("emit(1, {}1)", "[".repeat(100_000)), 139, "stack"),
        ("var all = []; for (;;) try { all.push({all}); } catch (error) {}", 146, "memory"),
        ("try { new ArrayBuffer(1e9); } catch (error) {}", 146, "memory"),
        ("for (;;) try { emit(1, 1); } catch (error) {}", 146, "for one document"),
        ("emit(1)", 31220, "2 arguments"),
        ("emit(1, 2, 3)", 31220, "2 arguments"),
        ("emit(1, {get a() { emit(1, 1); }})", 9712400, "only by the map"),
        ("var cycle = {}; cycle.next = [cycle]; emit(1, cycle)", 17279, "cycle"),
        (
            "var tree = 'a'.repeat(999); for (var i = 0; i < 99; i++) tree = [tree, tree]; emit(1, tree)",
            10334,
            "larger",
        ),
        ("emit(1, Symbol())", 16662, "symbol"),
        ("emit(1, {'a\\0': 1})", 16985, "null character"),
        ("emit(1, new Proxy({}, {ownKeys() { throw 'trap'; }}))", 139, "trap"),
        ("var long = NumberLong(1); new Uint8Array(long)[4] = 2; emit(1, long)", 139, "ArrayBuffer"),
        ("emit(1, ObjectId('short'))", 139, "not a valid objectId"),
    ] {
        assert_fails(&tightened(map, FIRST), code, cause);
    }
    assert_fails(&tightened("emit(1, 'a')", "function () { emit(1, 1); }"), 9712400, "only by the map");
    assert_fails(&tightened("emit(1, 'a')", "function () { for (;;); }"), 139, "time limit");
}

#[test]
fn the_clock_ends_a_call() {
    let mut job = job("for (;;);", SUM, doc! {});
    job.limits.call_time_max = Duration::from_millis(1);
    assert_fails(&job, 139, "time limit");
}

#[test]
fn an_interrupt_stops_each_function_and_the_kernel() {
    let endless = "function () { for (;;) try { for (;;); } catch (error) {} }";
    let many: Vec<_> = (0..5000).map(|id| doc! {"_id": id}).collect();
    for (job, documents) in [
        (job(endless, SUM, doc! {}), &many[..1]),
        (job("emit(1, 'a')", endless, doc! {}), &many[..1]),
        (job("emit(1, 'a')", FIRST, doc! {"finalize": endless}), &many[..1]),
        (job("var all = new Uint8Array(1e5); for (;;) all.fill(1)", SUM, doc! {}), &many[..1]),
        (job("emit(this._id, 1)", SUM, doc! {}), &many),
        (job("emit(this._id, 'a')", FIRST, doc! {"sort": {"_id": -1}}), &many),
    ] {
        let polls = Arc::new(AtomicUsize::new(0));
        let counted = polls.clone();
        let interrupt = Interrupt::new(move || counted.fetch_add(1, Ordering::Relaxed) >= 5);
        let error = interrupt.during(|| run(&job, documents)).unwrap_err();
        assert_eq!((error.code.0, polls.load(Ordering::Relaxed)), (11601, 6), "{}", job.map.source());
    }
}

#[test]
fn spilling_changes_no_result() {
    let documents: Vec<_> = (0..3000).map(|id| doc! {"_id": id, "k": id * 7 % 1100, "v": id % 13}).collect();
    let join = "function (key, values) { return values.join(''); }";
    for (map, reduce, options) in [
        ("emit(this.k + 0.5, this.v)", SUM, doc! {}),
        ("emit('key' + this.k, this.v)", SUM, doc! {"finalize": "function (key, sum) { return key + sum; }"}),
        ("for (var i = 0; i < 30; i++) emit(this.k % 300 + i, 'v' + this.v)", join, doc! {"sort": {"v": 1}}),
    ] {
        for shard_count in [1, 3] {
            let shards: Vec<_> = documents.chunks(documents.len() / shard_count).map(table).collect();
            let (disk, mut refusing) = (MemoryDisk::default(), options.clone());
            let cramped = Host::simulated(disk.clone(), 1);
            cramped.workers.memory().set_stage_bytes_max(5000);
            let allowed = job(map, reduce, options.clone());
            let expected = run_on(&host(), &allowed, &shards).unwrap();
            assert!(expected.len() > 300 && run_on(&cramped, &allowed, &shards).unwrap() == expected, "{map}");
            refusing.insert("allowDiskUse", false);
            assert_eq!(run_on(&cramped, &job(map, reduce, refusing), &shards).unwrap_err().code.0, 292);
            assert_eq!((disk.used_bytes(), cramped.workers.memory().held_bytes()), (0, 0));
        }
    }
}

#[test]
fn scripts_read_the_hosts_clock() {
    struct Stopped;
    impl stipple_host::Clock for Stopped {
        fn monotonic(&self) -> Duration {
            Duration::ZERO
        }

        fn wall(&self) -> Duration {
            Duration::from_secs(86_400)
        }
    }
    let mut host = host();
    host.clock = Arc::new(Stopped);
    let map = "emit(1, [Date.now(), +new Date(), +ISODate(), Date.parse(Date()), +new (new Date(5).constructor)()])";
    let found = run_on(&host, &job(map, FIRST, doc! {}), &[table(&[doc! {"_id": 1}])]).unwrap();
    assert_eq!(found[0].1, Bson::from(vec![86_400_000.0; 5]));
}

#[test]
fn one_failure_stops_every_worker() {
    let mut host = host();
    host.workers = Workers::pool();
    let documents: Vec<_> = (0..40_000).map(|id| doc! {"_id": id}).collect();
    let mut job = job("if (this._id % 5000 == 4999) throw 'late'; emit('', 1)", SUM, doc! {});
    job.limits.call_time_max = Duration::MAX;
    let error = run_on(&host, &job, &[table(&documents)]).unwrap_err();
    assert_eq!(error.message, "map failed: late");
}
