//! Readings by sensor and bin of time, in a table that is ordered as a time series.

use stipple_document::Series;

use super::*;
use crate::scan::tests::assert_reached;

const HOUR_MS: i64 = 3_600_000;
/// The clocks of Paris go forward, those of São Paulo skip midnight, those of St John's go back across it, and Samoa
/// skips a day. The last two lie before 1970 and at the origin of bins.
const STARTS_MS: [i64; 6] =
    [1_711_800_000_000, 1_541_200_000_000, 1_162_000_000_000, 1_325_100_000_000, -30 * HOUR_MS, 946_600_000_000];
const ZONES: [&str; 7] =
    ["UTC", "+05:45", "-08", "Europe/Paris", "America/Sao_Paulo", "America/St_Johns", "Pacific/Apia"];

fn sensor(form: usize, number: i32) -> Bson {
    let name = format!("s{number}");
    match form {
        0 => name.into(),
        1 => bson!({ "site": number % 2, "name": name }),
        _ if number == 3 => bson!({ "name": name, "site": 1.0 }),
        _ => bson!({ "site": number % 2, "at": { "floor": number, "empty": {} }, "name": name }),
    }
}

/// A tenth of them come late.
fn readings(random: &mut Rng, form: usize, start_ms: i64) -> (Table, Vec<DocBuf>) {
    let series = Series { time: Path::new("t"), meta: Some(Path::new("m")) };

    let step_ms = [45_000, 1_800_001][form % 2];
    let reading = |number: i64| {
        let late_ms = if random.u8(..10) == 0 { random.i64(0..30 * HOUR_MS) } else { 0 };
        let id = ObjectId::from_bytes(i128::from(number).to_be_bytes()[4..].try_into().unwrap());
        encode(doc! {
            "_id": id, "t": DateTime::from_millis(start_ms + number * step_ms - late_ms),
            "m": sensor(form, random.i32(0..4)), "v": f64::from(random.i32(-400..400)) / 4.0, "n": random.i32(0..9),
        })
    };
    let documents = (0..4200).map(reading).collect();
    stored(random, Layout::new(None, series.first_indexes().unwrap()), documents)
}

#[test]
fn the_kernel_takes_every_bin_and_agrees_with_the_general_evaluator() {
    let (random, budget) = (&mut Rng::with_seed(9), budget(Workers::inline(), 1 << 30));
    for (round, start_ms) in STARTS_MS.into_iter().enumerate() {
        let form = round % 3;
        let (table, documents) = readings(random, form, start_ms);
        for turn in 0..12 {
            let units =
                bson!(["millisecond", "second", "minute", "hour", "hour", "day", "day", "week", "month", "year"]);
            let zone = if turn % 2 == 0 { ZONES[3 + round % 4] } else { random.choice(ZONES).unwrap() };
            let bin = doc! { "$dateTrunc": {
                "date": "$t", "unit": if turn == 0 { "day".into() } else { pick(random, units) }, "timezone": zone,
                "binSize": if turn == 0 { 1.into() } else { pick(random, bson!([1, 1, 2, 15, 700_001])) },
                "startOfWeek": pick(random, bson!(["sun", "wed"])),
            } };
            let key =
                pick(random, bson!([&bin, { "m": "$m", "t": &bin }, { "t": &bin, "m": "$m.name" }, ["$m", &bin]]));
            let spec = doc! {
                "_id": key, "count": { "$sum": 1 }, "mean": { "$avg": "$v" }, "least": { "$min": "$v" },
                "other": pick(random, bson!([{ "$max": "$t" }, { "$sum": "$n" }, { "$addToSet": "$n" }])),
            };
            let spec = GroupSpec::parse(encode(spec).as_doc(), &Scope::EMPTY).unwrap();
            let since = doc! { "$gte": DateTime::from_millis(start_ms + 9 * HOUR_MS) };
            let wanted = sensor(form, random.i32(0..4));
            let filters =
                bson!([{}, {}, { "n": { "$lt": 7 } }, { "m": &wanted, "t": since }, { "m": { "$ne": wanted } }]);
            let filter = Filter::parse(pick_document(random, filters).as_doc(), &Scope::EMPTY).unwrap();

            let (watched, mut expected) = (Watched(Grouping::new(&spec), 0.into()), Grouper::new(&spec, &budget));
            let found = results(&spec, reduce(&table, &filter, &watched, &budget).unwrap());
            for doc in documents.iter().map(DocBuf::as_doc).filter(|&doc| filter.matches(doc).unwrap()) {
                expected.update(|groups| groups.add(&spec, doc)).unwrap();
            }
            let expected = results(&spec, expected);
            assert!(found.len() == expected.len() && !found.is_empty(), "{spec:?} {filter:?}");
            for (found, expected) in found.iter().map(DocBuf::as_doc).zip(expected.iter().map(DocBuf::as_doc)) {
                let kinds = [Accumulator::First].into_iter().chain(spec.fields.iter().map(|it| it.accumulator.clone()));
                let mut fields = kinds.zip(found.values().zip(expected.values()));
                assert!(fields.all(|(kind, (own, other))| agree(kind, own, other)), "{found:?} {expected:?} {spec:?}");
            }
            // A bin of 700,001 years starts before any date that a double holds.
            let is_huge = bin.get_document("$dateTrunc").unwrap().get_i32("binSize").unwrap() > 1000;
            assert!(is_huge || *watched.1.lock() == 0, "{spec:?}");
        }
    }
    assert_reached(&["long stretches", "short stretches", "equal documents"]);
}
