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
        ("new Proxy([], {})", 139, "Proxy is not defined"),
        ("var long = NumberLong(1); new Uint8Array(long)[4] = 2; emit(1, long)", 139, "ArrayBuffer"),
        ("emit(1, ObjectId('short'))", 139, "not a valid objectId"),
    ] {
        assert_fails(&tightened(map, FIRST), code, cause);
    }
    assert_fails(&tightened("emit(1, 'a')", "function () { emit(1, 1); }"), 9712400, "only by the map");
    assert_fails(&tightened("emit(1, 'a')", "function () { for (;;); }"), 139, "time limit");
}

#[test]
fn built_ins_cannot_loop_unwatched() {
    let assert_stops = |body: &str, cause| {
        let arrays = "var like = {length: 2 ** 53 - 1}, sparse = Array(2 ** 32 - 2), reads = 0, \
                      fickle = {get length() { return reads++ ? 1 : 2 ** 52; }};";
        let mut job = job(&format!("{arrays} {body}"), FIRST, doc! {});
        job.limits.call_polls_max = 5;
        assert_fails(&job, 139, cause);
    };
    for call in [
        "join.call(it, '')",
        "toLocaleString.call(it)",
        "reverse.call(it)",
        "shift.call(it)",
        "slice.call(it, -4e9)",
        "splice.call(it, 0, 1)",
        "copyWithin.call(it, 0, 1)",
        "fill.call(it, 0)",
        "sort.call(it)",
        "includes.call(it, 1)",
        "indexOf.call(it, 1)",
        "lastIndexOf.call(it, 1)",
        "forEach.call(it, print)",
        "flat.call(it)",
        "flatMap.call(it, print)",
    ] {
        for receiver in ["like", "sparse", "fickle"] {
            assert_stops(&format!("var it = {receiver}; [].{call}"), "time limit");
        }
    }
    for body in [
        "sparse.unshift(1)",
        "[].concat(sparse)",
        "like[Symbol.isConcatSpreadable] = true; [].concat(like)",
        "var late = []; [].concat({get [Symbol.isConcatSpreadable]() { late.length = 4e9; }}, late)",
        "[].join.call({length: {valueOf: () => reads++ ? 1 : 2 ** 52}}, '')",
        "Object.prototype.value = 1; [].reverse.call(fickle)",
        "[[sparse]].flat(2)",
        "[1].flatMap(() => sparse)",
        "[[sparse]].join('')",
        "String(sparse)",
        "String.raw({raw: like})",
        "Array.from({length: 4e9})",
        "[...sparse]",
        "new Set(sparse)",
        "JSON.stringify([sparse])",
        "var bytes = new Uint8Array(1e6); Object.defineProperty(bytes, 'length', {value: 0}); for (;;) bytes.fill(1)",
    ] {
        assert_stops(body, "time limit");
    }
    for (body, cause) in [
        ("JSON.stringify({}, sparse)", "too long"),
        ("var text = {toString: () => 'a'.repeat(1e5)}; ''.indexOf.call(text, text)", "too long"),
        ("print.apply(null, sparse)", "too many arguments"),
        ("Reflect.apply(print, null, like)", "too many arguments"),
        ("sparse.values().drop(4e9).next()", "not a function"),
        ("Math.sumPrecise(sparse.keys())", "not a function"),
        ("new Set([undefined]).isSupersetOf({size: 1, has() {}, keys: () => sparse.values()})", "not a function"),
    ] {
        assert_stops(body, cause);
    }
}

#[test]
fn memory_can_run_out_while_an_object_grows() {
    for heap_bytes_max in (1..40).map(|step| (1 << 20) + step * 100_000) {
        let mut job = tightened("var all = {}; for (var i = 1e6; ; i++) all[i] = 0", FIRST);
        job.limits.heap_bytes_max = heap_bytes_max;
        assert_fails(&job, 146, "memory");
    }
}

#[test]
fn guarded_built_ins_keep_their_answers() {
    for (expression, expected) in [
        ("[1].concat(2, [3, [4]], 'ab', null)", r#"[1,2,3,[4],"ab",null]"#),
        ("Object.keys([1, , ].concat([, undefined]))", r#"["0","3"]"#),
        ("[[1, , [2, [3]]].flat(), [[[1]]].flat(Infinity), [[1]].flat(0)]", "[[1,2,[3]],[1],[[1]]]"),
        ("[5, 6].flatMap((value, index) => [value, [index]])", "[5,[0],6,[1]]"),
        ("(function () { return [].slice.call(arguments, 1); })(1, 2, 3)", "[2,3]"),
        ("[].reverse.call({0: 'a', get length() { return 2; }})", r#"{"1":"a","length":2}"#),
        ("String.raw`a${1}b`", r#""a1b""#),
        ("['a1b'.split(1), 'a1b'.split(/1/, 1), 'ab'.split()]", r#"[["a","b"],["a"],["ab"]]"#),
        ("['aa'.replaceAll(/a/g, 'b'), 'aa'.replace('a', 'b'), 'aa'.lastIndexOf('a')]", r#"["bb","ba",1]"#),
    ] {
        let map = format!("emit(1, JSON.stringify({expression}))");
        assert_eq!(run(&job(&map, FIRST, doc! {}), &[doc! {"_id": 1}]).unwrap()[0].1, Bson::from(expected), "{map}");
    }
}

#[test]
fn native_functions_copy_a_bounded_amount() {
    let repeated = "var text = 'a'.repeat(4e7); \
                    Array.prototype[Symbol.iterator] = function* () { for (var i = 0; i < 1000; i++) yield text; };";
    for (map, code, cause) in [
        (&*format!("{repeated} HexData(0, '')"), 139, "too long"),
        ("emit(1, new ArrayBuffer(1e8))", 139, "ArrayBuffer"),
        ("emit(1, '\\ud800'.repeat(6e6))", 10334, "larger"),
        ("emit(1, {['a'.repeat(2e7)]: 1})", 10334, "larger"),
        ("throw 'a'.repeat(4e7)", 139, "map failed: aaa"),
    ] {
        assert_fails(&job(map, FIRST, doc! {}), code, cause);
    }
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
