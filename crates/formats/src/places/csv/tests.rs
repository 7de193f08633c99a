//! Dates and readings as people write them, against the instants that they mean.

use bson::{DateTime, Document, doc};

use super::*;
use crate::places::tests::{Outcome, read_as};

fn at(text: &str) -> DateTime {
    DateTime::parse_rfc3339_str(text).unwrap()
}

fn readings(time_columns: &[&str], meta_field: Option<&str>, meta_columns: &[&str]) -> Options {
    let names = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
    let readings = Readings {
        time_field: "t".to_owned(),
        time_columns: names(time_columns),
        meta_field: meta_field.map(str::to_owned),
        meta_columns: names(meta_columns),
    };
    Options { readings: Some(readings), ..Options::default() }
}

fn read_times(cells: &[&str], dates: &str, zone: &str) -> Result<Outcome, String> {
    let options = Options { dates: dates.parse().ok(), zone: zone_named(zone).ok(), ..readings(&["t"], None, &[]) };
    read_as("a.csv", format!("t\tv\n{}\t1\n", cells.join("\t1\n")), &options)
}

#[track_caller]
fn first_time(cells: &[&str], dates: &str, zone: &str) -> DateTime {
    let outcome = read_times(cells, dates, zone).unwrap();
    assert_eq!(outcome.bad_rows, []);
    *outcome.documents[0].get_datetime("t").unwrap()
}

#[test]
fn common_spellings_give_their_instants() {
    let cases = [
        (
            "2024-03-25T15:04:05Z",
            "2024-03-25T15:04:05Z|2024-03-25 15:04:05|2024-03-25t17:04:05+02:00|2024-03-25 10:04:05 -0500|\
             2024-03-25 16:04:05+01|2024/3/25 15:04:05 UTC|25.03.2024 15:04:05|25/03/2024, 15:04:05|\
             3/25/2024 3:04:05 PM|3/25/24 3:04:05\u{202f}p.m.|Mon, 25 Mar 2024 15:04:05 GMT|25-MAR-24 15:04:05|\
             March 25th, 2024 at 3:04:05pm|20240325T150405Z|20240325_150405|20240325150405|1711379045|1711379045000|\
             2024年3月25日 15:04:05|2024-03-25 15:04:05.000400",
        ),
        ("2024-03-25T00:00:00Z", "2024-03-25|20240325|25 March 2024|Mar. 25, 2024|2024-03-24 24:00|3-25-2024 12:00 AM"),
        ("2024-03-25T12:30:00.250Z", "2024-03-25 12:30:00,25|25. 3. 2024 12:30:00.250 pm|1711369800.25"),
        ("2024-03-25T21:00:00Z", "2024-03-25T10:00-11:00|2024-03-25 10:00 -11:00|2024-03-25 10:00:00-11"),
        ("1969-12-31T00:00:00Z", "12/31/69"),
        ("9999-12-31T23:59:59Z", "9999-12-31T23:59:59Z"),
    ];
    for (meant, cells) in cases {
        cells.split('|').for_each(|cell| assert_eq!(first_time(&[cell], "", ""), at(meant), "{cell}"));
    }
    for (cell, form) in [("45376.5", "excel"), ("2024032512", "ymd"), ("24/03/25 12:00", "ymd")] {
        assert_eq!(first_time(&[cell], form, ""), at("2024-03-25T12:00:00Z"));
    }
    assert_eq!(first_time(&["20240325"], "seconds", ""), DateTime::from_millis(20_240_325_000));
    let bad = "2024-03-25 10:00-11:00|2024-03-25_10-15|2024-03-25T10-15|2024-02-30|2024-03-25 25:00|\
               2024-03-25 13:00 PM|2024-03-25 10:00 CET|2024-03-25 10:|1.2.10|soon|1.71138E+12||45376|2024032512";
    for cell in bad.split('|') {
        let bad_rows = read_times(&[cell], "", "").unwrap().bad_rows;
        assert!(bad_rows[0].0 == 2 && bad_rows[0].1.starts_with(&format!("t is {cell:?}, which is")), "{bad_rows:?}");
    }
}

#[test]
fn a_column_settles_the_order_of_day_and_month_or_is_refused() {
    let (april, march) = (at("2024-04-03T00:00:00Z"), at("2024-03-04T00:00:00Z"));
    assert_eq!(first_time(&["03/04/2024", "2024-01-31", "13/04/2024"], "", ""), april);
    assert_eq!(first_time(&["03/04/2024", "04/13/2024"], "", ""), march);
    assert_eq!([first_time(&["03/04/2024"], "dmy", ""), first_time(&["03/04/2024"], "mdy", "")], [april, march]);
    assert_eq!([first_time(&["03.04.2024"], "", ""), first_time(&["03.04.2024", "3.14.2024"], "", "")], [april, march]);
    assert_eq!(first_time(&["04/04/2024"], "", ""), at("2024-04-04T00:00:00Z"));

    let refusal = |cells: &[&str]| read_times(cells, "", "").err().unwrap();
    let doubt = refusal(&["04/04/2024", "03/04/2024"]);
    assert!(doubt.starts_with("line 3: t is \"03/04/2024\", which is ambiguous"), "{doubt}");
    assert!(doubt.ends_with("--dates dmy or --dates mdy"), "{doubt}");
    assert!(refusal(&["25/03/24"]).ends_with("--dates dmy or --dates ymd"));
    assert!(refusal(&["25/03/24", "31/04/24"]).starts_with("line 3: t is \"31/04/24\""));
    let conflict = refusal(&["13/04/2024", "04/13/2024"]);
    assert!(conflict.starts_with("line 3:") && conflict.contains("\"13/04/2024\" on line 2"), "{conflict}");
    assert_eq!(read_times(&["13/04/2024", "04/13/2024"], "dmy", "").unwrap().bad_rows[0].0, 3);
}

#[test]
fn places_have_dates_by_the_same_rules() {
    let read = |cells: &str, options: &Options| {
        read_as("a.csv", format!("lon,lat,day\n1,2,{}\n", cells.replace('|', "\n1,2,")), options)
    };
    let refusal = read("03/04/2024", &Options::default()).err().unwrap();
    assert!(refusal.starts_with("line 2: day is") && refusal.contains("--text"), "{refusal}");
    let as_text = Options { texts: vec!["day".to_owned()], ..Options::default() };
    assert_eq!(read("03/04/2024", &as_text).unwrap().documents[0].get_str("day").unwrap(), "03/04/2024");
    let stray = read("03/04/2024|04/04/2024|later", &Options::default()).unwrap();
    assert_eq!(stray.notices, "day is text, because it holds \"later\" among its dates");
    for kept in ["2024-03-25T15:04:05.123456Z", "1.2.10", "20240325|x"] {
        assert!(read(kept, &Options::default()).unwrap().documents[0].get_str("day").is_ok(), "{kept}");
    }
}

#[test]
fn a_time_without_an_offset_is_in_the_given_zone() {
    assert!(read_times(&["2024-07-01 12:00"], "", "").unwrap().notices.contains("taken for UTC"));
    assert_eq!(first_time(&["2024-07-01 12:00"], "", "Europe/Paris"), at("2024-07-01T10:00:00Z"));
    assert_eq!(first_time(&["2024-07-01 12:00"], "", "-03:30"), at("2024-07-01T15:30:00Z"));
    assert_eq!(first_time(&["2024-07-01 12:00Z"], "", "Europe/Paris"), at("2024-07-01T12:00:00Z"));
    let changes = read_times(&["2024-10-27 02:30", "2024-03-31 02:30"], "", "Europe/Paris").unwrap().bad_rows;
    assert!(changes[0].1.contains("twice") && changes[1].1.contains("skip"), "{changes:?}");
}

#[test]
fn columns_become_the_time_and_the_meta_field() {
    let read = |text: &str, options: Options| -> Result<Vec<Document>, String> {
        read_as("a.csv", text, &options).map(|outcome| outcome.documents)
    };
    let (t, text) = (at("2024-03-25T10:00:00Z"), "Logger 7\nSite;Date;Time;Probe;X;Y\nN;25/03/2024;10:00;007;1,5;2\n");
    let joined = read(text, readings(&["date", "time"], Some("m"), &["Site", "Probe"]));
    assert_eq!(joined.unwrap(), [doc! {"t": t, "m": {"Site": "N", "Probe": "007"}, "X": 1.5, "Y": 2}]);
    let dotted = read("v,m.site,t,m.n\n1,N,2024-03-25 10:00,3\n", readings(&["t"], Some("m"), &[]));
    assert_eq!(dotted.unwrap(), [doc! {"t": t, "m": {"site": "N", "n": 3}, "v": 1}]);
    let placed = read("when,probe,lon,lat\n2024-03-25 10:00,a,1,2\n", readings(&["when"], Some("m"), &["probe"]));
    assert_eq!(placed.unwrap(), [doc! {"t": t, "m": "a", "location": {"type": "Point", "coordinates": [1.0, 2.0]}}]);

    assert!(read(text, readings(&["t"], None, &[])).unwrap_err().contains("--time-field"));
    assert!(read(text, readings(&["Date"], Some("m"), &[])).unwrap_err().contains("--meta-field"));
    assert!(read("when,t\n2024-03-25,1\n", readings(&["when"], None, &[])).unwrap_err().contains("column \"t\""));
}

#[test]
fn other_rows_change_neither_the_name_of_a_sensor_nor_the_type_of_its_readings() {
    let (t, options) = (at("2024-03-25T00:00:00Z"), readings(&["t"], Some("m"), &[]));
    let text = "t,m,v\n2024-03-25,1,2.5\n2024-03-25,A2,ERR\n2024-03-25,01,3\n";
    assert!(crate::places::is_places(Path::new("a.dat"), &options));
    let outcome = read_as("a.dat", text, &options).unwrap();
    assert_eq!(outcome.documents, [doc! {"t": t, "m": 1, "v": 2.5}, doc! {"t": t, "m": "01", "v": 3.0}]);
    assert!(matches!(&outcome.bad_rows[..], [(3, reason)] if reason.starts_with("v is \"ERR\"")));
    let as_text = Options { texts: vec!["m".to_owned(), "v".to_owned()], ..options };
    assert_eq!(read_as("a.csv", text, &as_text).unwrap().documents[0], doc! {"t": t, "m": "1", "v": "2.5"});
}
