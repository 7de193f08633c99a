//! A time series: the order of its rows, and its ids, which it finds without storing their order.

use std::sync::Arc;

use bson::oid::ObjectId;
use bson::{DateTime, rawdoc};
use fastrand::Rng;
use stipple_document::{Doc, DocBuf, Path, Series, Value};
use stipple_store::{Layout, Table};

use crate::samples::{documents_of, segment};

#[test]
fn readings_lie_by_sensor_and_time_and_are_found_by_id_at_no_cost_in_bytes() {
    let series = Series { time: Path::new("t"), meta: Some(Path::new("m")) };
    let (layout, random) = (Arc::new(Layout::new(None, series.first_indexes().unwrap())), &mut Rng::with_seed(1));
    // In the second table a few rows are raw.
    for rare_one_in in [u32::MAX, 500] {
        let reading = |number: u32| {
            let id = ObjectId::from_bytes(u128::from(number).to_be_bytes()[4..].try_into().unwrap());
            let time = DateTime::from_millis(i64::from(number) - random.i64(0..900));
            let meta = rawdoc! {"name": format!("s{}", random.u8(..9)), "part": random.i32(0..2)};
            let mut reading = rawdoc! {"_id": id, "t": time, "m": meta};
            if number.is_multiple_of(rare_one_in) {
                reading.append(bson::raw::cstr!("alarm"), true);
            }
            Doc::from(&reading).to_buf()
        };
        let readings: Vec<DocBuf> = (1..6000).map(reading).collect();
        let mut table = Table::new(layout.clone());
        table.add_segment(segment(&readings[..5000], &layout));

        let stored = documents_of(table.parts()[0].segment());
        let regular = stored.iter().map(DocBuf::as_doc).filter(|doc| doc.get("alarm").is_none());
        assert!(regular.is_sorted_by_key(|doc| (doc.get("m").unwrap().bytes, doc.get("t").unwrap().as_date())));
        assert_eq!(table.stats().index_bytes, [("_id_".to_owned(), 0), ("m_1_t_1".to_owned(), 0)]);
        let ids: Vec<Value> = readings.iter().map(|reading| reading.as_doc().id().unwrap()).collect();
        assert_eq!(table.existing_ids(&ids[2000..]).unwrap(), Vec::from_iter(0..3000));
        for (id, reading) in ids.iter().zip(&readings).take(5000).step_by(7) {
            let mut found = Vec::new();
            table.write_document(table.find_id(*id).unwrap().unwrap(), &mut found).unwrap();
            assert_eq!(found, reading.as_bytes());
        }
    }
}

#[test]
fn a_reading_much_like_the_one_before_it_comes_back_as_it_was() {
    let (layout, random) = (Layout::default(), &mut Rng::with_seed(2));
    let reading = |id: i32| {
        // Some of these strings hold what the template has after them.
        let name = *random.choice(&["", "a", "\0\x10n\0", "\x10n\0\0\0\0\0\0", "a longer name"]).unwrap();
        let reading = match random.u8(..12) {
            0 => rawdoc! {"_id": id, "m": {"name": name}, "n": 1, "v": "x"},
            1 => rawdoc! {"_id": id, "m": {"name": name, "n": 1, "v": "x"}},
            2 => rawdoc! {"_id": id, "m": {"name": name, "n": 1}, "v": "x", "w": null},
            3 => rawdoc! {"_id": id, "m": {"name": 4, "n": 1}, "v": name},
            4 => rawdoc! {"_id": id, "m": {"name": name, "n": 1}},
            _ => rawdoc! {"_id": id, "m": {"name": name, "n": id}, "v": name},
        };
        Doc::from(&reading).to_buf()
    };
    let readings: Vec<DocBuf> = (0..3000).map(reading).collect();
    assert!(documents_of(&segment(&readings, &layout)) == readings);
}
