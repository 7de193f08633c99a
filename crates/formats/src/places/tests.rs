//! Files as people write them against the documents that they mean, and every writer against its reader.

use std::fs::{self, File};
use std::io::Write;

use bson::{Bson, Document, bson, doc};
use stipple_document::Doc;
use tempfile::TempDir;

use super::write::{self, JsonForm, PlaceWriter, SHAPEFILE_ENDINGS};
use super::*;

pub(super) struct Outcome {
    /// Without the ids that the reader makes.
    pub documents: Vec<Document>,
    ids: Vec<Bson>,
    pub bad_rows: Vec<(u64, String)>,
    pub notices: String,
}

fn read_path(path: &Path, options: &Options) -> Result<Outcome, String> {
    let mut file = read(path, options).map_err(|error| error.problem.to_string())?;
    let mut documents = Vec::new();
    while let Some(batch) = file.next_batch().unwrap() {
        documents.extend(batch.documents().map(|document| Document::try_from(document.as_raw()).unwrap()));
    }
    let ids = documents.iter_mut().map(|document| document.remove("_id").unwrap()).collect();
    let bad_rows = file.bad_rows.into_iter().map(|row| (row.number, row.reason)).collect();
    Ok(Outcome { documents, ids, bad_rows, notices: file.notices.join("\n") })
}

pub(super) fn read_as(name: &str, bytes: impl AsRef<[u8]>, options: &Options) -> Result<Outcome, String> {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join(name), bytes).unwrap();
    read_path(&folder.path().join(name), options)
}

#[track_caller]
fn documents(name: &str, bytes: impl AsRef<[u8]>) -> Vec<Document> {
    let outcome = read_as(name, bytes, &Options::default()).unwrap();
    assert_eq!(outcome.bad_rows, []);
    outcome.documents
}

fn point(x: f64, y: f64) -> Document {
    doc! {"type": "Point", "coordinates": [x, y]}
}

fn polygon(rings: &[&[[i32; 2]]]) -> Document {
    let ring = |ring: &&[[i32; 2]]| Vec::from_iter(ring.iter().map(|vertex| vertex.map(f64::from).to_vec()));
    doc! {"type": "Polygon", "coordinates": Vec::from_iter(rings.iter().map(ring))}
}

const SHELL: &[[i32; 2]] = &[[0, 0], [9, 0], [9, 9], [0, 9], [0, 0]];
const HOLE: &[[i32; 2]] = &[[1, 1], [1, 2], [2, 2], [1, 1]];

#[test]
fn a_table_means_the_same_however_it_is_saved() {
    let clean = "code,latitude,longitude,name,area\n00501,40.5,-72.25,\"Côte, \"\"Old\"\"\",1234.5\n90210,34.125,-118.5,Hills,2\n";
    let expected = [
        doc! {"code": "00501", "name": "Côte, \"Old\"", "area": 1234.5, "location": point(-72.25, 40.5)},
        doc! {"code": "90210", "name": "Hills", "area": 2.0, "location": point(-118.5, 34.125)},
    ];
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [Vec<u8>; 10] = [
        clean.into(),
        utf16,
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into(),
        clean.replace('\n', "\r").into(),
        clean.replace("area\n", "area\n-,deg,deg,,[m]\n").into(),
        format!("Places, with latitude, longitude\n,,,,\n{}", clean.replace('\n', ",,\n,,,,\n\n")).into(),
        clean.replace("latitude,longitude", "Stop Lat (deg), STOP_LON").trim_end().into(),
        clean.replace("40.5,-72.25", "40°30'N,72.25 W").replace("1234.5", "\"1,234.5\"").into(),
        "code;lng;name;area;lat\n00501;-72,25;\"Côte, \"\"Old\"\"\";1.234,5;40,5\n90210;-118,5;Hills;2;34,125\n".into(),
        "WKT\tcode\tname\tarea\nPOINT(-72.25 40.5)\t00501\tCôte, \"Old\"\t1234.5\npoint (-118.5 34.125)\t90210\tHills\t2".into(),
    ];
    let ids = read_as("a.csv", clean, &Options::default()).unwrap().ids;
    for variant in variants {
        let outcome = read_as("a.csv", &variant, &Options::default()).unwrap();
        assert_eq!(
            (&outcome.documents[..], &outcome.ids),
            (&expected[..], &ids),
            "{}",
            String::from_utf8_lossy(&variant)
        );
    }
    let latin = encoding_rs::WINDOWS_1252.encode(clean).0;
    assert!(read_as("a.csv", &latin, &Options::default()).unwrap().bad_rows[0].1.contains("--encoding"));
    let options = Options { encoding: encoding_named("1252").ok(), ..Options::default() };
    assert_eq!(read_as("a.csv", &latin, &options).unwrap().documents, expected);
}

#[test]
fn a_column_has_the_type_that_all_of_its_rows_allow() {
    let usual = "1,2,12345,75001,7,8,true,2024-05-01T10:00:00+02:00,01/02/2024,9007199254740993\n".repeat(30_000);
    let text =
        format!("lon,lat,code,zip,count,size,open,seen,day,serial\n{usual}1,2,01234,75002,NA,8.5,FALSE,,13/4/2024,1\n");
    let read = documents("a.csv", text);
    let seen = bson::DateTime::from_millis(1_714_550_400_000);
    let day = |number: i64| bson::DateTime::from_millis(number * 86_400_000);
    let first = doc! {
        "code": "12345", "zip": "75001", "count": 7, "size": 8.0, "open": true, "seen": seen, "day": day(19_754),
        "serial": 9_007_199_254_740_993_i64, "location": point(1.0, 2.0),
    };
    let last = doc! {
        "code": "01234", "zip": "75002", "size": 8.5, "open": false, "day": day(19_826), "serial": 1,
        "location": point(1.0, 2.0),
    };
    assert_eq!((&read[0], &read[30_000], read.len()), (&first, &last, 30_001));
}

#[test]
fn a_table_may_come_from_a_spreadsheet_or_a_data_frame() {
    let at = point(1.0, 2.0);
    let wrapped = read_as("a.csv", "n,\"Shop\nname\",lat,lon\n1,a,2,1\nb,b,x,1\n", &Options::default()).unwrap();
    assert_eq!(wrapped.documents, [doc! {"n": "1", "Shop name": "a", "location": &at}]);
    assert_eq!((wrapped.bad_rows.len(), wrapped.bad_rows[0].0), (1, 4));
    assert_eq!(
        documents("a.csv", "n,town,lat,lon\n1.5,Nan,2,1\nNaN,Lyon,nan,nan\n"),
        [doc! {"n": 1.5, "town": "Nan", "location": &at}, doc! {"town": "Lyon"}]
    );
    assert_eq!(documents("a.csv", "part,lat,lon\n12E345,2,1"), [doc! {"part": "12E345", "location": &at}]);
    let options = Options { coordinates: Some(Vec::new()), ..Options::default() };
    let frame = read_as("a.csv", format!(",a,location\n{}", "0,x,Paris\n".repeat(9)), &options).unwrap();
    assert_eq!(frame.documents, vec![doc! {"Column1": 0, "a": "x", "location": "Paris"}; 9]);
}

#[test]
fn a_document_without_a_position_keeps_its_fields() {
    assert_eq!(
        documents("a.jsonl", "{\"location\":[1,2]}\n{\"location\":\"Paris\"}"),
        [doc! {"location": [1, 2]}, doc! {"location": "Paris"}]
    );
    let options = Options { geometry_field: Some("location".to_owned()), ..Options::default() };
    let text = r#"{"location":null} {"location":"Paris"} {"location":{"lat":1,"lng":2}}"#;
    let indexed = read_as("a.json", text, &options).unwrap();
    assert_eq!(
        indexed.documents,
        [doc! {"location": null}, doc! {"Extralocation": "Paris"}, doc! {"location": {"lat": 1, "lng": 2}}]
    );
    assert!(indexed.notices.contains("the latitude comes first"), "{}", indexed.notices);
}

#[test]
fn a_bad_row_is_named_by_its_first_line() {
    let text = "name,lat,lon\r\n\"two\r\n\r\nlines\",1,2\r\n\r\nswapped,120,30\r\nword,x,2\r\nshort,1\r\nhalf,,2\r\nnowhere,,\r\n";
    let outcome = read_as("a.csv", text, &Options::default()).unwrap();
    assert_eq!(
        outcome.documents,
        [doc! {"name": "two\n\nlines", "location": point(2.0, 1.0)}, doc! {"name": "nowhere"}]
    );
    let expected = [(6, "swapped"), (7, "lat is \"x\""), (8, "has 2 cells"), (9, "lat is empty")];
    assert_eq!(outcome.bad_rows.len(), expected.len());
    for ((line, reason), (expected_line, cause)) in outcome.bad_rows.iter().zip(expected) {
        assert!(*line == expected_line && reason.contains(cause), "{line}: {reason}");
    }
    let refusal = |text| read_as("a.csv", text, &Options::default()).err().unwrap();
    assert!(refusal("lat,lon,name\n1,2,\"open\n3,4,next\n5,6,\"other\n").starts_with("line 2: a quote"));
    assert!(refusal("from_lat,from_lon,to_lat,to_lon\n1,2,3,4\n").contains("--coordinates"));
}

#[test]
fn clouds_and_places_are_told_apart() {
    let folder = TempDir::new().unwrap();
    for (header, expected) in [
        ("X,Y,Z,Note", false),
        ("lon,lat,alt,intensity", false),
        ("lon,lat,alt,name", true),
        ("x,y,a,b", true),
        ("a,b,c,d", false),
    ] {
        fs::write(folder.path().join("a.csv"), format!("{header}\n1,2,3,4\n")).unwrap();
        assert_eq!(is_places(&folder.path().join("a.csv"), &Options::default()), expected, "{header}");
    }
}

#[test]
fn json_comes_in_every_arrangement() {
    let feature = r#"{"type":"Feature","id":7,"properties":{"a":1},"geometry":{"type":"Point","coordinates":[1,2]}}"#;
    let one = doc! {"id": 7, "a": 1, "location": point(1.0, 2.0)};
    for (name, text) in [
        ("a.geojson", format!(r#"{{"type":"FeatureCollection","features":[{feature},{feature}]}}"#)),
        ("a.geojson", format!(r#"{{"features":[{feature},{feature}],"type":"FeatureCollection"}}"#)),
        ("a.geojson", format!(r#"{{"title":1,"features":[{feature},{feature}],"type":"FeatureCollection"}}"#)),
        ("a.json", format!("[{feature},\n{feature}]\n")),
        ("a.json", format!("{feature}\n{feature}\n")),
        ("a.geojsons", format!("\x1e{feature}\n\n\x1e{feature}")),
    ] {
        assert_eq!(documents(name, &text), [one.clone(), one.clone()], "{text}");
    }
    let plain = r#"{"features":["wifi"],"n":{"$numberLong":"5"},"at":{"geo":{"type":"Point","coordinates":[1,2]}}}"#;
    let kept = doc! {"features": ["wifi"], "n": 5_i64, "at": {"geo": {"type": "Point", "coordinates": [1, 2]}}};
    assert_eq!(documents("a.json", plain), [kept]);
    assert_eq!(
        documents("a.jsonl", r#"{"lat":2,"lng":"1"}"#),
        [doc! {"lat": 2, "lng": "1", "location": point(1.0, 2.0)}]
    );

    assert!(read_as("a.json", b"{\"a\":\"\xe9t\"}", &Options::default()).err().unwrap().contains("--encoding"));
    let empty = r#"{"type":"Feature","id":1,"properties":[],"geometry":{"type":"Point","coordinates":[]}}"#;
    assert_eq!(documents("a.json", empty), [doc! {"id": 1}]);

    let lines = |name, text: String| {
        Vec::from_iter(read_as(name, text, &Options::default()).unwrap().bad_rows.iter().map(|row| row.0))
    };
    let bad = feature.replace("[1,2]", "[1,92]");
    assert_eq!(lines("a.jsonl", format!("{feature}\n{{\"a\":\n\n{bad}\n3\n{feature}")), [2, 4, 5]);
    assert_eq!(
        lines("a.json", format!("{{\"type\":\"FeatureCollection\",\n\"features\":[\n{feature},\n\n{bad}]}}")),
        [5]
    );
    let cut = read_as("a.json", format!("[{feature},\n{}", &feature[..20]), &Options::default());
    assert!(cut.err().unwrap().starts_with("line 2: it is not JSON"));
}

#[test]
fn another_system_is_converted() {
    // The centre of UTM zone 31 on the equator, and a quarter of the way round in Web Mercator.
    let options = Options { crs: Crs::parse("EPSG:32631").ok(), ..Options::default() };
    let read = read_as("a.csv", "northing,easting\n0,500000\n", &options).unwrap().documents;
    assert_eq!(read, [doc! {"northing": 0, "easting": 500_000, "location": point(3.0, 0.0)}]);
    let crs = r#""crs":{"type":"name","properties":{"name":"urn:ogc:def:crs:EPSG::3857"}}"#;
    let features = r#""features":[{"type":"Feature","geometry":{"type":"Point","coordinates":[10018754.171395,0]}}]"#;
    let collection = |first, second| format!(r#"{{"type":"FeatureCollection",{first},{second}}}"#);
    assert_eq!(documents("a.geojson", collection(crs, features)), [doc! {"location": point(90.0, 0.0)}]);
    assert!(read_as("a.geojson", collection(features, crs), &Options::default()).err().unwrap().contains("EPSG:3857"));
    let geometry = r#""type":"Point","coordinates":[10018754.171395,0]"#;
    for members in [format!(r#"{crs},"geometry":{{{geometry}}}"#), format!(r#""geometry":{{{crs},{geometry}}}"#)] {
        let lines = format!("{{\"type\":\"Feature\",{members}}}\n").repeat(2);
        assert_eq!(documents("a.jsonl", &lines), vec![doc! {"location": point(90.0, 0.0)}; 2]);
        let mixed = format!(r#"{lines}{{"type":"Feature","geometry":{{{geometry}}}}}"#);
        assert!(
            read_as("a.jsonl", mixed, &Options::default()).err().unwrap().starts_with("line 3: the feature names no")
        );
    }
}

#[test]
fn rings_of_a_flat_map_become_valid_or_are_kept_aside() {
    let read = |rings: &str| read_as("a.csv", format!("WKT\n\"POLYGON ({rings})\""), &Options::default()).unwrap();
    let spike = read("(0 0, 9 0, 12 0.5, 9 0, 9 9, 0 9, 0 0)");
    assert_eq!(spike.documents, [doc! {"location": polygon(&[SHELL])}]);
    assert!(spike.notices.contains("line 2: repeated vertices"));
    assert_eq!(read("(0 0, 9 0, 9 12, 9 9, 0 9, 0 0)").documents, spike.documents);
    assert_eq!(read("(-3 0, 0 0, 9 0, 9 9, 0 9, 0 0)").documents, spike.documents);
    // The tip is the first vertex, and the way back from it ends part of the way along.
    let first = read("(30 50, 10 50, 10 60, 0 60, 0 50, 30 50)").documents;
    assert_eq!(first, [doc! {"location": polygon(&[&[[10, 50], [10, 60], [0, 60], [0, 50], [10, 50]]])}]);
    // The great circle between the ends of the southern edge passes north of the notch.
    let thin = read("(0 50, 40 50, 40 60, 20 50.5, 0 60, 0 50)");
    assert!(thin.documents[0].contains_key("location") && thin.notices.contains("vertices are added"));
    let touching = read("(0 0, 9 0, 9 9, 0 9, 0 0, 1 2, 2 1, 0 0)").documents;
    assert_eq!(touching, [doc! {"location": polygon(&[SHELL, &[[0, 0], [1, 2], [2, 1], [0, 0]]])}]);
    let crossing = read("(0 0, 9 9, 9 0, 0 9, 0 0)");
    assert_eq!(
        crossing.documents[0].get_document("locationInvalid").unwrap(),
        &polygon(&[&[[0, 0], [9, 9], [9, 0], [0, 9], [0, 0]]])
    );
    assert!(!crossing.documents[0].contains_key("location") && crossing.notices.contains("unindexed"));
}

fn export(folder: &Path, name: &str, documents: &[Document]) -> std::io::Result<Vec<String>> {
    let (path, field) = (folder.join(name), Some("location"));
    let file = File::create(&path)?;
    let mut writer: Box<dyn PlaceWriter> = match path.extension().unwrap().to_str().unwrap() {
        "csv" => write::csv_writer(file, field),
        "geojson" => write::json_writer(file, JsonForm::FeatureCollection, field),
        "json" => write::json_writer(file, JsonForm::Array, field),
        "jsonl" => write::json_writer(file, JsonForm::Lines, field),
        "zip" => write::zip_writer(file, "layer".to_owned(), field)?,
        _ => write::shapefile_writer(
            SHAPEFILE_ENDINGS.map(|ending| File::create(path.with_extension(ending)).unwrap()),
            field,
        )?,
    };
    documents.iter().try_for_each(|document| writer.write(Doc::trusted(&document.to_vec().unwrap())))?;
    writer.finish()
}

const FILES: [&str; 6] = ["a.csv", "a.geojson", "a.json", "a.jsonl", "a.shp", "a.zip"];

#[test]
fn what_is_exported_loads_again() {
    let island: &[[i32; 2]] = &[[20, 0], [21, 0], [20, 1], [20, 0]];
    let coordinates = |rings| polygon(rings).remove("coordinates").unwrap();
    let line = bson!([[0.5, 1.0], [2.0, 3.25]]);
    let geometries = [
        vec![point(-72.637078, 40.922326), point(180.0, -90.0)],
        vec![doc! {"type": "MultiPoint", "coordinates": &line}],
        vec![
            doc! {"type": "LineString", "coordinates": &line},
            doc! {"type": "MultiLineString", "coordinates": [&line, &line]},
        ],
        vec![
            polygon(&[SHELL, HOLE]),
            doc! {"type": "MultiPolygon", "coordinates": [coordinates(&[SHELL, HOLE]), coordinates(&[island])]},
        ],
    ];
    let texts = ["=1+1", "'=1", "@x", "-", "+44", "Côte \"d\",\nIvoire", "007", "NA"];
    let mut chance = fastrand::Rng::with_seed(1);
    for geometries in geometries {
        let place = |number: usize| {
            let mut place = doc! {
                "_id": bson::oid::ObjectId::from_bytes([number as u8 + 1; 12]), "text": texts[number % texts.len()],
                "count": chance.i32(..), "long": chance.i64(1 << 60..), "share": chance.f64() * 10f64.powi(chance.i32(-30..30)),
                "open": chance.bool(),
            };
            place.extend(geometries.get(number % 3).map(|geometry| ("location".to_owned(), geometry.into())));
            place
        };
        let mut places: Vec<Document> = (0..24).map(place).collect();
        let folder = TempDir::new().unwrap();
        FILES.iter().for_each(|name| _ = export(folder.path(), name, &places).unwrap());
        let ids: Vec<Bson> = places.iter_mut().map(|place| place.remove("_id").unwrap()).collect();
        for name in FILES {
            let outcome = read_path(&folder.path().join(name), &Options::default()).unwrap();
            assert_eq!((&outcome.documents, &outcome.ids), (&places, &ids), "{name}");
        }
    }
}

#[test]
fn an_export_keeps_what_stands_beside_the_coordinates() {
    let folder = TempDir::new().unwrap();
    let places = [
        doc! {"location": {"type": "Point", "coordinates": [1, 2], "address": "Quay"}},
        doc! {"location": {"lng": 3, "lat": 4, "address": "Hill"}},
    ];
    export(folder.path(), "a.csv", &places).unwrap();
    let text = fs::read_to_string(folder.path().join("a.csv")).unwrap();
    assert_eq!(text, "longitude,latitude,location.address\n1,2,Quay\n3,4,Hill\n");

    let labelled = [doc! {"lat": 4, "lon": 5, "height": 6, "location": polygon(&[SHELL])}];
    export(folder.path(), "b.csv", &labelled).unwrap();
    assert!(is_places(&folder.path().join("b.csv"), &Options::default()));
    assert_eq!(read_path(&folder.path().join("b.csv"), &Options::default()).unwrap().documents, labelled);
}

#[test]
fn dates_before_1970_and_in_the_far_future_stay_what_they_are() {
    let folder = TempDir::new().unwrap();
    let date = bson::DateTime::from_millis;
    let again = |name, place: &Document| {
        export(folder.path(), name, std::slice::from_ref(place)).unwrap();
        read_path(&folder.path().join(name), &Options::default()).unwrap().documents.remove(0)
    };
    let place = doc! {"from": date(-2_208_988_800_000), "to": date(253_402_214_400_000), "location": point(1.0, 2.0)};
    for name in ["a.csv", "a.jsonl", "a.shp"] {
        assert_eq!(again(name, &place), place, "{name}");
    }
    assert_eq!(again("a.geojson", &place).get_str("from").unwrap(), "1900-01-01T00:00:00Z");
    let never = doc! {"until": [date(i64::MAX)], "location": point(1.0, 2.0)};
    for name in ["a.geojson", "a.jsonl"] {
        assert_eq!(again(name, &never), never, "{name}");
    }
}

#[test]
fn the_given_system_stands_in_for_a_prj_that_is_of_no_use() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("a.shp");
    export(folder.path(), "a.shp", &[doc! {"location": point(500_000.0, 0.0)}]).unwrap();
    fs::write(path.with_extension("prj"), Crs::parse("EPSG:26717").unwrap().wkt()).unwrap();
    assert!(read_path(&path, &Options::default()).err().unwrap().contains("--crs"));
    let outcome = read_path(&path, &Options { crs: Crs::parse("EPSG:32617").ok(), ..Options::default() }).unwrap();
    assert_eq!(outcome.documents, [doc! {"location": point(-81.0, 0.0)}]);
    assert!(outcome.notices.contains("in place of its .prj"), "{}", outcome.notices);
}

#[test]
fn exported_text_is_no_formula() {
    let folder = TempDir::new().unwrap();
    let place = doc! {"=name": "=cmd()", "n": -5, "inner": {"a": "@x"}, "location": point(-1.5, 2.0)};
    FILES.iter().for_each(|name| _ = export(folder.path(), name, std::slice::from_ref(&place)).unwrap());
    let text = |name| String::from_utf8_lossy(&fs::read(folder.path().join(name)).unwrap()).into_owned();
    assert_eq!(text("a.csv"), "longitude,latitude,'=name,n,inner.a\n-1.5,2,'=cmd(),-5,'@x\n");
    assert!(text("a.dbf").contains("'=name") && text("a.dbf").ends_with(" '=cmd()-5'@x\x1a"));
}

#[test]
fn a_shapefile_says_what_it_cannot_hold() {
    let folder = TempDir::new().unwrap();
    let place = doc! {"population_2020": 1, "population_2021": "é".repeat(200), "location": point(1.0, 2.0)};
    let notes = export(folder.path(), "a.shp", std::slice::from_ref(&place)).unwrap().join("\n");
    assert!(notes.contains("population_2021 is written as populati_2") && notes.contains("cut at 254"), "{notes}");
    let mixed = export(folder.path(), "b.shp", &[place, doc! {"location": polygon(&[SHELL])}]);
    assert!(mixed.unwrap_err().to_string().contains("Point and Polygon"));
    for name in FILES {
        export(folder.path(), name, &[]).unwrap();
        assert_eq!(read_path(&folder.path().join(name), &Options::default()).unwrap().documents, [], "{name}");
    }
}

#[test]
fn a_shapefile_follows_its_companions() {
    let folder = TempDir::new().unwrap();
    let path = |ending| folder.path().join("a").with_extension(ending);
    let day = bson::DateTime::from_millis(1_709_164_800_000);
    export(folder.path(), "a.shp", &[doc! {"name": "C?te", "day": day, "location": point(500_000.0, 0.0)}]).unwrap();
    let mut table = fs::read(path("dbf")).unwrap();
    *table.iter_mut().rfind(|byte| **byte == b'?').unwrap() = 0xf4;
    fs::write(path("dbf"), table).unwrap();
    fs::write(path("prj"), Crs::parse("EPSG:32631").unwrap().wkt()).unwrap();
    let expected = [doc! {"name": "Côte", "day": day, "location": point(3.0, 0.0)}];
    assert!(read_path(&path("shp"), &Options::default()).unwrap().bad_rows[0].1.contains("--encoding"));
    for name in ["1252", "ISO-8859-1\r\n", "ANSI 1252", "88591", "CP1252", "latin1"] {
        fs::write(path("cpg"), name).unwrap();
        assert_eq!(read_path(&path("shp"), &Options::default()).unwrap().documents, expected, "{name}");
    }

    fs::write(path("csv"), "lon,lat\n1,2\n").unwrap();
    let table = read_path(&path("csv"), &Options::default()).unwrap();
    assert_eq!(table.documents, [doc! {"location": point(1.0, 2.0)}], "the .prj is the shapefile's");

    let mut archive = zip::ZipWriter::new(File::create(path("zip")).unwrap());
    for (stem, ending) in ["__MACOSX/._ROADS", "data/ROADS", "data/rivers"]
        .iter()
        .flat_map(|stem| SHAPEFILE_ENDINGS.map(|ending| (stem, ending)))
    {
        archive
            .start_file(format!("{stem}.{}", ending.to_uppercase()), zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(&fs::read(path(ending)).unwrap()).unwrap();
    }
    archive.finish().unwrap();
    assert!(read_path(&path("zip"), &Options::default()).err().unwrap().contains("2 layers"));
    let options = Options { layer: Some("ROADS".to_owned()), ..Options::default() };
    assert_eq!(read_path(&path("zip"), &options).unwrap().documents, expected);
}

#[test]
fn an_archive_may_hold_notes_beside_its_table() {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, text) in [("README.txt", "Shops"), ("shops.csv", "lon,lat\n1,2\n")] {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    assert_eq!(documents("a.zip", archive.finish().unwrap().into_inner()), [doc! {"location": point(1.0, 2.0)}]);
}

#[test]
fn an_edited_shapefile_has_its_shapes_in_any_order() {
    let folder = TempDir::new().unwrap();
    let path = |ending| folder.path().join("a").with_extension(ending);
    let place = |n: i32, x: f64| doc! {"n": n, "location": point(x, 0.0)};
    export(folder.path(), "a.shp", &[place(1, 1.0), place(2, 2.0), place(3, 3.0)]).unwrap();
    let mut offsets = fs::read(path("shx")).unwrap();
    offsets[100..].rotate_right(8);
    fs::write(path("shx"), offsets).unwrap();
    let outcome = read_path(&path("shp"), &Options::default()).unwrap();
    assert_eq!(outcome.documents, [place(1, 3.0), place(2, 1.0), place(3, 2.0)]);
}

#[test]
fn a_character_that_its_field_cuts_is_left_out() {
    let folder = TempDir::new().unwrap();
    let path = |ending| folder.path().join("a").with_extension(ending);
    export(folder.path(), "a.shp", &[doc! {"abcdefghi~": "é~"}]).unwrap();
    let cut = fs::read(path("dbf")).unwrap().into_iter().map(|byte| if byte == b'~' { 0xc3 } else { byte });
    fs::write(path("dbf"), Vec::from_iter(cut)).unwrap();
    fs::write(path("cpg"), Vec::from_iter("\u{feff}UTF-8\r\n".encode_utf16().flat_map(u16::to_le_bytes))).unwrap();
    assert_eq!(read_path(&path("shp"), &Options::default()).unwrap().documents, [doc! {"abcdefghi": "é"}]);
    fs::remove_file(path("cpg")).unwrap();
    assert!(read_path(&path("shp"), &Options::default()).err().unwrap().contains("--encoding"));
}

#[test]
fn damage_is_an_error_and_never_a_panic() {
    let folder = TempDir::new().unwrap();
    let places = vec![doc! {"name": "a", "n": 1.5, "location": polygon(&[SHELL, HOLE])}; 3];
    let mut chance = fastrand::Rng::with_seed(2);
    for (name, damaged) in FILES.map(|name| (name, name)).into_iter().chain([("a.shp", "a.dbf"), ("a.shp", "a.shx")]) {
        export(folder.path(), name, &places).unwrap();
        let sound = fs::read(folder.path().join(damaged)).unwrap();
        let mut noticed = 0;
        for _ in 0..150 {
            let (mut bytes, at) = (sound.clone(), chance.usize(..sound.len()));
            if chance.bool() {
                bytes.truncate(at)
            } else {
                bytes[at] = chance.u8(..)
            }
            fs::write(folder.path().join(damaged), bytes).unwrap();
            let outcome = read_path(&folder.path().join(name), &Options::default());
            noticed += usize::from(!outcome.is_ok_and(|outcome| outcome.bad_rows.is_empty()));
        }
        assert!(noticed > 50, "{damaged}: {noticed}");
    }
}
