//! Small expressions that ask for much memory, depth or time, and the variables that a router settles.

use std::sync::atomic::{AtomicUsize, Ordering};

use stipple_document::{Code, Doc, Result, ValueBuf};
use stipple_host::{Host, Interrupt, MemoryDisk};
use stipple_query::{Expr, Scope};

use crate::notation::{doc, value};

fn evaluate(text: &str, scope: &Scope) -> Result<ValueBuf> {
    Ok(Expr::parse(value(text).as_value(), scope)?.evaluate(Doc::EMPTY)?.or_null().to_buf())
}

#[test]
fn a_value_that_keeps_growing_is_refused() {
    for (start, step, code) in [
        (r#""a""#, r#"{$concat: ["$$value", "$$value"]}"#, Code::BSONObjectTooLarge),
        ("1", r#"["$$value", "$$value"]"#, Code::ExceededMemoryLimit),
        ("1", r#"{a: "$$value", b: "$$value"}"#, Code::ExceededMemoryLimit),
        ("1", r#"["$$value"]"#, Code::Overflow),
        (
            r#""aa""#,
            r#"{$replaceAll: {input: "$$value", find: "a", replacement: "$$value"}}"#,
            Code::BSONObjectTooLarge,
        ),
    ] {
        let start = if code == Code::ExceededMemoryLimit { format!("{:?}", "a".repeat(1 << 20)) } else { start.into() };
        let text = format!("{{$reduce: {{input: {{$range: [0, 1000]}}, initialValue: {start}, in: {step}}}}}");
        assert_eq!(evaluate(&text, &Scope::EMPTY).unwrap_err().code, code, "{step}");
    }
}

#[test]
fn nested_short_loops_can_be_interrupted() {
    let nest = |inner: String, _| format!("{{$reduce: {{input: [1, 2, 3, 4], initialValue: 0, in: {inner}}}}}");
    let polls = AtomicUsize::new(0);
    let interrupt = Interrupt::new(move || polls.fetch_add(1, Ordering::Relaxed) >= 3);
    let outcome = interrupt.during(|| evaluate(&(0..20).fold("1".into(), nest), &Scope::EMPTY));
    assert_eq!(outcome.unwrap_err().code, Code::Interrupted);
}

#[test]
fn a_shard_sees_the_variables_and_the_time_that_the_router_settled() {
    let host = Host::simulated(MemoryDisk::default(), 1);
    let unused = Scope::of_request(None, &host).unwrap();
    evaluate(r#"{$add: ["$a", 1]}"#, &unused).unwrap();
    assert!(unused.encode().is_empty());

    let given = doc(r#"{chance: {$rand: {}}, both: ["$$chance", {a: 2}], gone: "$$REMOVE"}"#);
    let router = Scope::of_request(Some(given.as_doc()), &host).unwrap();
    let text = r#"{now: "$$NOW", both: "$$both", inner: "$$both.a", gone: "$$gone"}"#;
    let settled = evaluate(text, &router).unwrap();
    assert_eq!(settled.as_value().as_doc().unwrap().iter().count(), 3);
    assert_eq!(evaluate(text, &Scope::decode(&router.encode())).unwrap(), settled);
}

#[test]
fn random_numbers_differ_and_follow_from_the_seed() {
    let draw = |seed| evaluate("{$map: {input: {$range: [0, 1000]}, in: {$rand: {}}}}", &Scope::at(0, seed)).unwrap();
    assert_eq!(draw(1), draw(1));
    assert_ne!(draw(1), draw(2));
    let mut tenths = [0; 10];
    draw(1).as_value().as_array().unwrap().values().for_each(|it| tenths[(it.to_f64().unwrap() * 10.0) as usize] += 1);
    assert!(tenths.iter().all(|count| (60..140).contains(count)), "{tenths:?}");
}
