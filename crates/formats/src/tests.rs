//! Files written by the `las` crate, read back as documents.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use bson::{Document, doc};
use las::point::{Classification, Format, ScanDirection};
use tempfile::{NamedTempFile, TempPath};

use crate::las::{narrow, widen};
use crate::{Crs, Error, Frame, Options, Problem, Scan, Windows, join_by_shape};

fn write(format: Format, records: Vec<las::Vlr>, points: &[las::Point]) -> TempPath {
    let mut header = las::Builder::from((1, 4));
    header.point_format = format;
    header.vlrs = records;
    let transform = las::Transform { scale: 0.01, offset: 1000.0 };
    header.transforms = las::Vector { x: transform, y: transform, z: transform };
    let (file, path) = NamedTempFile::new().unwrap().into_parts();
    let mut writer = las::Writer::new(std::io::BufWriter::new(file), header.into_header().unwrap()).unwrap();
    points.iter().for_each(|point| writer.write_point(point.clone()).unwrap());
    writer.into_inner().unwrap();
    path
}

fn record(user_id: &str, record_id: u16, data: Vec<u8>) -> las::Vlr {
    las::Vlr { user_id: user_id.to_owned(), record_id, description: String::new(), data }
}

fn geotiff(keys: &[(u16, u16)]) -> las::Vlr {
    let words =
        [1, 1, 0, keys.len() as u16].into_iter().chain(keys.iter().flat_map(|&(key, value)| [key, 0, 1, value]));
    record("LASF_Projection", 34735, words.flat_map(u16::to_le_bytes).collect())
}

fn open(path: &Path) -> Result<Scan, Error> {
    Scan::open(path, &Options::default())
}

fn windows(scan: Scan) -> Result<Windows, Error> {
    let frame = Frame::of(scan.crs());
    scan.placed(&frame, false)?.windows()
}

fn read(path: &Path) -> Result<Vec<Document>, Error> {
    let mut documents = Vec::new();
    for window in windows(open(path)?)? {
        let table = window?.sorted();
        documents.extend((0..table.rows()).map(|row| table.document(row)));
    }
    Ok(documents)
}

fn patch(path: &Path, offset: usize, bytes: &[u8]) {
    let mut whole = std::fs::read(path).unwrap();
    whole[offset..offset + bytes.len()].copy_from_slice(bytes);
    std::fs::write(path, whole).unwrap();
}

/// Points with every field of `format` random, but for the intensity, which numbers them.
fn random_points(format: Format, count: u16) -> Vec<las::Point> {
    let mut random = fastrand::Rng::with_seed(7);
    let point = |intensity| {
        let [x, y, z] =
            [(); 3].map(|()| format!("{}.{:02}", random.i32(-9999..9999), random.u8(..100)).parse().unwrap());
        let returns_max = if format.is_extended { 15 } else { 7 };
        las::Point {
            x,
            y,
            z,
            intensity,
            return_number: random.u8(..=returns_max),
            number_of_returns: random.u8(..=returns_max),
            scan_direction: if random.bool() { ScanDirection::LeftToRight } else { ScanDirection::RightToLeft },
            is_edge_of_flight_line: random.bool(),
            classification: Classification::new(random.u8(13..=if format.is_extended { 255 } else { 31 })).unwrap(),
            is_synthetic: random.bool(),
            is_key_point: random.bool(),
            is_withheld: random.bool(),
            is_overlap: format.is_extended && random.bool(),
            scanner_channel: if format.is_extended { random.u8(..4) } else { 0 },
            scan_angle: random.i8(-90..=90).into(),
            user_data: random.u8(..),
            point_source_id: random.u16(..),
            gps_time: format.has_gps_time.then(|| random.f64()),
            color: format.has_color.then(|| las::Color::new(random.u16(..), random.u16(..), random.u16(..))),
            nir: format.has_nir.then(|| random.u16(..)),
            waveform: format.has_waveform.then(Default::default),
            extra_bytes: Vec::new(),
        }
    };
    (0..count).map(point).collect()
}

fn expected_fields(point: &las::Point, format: Format) -> Document {
    let mut fields = doc! {"X": point.x, "Y": point.y, "Z": point.z, "Loc": [point.x, point.y]};
    let mut integers: Vec<(&str, i32)> = vec![
        ("Intensity", point.intensity.into()),
        ("ReturnNumber", point.return_number.into()),
        ("NumberOfReturns", point.number_of_returns.into()),
        ("ScanDirectionFlag", (point.scan_direction == ScanDirection::LeftToRight).into()),
        ("EdgeOfFlightLine", point.is_edge_of_flight_line.into()),
        ("Classification", u8::from(point.classification).into()),
        ("Synthetic", point.is_synthetic.into()),
        ("KeyPoint", point.is_key_point.into()),
        ("Withheld", point.is_withheld.into()),
        ("UserData", point.user_data.into()),
        ("PointSourceId", point.point_source_id.into()),
    ];
    if format.is_extended {
        integers.extend([("Overlap", point.is_overlap.into()), ("ScanChannel", point.scanner_channel.into())]);
    }
    if let Some(colour) = point.color {
        integers.extend([("Red", colour.red.into()), ("Green", colour.green.into()), ("Blue", colour.blue.into())]);
    }
    integers.extend(point.nir.map(|infrared| ("Infrared", infrared.into())));
    fields.extend(integers.into_iter().map(|(name, value)| (name.to_owned(), bson::Bson::Int32(value))));
    if let Some(time) = point.gps_time {
        fields.insert("GpsTime", time);
    }
    fields
}

#[test]
fn every_field_of_every_format_comes_back() {
    for number in 0..=10 {
        for compressed in [false, true] {
            let format = Format { is_compressed: compressed, ..Format::new(number).unwrap() };
            if compressed && format.has_waveform {
                // The `las` crate cannot write these.
                continue;
            }
            let points = random_points(format, 200);
            let documents = read(&write(format, vec![], &points)).unwrap();
            assert_eq!(documents.len(), points.len());
            for document in documents {
                let point = &points[document.get_i32("Intensity").unwrap() as usize];
                assert!((document.get_f64("ScanAngleRank").unwrap() - f64::from(point.scan_angle)).abs() < 0.007);
                assert_eq!(document.contains_key("WavePacketSize"), format.has_waveform);
                let compared =
                    |(name, _): &(String, _)| name != "_id" && name != "ScanAngleRank" && !name.starts_with("Wave");
                let found: BTreeMap<_, _> = document.into_iter().filter(compared).collect();
                assert_eq!(found, expected_fields(point, format).into_iter().collect(), "format {number}");
            }
        }
    }
}

#[test]
fn ids_are_distinct_across_windows_and_follow_the_content() {
    // Long records make for short windows.
    let format = Format { extra_bytes: 60_000, ..Format::new(0).unwrap() };
    let mut points = random_points(format, 800);
    points.iter_mut().for_each(|point| point.extra_bytes = vec![0; 60_000]);
    let ids = |points: &[las::Point]| -> BTreeMap<_, _> {
        let path = write(format, vec![], points);
        let scan = open(&path).unwrap();
        assert!(scan.notices().iter().any(|notice| notice.contains("60000 bytes")));
        let tables: Vec<_> = windows(scan).unwrap().map(|window| window.unwrap().sorted()).collect();
        assert!(tables.len() > 1);
        let [table] = &join_by_shape(tables)[..] else { panic!("the windows of a file have one shape") };
        let value = |name, row| table.get(name).unwrap().value(row).unwrap();
        let pair = |row| (value("_id", row).as_object_id().unwrap(), value("Intensity", row).as_i32().unwrap());
        (0..table.rows()).map(pair).collect()
    };
    let first = ids(&points);
    assert_eq!(first.values().collect::<BTreeSet<_>>().len(), 800);
    assert_eq!(first, ids(&points));
    points[599].z += 1.0;
    assert!(ids(&points).keys().all(|id| !first.contains_key(id)));
}

#[test]
fn a_window_in_tables_is_the_window_whole() {
    let format = Format { extra_bytes: 2000, ..Format::new(0).unwrap() };
    let mut points = random_points(format, 17_000);
    points.iter_mut().for_each(|point| point.extra_bytes = vec![point.intensity as u8; 2000]);
    let path = write(format, vec![], &points);
    let window = || windows(open(&path).unwrap()).unwrap().next().unwrap().unwrap();
    let tables: Vec<_> = window().sorted_in_tables().collect();
    assert!(tables.len() > 1 && join_by_shape(tables) == [window().sorted()]);
}

#[test]
fn extra_dimensions_are_scaled_and_kept_apart_from_standard_ones() {
    let describe = |name: &str, data_type: u8, scale: Option<f64>| {
        let mut description = vec![0; 192];
        description[2..4].copy_from_slice(&[data_type, if scale.is_some() { 0x08 } else { 0 }]);
        description[4..4 + name.len()].copy_from_slice(name.as_bytes());
        description[112..120].copy_from_slice(&scale.unwrap_or(0.0).to_le_bytes());
        record("LASF_Spec", 4, description)
    };
    let records = vec![describe("Depth", 4, Some(0.1)), describe("Intensity", 1, None), describe("Pair", 12, None)];
    let records = [records, vec![describe("Wide", 7, Some(0.5))]].concat();
    let extra_bytes = [&[0xfd, 0xff, 200, 1, 0xff][..], &u64::MAX.to_le_bytes(), &[7, 9]].concat();
    let point = las::Point { extra_bytes, ..Default::default() };
    let path = write(Format { extra_bytes: 15, ..Format::new(0).unwrap() }, records, &[point]);
    let document = read(&path).unwrap().remove(0);
    let expected = doc! {
        "Depth": -0.3, "Intensity": 0, "ExtraIntensity": 200, "Pair": [1, -1],
        "Wide": 2f64.powi(63), "WideRaw": -1i64, "ExtraBytes": [7, 9],
    };
    for (name, value) in expected {
        assert_eq!(document.get(&name), Some(&value));
    }
}

#[test]
fn loc_is_longitude_and_latitude_only_under_a_system_that_fits() {
    let wkt = |text: &str| record("LASF_Projection", 2112, text.into());
    let lambert = Crs::parse("EPSG:2154").unwrap();
    // Each position is its projection's false origin, whose angles are part of the definition.
    for (records, [x, y], expected) in [
        (vec![geotiff(&[(3072, 32632)])], [500_000.0, 0.0], Ok([9.0, 0.0])),
        (vec![geotiff(&[(3072, 32632), (3076, 9002)])], [1_640_419.95, 0.0], Ok([9.00000001, 0.0])),
        (vec![geotiff(&[(3072, 32632)]), wkt(lambert.wkt())], [700_000.0, 6_600_000.0], Ok([3.0, 46.5])),
        (vec![geotiff(&[(1024, 2), (2048, 4326)]), wkt("")], [-94.68, 31.04], Ok([-94.68, 31.04])),
        (vec![geotiff(&[(1024, 2), (2048, 4326)])], [226.0, 10.0], Err(1)),
        (vec![geotiff(&[(1024, 1), (2048, 4326), (3072, 32767)])], [5.0, 6.0], Err(1)),
        (vec![], [5.0, 6.0], Err(0)),
    ] {
        let path = write(Format::new(0).unwrap(), records, &[las::Point { x, y, ..Default::default() }]);
        let scan = open(&path).unwrap();
        let location = read(&path).unwrap()[0].get_array("Loc").unwrap().clone();
        assert_eq!(location, expected.unwrap_or([x, y]).map(bson::Bson::Double));
        assert_eq!(scan.crs().is_some(), expected.is_ok());
        assert_eq!(scan.notices().len(), expected.err().unwrap_or(0), "{:?}", scan.notices());
    }
}

#[test]
fn another_system_is_refused_by_name_or_converted_under_other_ids() {
    let point = las::Point { x: 500_000.0, y: 5_000_000.0, ..Default::default() };
    let path = write(Format::new(0).unwrap(), vec![], &[point]);
    let supplied = || Scan::open(&path, &Options { crs: Crs::parse("EPSG:32632").ok(), columns: None }).unwrap();
    let frame = Frame::of(Some(&Crs::parse("EPSG:32633").unwrap()));
    let refusal = |scan: Scan, frame: &Frame| scan.placed(frame, false).err().unwrap().to_string();
    assert!(["32N", "33N"].iter().all(|name| refusal(supplied(), &frame).contains(name)));
    assert!(["unknown", "33N"].iter().all(|name| refusal(open(&path).unwrap(), &frame).contains(name)));
    assert!(["unknown", "32N"].iter().all(|name| refusal(supplied(), &Frame::default()).contains(name)));

    let [own, converted] = [windows(supplied()), supplied().placed(&frame, true).unwrap().windows()]
        .map(|windows| windows.unwrap().next().unwrap().unwrap().sorted().document(0));
    assert_eq!(own["Loc"], converted["Loc"]);
    assert!(converted.get_f64("X").unwrap() < 100_000.0 && own["_id"] != converted["_id"]);
}

#[test]
fn a_cut_file_is_refused_with_both_counts_before_any_point_is_read() {
    for (number, compressed) in [(3, false), (3, true), (7, true)] {
        let format = Format { is_compressed: compressed, ..Format::new(number).unwrap() };
        let path = write(format, vec![], &random_points(format, 51_000));
        let whole = std::fs::read(&path).unwrap();
        let present_at = |length: usize| {
            std::fs::write(&path, &whole[..length]).unwrap();
            match open(&path).err().expect("the file is cut").problem {
                Problem::MissingPoints { declared: 51_000, present } => present,
                problem => panic!("{problem}"),
            }
        };
        assert!((375..2000).step_by(37).all(|length| present_at(length) < 100));
        assert!((50_000..51_000).contains(&present_at(whole.len() - 100)));
        if compressed {
            // Only the table of chunks is lost.
            std::fs::write(&path, &whole).unwrap();
            let tables = || open(&path).unwrap().columns().map(Result::unwrap).collect::<Vec<_>>();
            let expected = tables();
            std::fs::write(&path, &whole[..whole.len() - 10]).unwrap();
            assert!(tables() == expected && expected[0].rows() == 51_000);
        }
    }
}

#[test]
fn the_points_outrank_the_count_and_the_bounds_in_the_header() {
    for (number, compressed) in [(3, false), (7, true)] {
        let format = Format { is_compressed: compressed, ..Format::new(number).unwrap() };
        let points = [1.0, 2.0, 3.0].map(|x| las::Point { x, y: x, ..random_points(format, 1).remove(0) });
        let path = write(format, vec![geotiff(&[(1024, 2), (2048, 4326)])], &points);
        patch(&path, 107, &[0; 4]);
        patch(&path, 247, &[0; 8]);
        patch(&path, 179, &1e9f64.to_le_bytes());
        let scan = open(&path).unwrap();
        assert_eq!(scan.notices(), ["its header counts 0 points, but it holds 3"]);
        assert!(scan.crs().is_some());
        let window = windows(scan).unwrap().next().unwrap().unwrap();
        assert_eq!((window.rows(), window.bounds().corners().unwrap()[1][0]), (3, 3.0));
    }
}

#[test]
fn a_file_whose_writer_was_stopped_does_not_pass_for_an_empty_or_a_whole_one() {
    for (number, compressed) in [(3, false), (3, true), (7, true)] {
        let format = Format { is_compressed: compressed, ..Format::new(number).unwrap() };
        assert_eq!(open(&write(format, vec![], &[])).unwrap().expected_points(), 0);
        let path = write(format, vec![], &random_points(format, 51_000));
        patch(&path, 107, &[0; 4]);
        patch(&path, 247, &[0; 8]);
        let whole = std::fs::read(&path).unwrap();
        for length in [5000, whole.len() - 1001] {
            std::fs::write(&path, &whole[..length]).unwrap();
            assert!(open(&path).err().expect("it is cut").to_string().contains("its header counts 0 points"));
        }
    }
}

#[test]
fn points_outside_the_bounds_in_the_header_get_a_note() {
    let format = Format::new(0).unwrap();
    let path = write(format, vec![], &random_points(format, 20));
    let notices = || {
        let mut windows = windows(open(&path).unwrap()).unwrap();
        assert_eq!(windows.by_ref().map(|window| window.unwrap().rows()).sum::<usize>(), 20);
        windows.placed().scan().later_notices().concat()
    };
    assert_eq!(notices(), "");
    patch(&path, 375 + 7 * 20 + 8, &i32::MAX.to_le_bytes());
    assert!(notices().contains("outside its header's range of Z"));
}

#[test]
fn a_single_keeps_every_bit_as_a_double() {
    for bits in [0x7f80_0001, 0xffc1_2345, 0x7fff_ffff, 0x8000_0000, 0x7f80_0000, 1, 0x3dcc_cccd] {
        let wide = widen(f32::from_bits(bits));
        assert_eq!((narrow(wide).to_bits(), wide.is_nan()), (bits, f32::from_bits(bits).is_nan()));
    }
}

#[test]
fn damage_anywhere_gives_points_or_an_error_but_no_panic() {
    let format = Format { is_compressed: true, ..Format::new(3).unwrap() };
    let path = write(format, vec![geotiff(&[(3072, 32632)])], &random_points(format, 20));
    let whole = std::fs::read(&path).unwrap();
    let refusals = (0..whole.len()).filter(|&offset| {
        let mut damaged = whole.clone();
        damaged[offset] ^= 0xff;
        std::fs::write(&path, damaged).unwrap();
        read(&path).is_err()
    });
    assert!(refusals.count() > 20);
}
