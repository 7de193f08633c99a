//! Lowered jobs against the same jobs in the interpreter.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

const OF_NUMBERS: [&str; 14] = [
    "return Array.sum(vs);",
    "var t = 0; for (var i = 0; i < vs.length; i++) { t += vs[i]; } return t;",
    "let t = vs[0], n = vs.length; for (let i = 1; i < n; i += 1) t = t + vs[i]; return t;",
    "let t = 0; for (const v of vs) t += v; return t;",
    "var t = 0; for (var i in vs) t += vs[i]; return t;",
    "var t = 0; vs.forEach(v => t += v); return t;",
    "return vs.reduce((a, b) => a + b, 0);",
    "return vs.reduce(function (a, b) { return a + b; });",
    "return Math.max.apply(null, vs);",
    "return Math.min(...vs);",
    "return vs.reduce((a, b) => Math.max(a, b), -Infinity);",
    "return vs.reduce(function (a, b) { return a > b ? a : b; });",
    "var m = Infinity; for (var v of vs) if (v < m) m = v; return m;",
    "return vs.length;",
];

const OF_OBJECTS: [&str; 5] = [
    "var t = {n: 0, z: 0}; vs.forEach(function (v) { t.n += v.n; t.z += v.z; }); return t;",
    "var n = 0, z = -Infinity; for (var i = 0; i < vs.length; i++) { var v = vs[i]; n += v.n; z = Math.max(z, v.z); } return {z, n};",
    "return vs.reduce((t, v) => ({n: t.n + v.n, z: t.z + v.z}), {n: 0, z: 0});",
    "return {z: Array.sum(vs.map(v => v.z))};",
    "const t = {z: 0}; vs.forEach(v => t.z += v.z); return t;",
];

fn reducer(body: &str) -> String {
    format!("function (k, vs) {{ {body} }}")
}

#[test]
fn the_usual_spellings_are_lowered() {
    for (value, bodies) in [("this.b", &OF_NUMBERS[..]), ("{n: 1, z: this.b}", &OF_OBJECTS)] {
        for body in bodies {
            let map = format!("function () {{ emit(Math.floor(this.a / 10), {value}); }}");
            assert!(job(&map, &reducer(body), doc! {}).lowered.is_some(), "{body}");
        }
    }
}

#[test]
fn lookalikes_are_not_lowered() {
    for body in [
        "var t = 1; for (var v of vs) t += v; return t;",
        "var t = 0; for (var i = 1; i < vs.length; i++) t += vs[i]; return t;",
        "var t = vs[0]; for (var v of vs) t += v; return t;",
        "var t = 0; for (var i = 0; i < vs.length; i++) { t += vs[i]; i++; } return t;",
        "var t = 0; for (var v of vs) { t += v; t += v; } return t;",
        "var t = 0, u = 0; for (var v of vs) t = u + v; return t;",
        "const t = 0; for (var v of vs) t += v; return t;",
        "var t = 0; for (var v of vs) { t += v; return t; } return t;",
        "var m = 0; for (var v of vs) if (v > m) m = v; return m;",
        "var t = {z: 0}, u = t; for (var v of vs) t.z += v; return u.z;",
        "var Array = 1; return Array.sum(vs);",
        "return Array.sum(k);",
        "return Array.sum(vs) / vs.length;",
        "return vs.reduce((a, a2) => a + a);",
    ] {
        assert_eq!(job("emit(1, 1)", &reducer(body), doc! {}).reducer, None, "{body}");
    }
    let doubling: String = (0..40).map(|at| format!("var v{} = v{at} + v{at};", at + 1)).collect();
    for (map, scope) in [
        ("emit(this.a, 1)", doc! {"Array": 1}),
        ("emit(this.a, size)", doc! {"size": "1"}),
        ("emit(this.a, size)", doc! {"size": 1i64}),
        ("var early = size, size = 2; emit(this.a, early)", doc! {"size": 1}),
        ("function (emit) { emit(this.a, 1); }", doc! {}),
        ("function Math() { emit(Math.abs(this.a), 1); }", doc! {}),
        ("() => emit(this.a, 1)", doc! {}),
        ("emit(this.a > 1, 1)", doc! {}),
        ("emit(this.a, 1); emit(this.a, 1)", doc! {}),
        ("var unused = this.a.b; emit(1, 1)", doc! {}),
        (&format!("var v0 = this.a; {doubling} emit(v40, 1)"), doc! {}),
    ] {
        assert!(job(map, SUM, doc! {"scope": scope}).lowered.is_none(), "{map}");
    }
}

/// Dividing only by powers of two keeps every sum exact, in any order.
fn formula() -> impl Strategy<Value = String> {
    let leaf = select(&["this.a", "this.b", "this.c.d", "this.e[1]", "size", "3", "-0"][..]).prop_map(str::to_owned);
    leaf.prop_recursive(2, 4, 2, |inner| {
        prop_oneof![
            (inner.clone(), select(&["+", "-", "*", "%"][..]), inner.clone())
                .prop_map(|(a, sign, b)| format!("({a} {sign} {b})")),
            (inner.clone(), select(&["4", "0"][..])).prop_map(|(a, b)| format!("({a} / {b})")),
            (select(&["Math.floor", "Math.ceil", "Math.abs", "Math.trunc", "-"][..]), inner)
                .prop_map(|(name, a)| format!("({name}({a}))")),
        ]
    })
}

fn guard() -> impl Strategy<Value = String> {
    let comparison = (formula(), select(&["<", "<=", ">", ">=", "==", "!==", "&&", "||", "&& !"][..]), formula());
    (0..3, comparison).prop_map(|(form, (a, sign, b))| match form {
        0 => String::new(),
        1 => format!("if ({a} {sign} {b})"),
        _ => format!("if ({a} {sign} {b}) return;"),
    })
}

fn documents(seed: u64, odd: &[Option<Bson>]) -> Vec<Document> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut with = |mut document: Document, name: &str| {
        let value = match random.u8(..20) {
            0 if !odd.is_empty() => odd[random.usize(..odd.len())].clone(),
            0..10 => Some(random.i32(-3..4).into()),
            _ => Some((f64::from(random.i32(-9..9)) / 2.0).into()),
        };
        document.extend(value.map(|value| (name.to_owned(), value)));
        document
    };
    let text = |id: i32| if id % 7 == 0 { Bson::Int32(1) } else { ["", "1", "é\0x"][id as usize % 3].into() };
    let document = |id| {
        let inner = with(doc! {}, "d");
        let document = with(doc! {"_id": id, "c": inner, "e": [0.5, id % 3], "s": text(id)}, "a");
        with(document, "b")
    };
    (0..60).map(document).collect()
}

/// Keys that are equal in BSON are one key, whichever of them names it.
fn comparable(results: Vec<(Bson, Bson)>, zero_has_sign: bool) -> Vec<String> {
    let key_of =
        |key: Bson| key.as_f64().or(key.as_i64().map(|long| long as f64)).map_or(key, |number| (number + 0.0).into());
    let show = |(key, value)| format!("{:?} {value:?}", key_of(key));
    results
        .into_iter()
        .map(show)
        .map(|text| if zero_has_sign { text } else { text.replace("(-0)", "(0)").replace("(-0.0)", "(0.0)") })
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn lowered_agrees_with_interpreted(
        (guard, key, value) in (guard(), prop_oneof![4 => formula(), 1 => Just("this.s".to_owned())], formula()),
        spelling in 0..OF_NUMBERS.len() + OF_OBJECTS.len(),
        (seed, is_regular) in any::<(u64, bool)>(),
    ) {
        let (body, value) = match OF_NUMBERS.get(spelling) {
            Some(body) => (*body, value),
            None => (OF_OBJECTS[spelling - OF_NUMBERS.len()], format!("{{n: 1, z: {value}}}")),
        };
        // A comparison's result depends on the order of NaNs and zeros, which no one promises. So it
        // gets regular rows on one shard, where both ways see them in the same order.
        let compares = body.contains("a > b") || body.contains("v < m");
        let odd = [None, Some(Bson::Null), Some(true.into()), Some(2i64.into()), Some(f64::NAN.into()), Some((-0.0).into())];
        let documents = documents(seed, if is_regular || compares { &[] } else { &odd });
        let shards: Vec<_> = documents.chunks(if compares { 60 } else { 40 }).map(table).collect();

        let map = format!("function () {{ var key = {key}; {guard} emit(key, {value}); }}");
        let mut job = job(&map, &reducer(body), doc! {"scope": {"size": 2.5}, "query": {"_id": {"$ne": 7}}});
        prop_assume!(job.lowered.is_some());
        let lowered = run_on(&host(), &job, &shards).unwrap();
        job.lowered = None;
        // A count cannot be reduced again, so its oracle sees all the rows at once.
        job.reducer = None;
        let interpreted = run_on(&host(), &job, &if body == "return vs.length;" { vec![table(&documents)] } else { shards }).unwrap();
        prop_assert_eq!(comparable(lowered, !compares), comparable(interpreted, !compares), "{} {}", map, body);
    }
}
