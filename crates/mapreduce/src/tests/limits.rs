//! Scripts that go wrong fail their own job, with an error that says why.

use std::time::Duration;

use stipple_host::Workers;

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
fn the_clock_ends_a_call_and_a_job() {
    let mut job = job("for (;;);", SUM, doc! {"maxTimeMS": 1});
    job.limits.call_time_max = Duration::MAX;
    assert_fails(&job, 50, "maxTimeMS");
    (job.limits.call_time_max, job.limits.total_time_max) = (Duration::from_millis(1), None);
    assert_fails(&job, 139, "time limit");
}

#[test]
fn too_many_keys_fail() {
    let mut job = job("for (var i = 0; i < 1e5; i++) emit(i, 1)", SUM, doc! {});
    job.limits.groups_bytes_max = 1 << 20;
    assert_fails(&job, 146, "keys and values");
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
