use std::collections::{BTreeMap, HashSet};
use std::io::{Read, Seek, SeekFrom, Write};

use bson::Bson;
use stipple_bench_data::Specimen;
use stipple_document::columns::Column;

use super::Container::*;
use super::*;
use crate::las::{Header, Layout, bytes_at};

/// Sources and their points, as a collection holds them.
#[derive(Default)]
struct Loaded {
    origins: Vec<Origin>,
    waveforms: Vec<Vec<u8>>,
    batches: Vec<Columns>,
}

struct Exported {
    bytes: Vec<u8>,
    file: Specimen,
    notes: String,
    passes: usize,
}

fn header_of(specimen: &Specimen) -> Header {
    let [head, tail] = specimen.head_and_tail();
    Header::parse(&head, &tail).unwrap()
}

fn ids(source: u8, count: usize) -> Columns {
    let id = |place: usize| bytes_at(&[&[source; 8][..], &(place as u32).to_be_bytes()].concat(), 0);
    Columns::default().with("_id", Column::ObjectId((0..count).map(id).collect()))
}

fn decode(specimen: &Specimen, columns: Columns) -> Columns {
    Layout::new(&header_of(specimen), &mut Vec::new()).unwrap().decode(&specimen.points.concat(), columns)
}

/// The values of some fields, for each point in a fixed order.
fn values<'a>(specimens: impl IntoIterator<Item = &'a Specimen>, names: &[&str]) -> Vec<Vec<f64>> {
    let mut rows = Vec::new();
    for columns in specimens.into_iter().map(|specimen| decode(specimen, Columns::default())) {
        let fields: Vec<_> = names.iter().map(|name| columns.get(name).and_then(Column::to_doubles)).collect();
        let row = |row: usize| fields.iter().map(|field| field.as_ref().map_or(0.0, |field| field[row])).collect();
        rows.extend((0..columns.rows()).map(row));
    }
    rows.sort_by(|left: &Vec<f64>, right| left.partial_cmp(right).unwrap());
    rows
}

fn options(container: Container) -> Options {
    Options::new(container, std::env::temp_dir())
}

impl Loaded {
    fn of<'a>(specimens: impl IntoIterator<Item = &'a Specimen>) -> Self {
        let mut loaded = Self::default();
        for (specimen, number) in specimens.into_iter().zip(0..) {
            loaded.origins.push(Origin {
                name: format!("file{number}"),
                prefix: [number; 7],
                points: specimen.points.len() as u64,
                bounds: Some(specimen.bounds()),
                header: Some(header_of(specimen)),
                converted: None,
                system_supplied: false,
                waveform_bytes: specimen.waveforms.len() as u64,
            });
            loaded.waveforms.push(specimen.waveforms.clone());
            if !specimen.points.is_empty() {
                loaded.batches.push(decode(specimen, ids(number, specimen.points.len())));
            }
        }
        loaded
    }

    fn export(&self, options: Options) -> Result<Exported, Error> {
        let mut file = tempfile::tempfile()?;
        let mut export = Export::new(file.try_clone()?, self.origins.clone(), options)?;
        for passes in 1..=2 {
            self.batches.iter().try_for_each(|batch| export.write(batch))?;
            let Some(written) = export.end_pass()? else { continue };
            if let Some(waveforms) = &written.waveforms {
                let start = file.seek(SeekFrom::End(0))?;
                waveforms.origins.iter().try_for_each(|&origin| file.write_all(&self.waveforms[origin]))?;
                waveforms.seal(&file, start)?;
            }
            let mut bytes = Vec::new();
            file.rewind()?;
            file.read_to_end(&mut bytes)?;
            return Ok(Exported { file: Specimen::from_bytes(&bytes), bytes, notes: written.notes.join("\n"), passes });
        }
        panic!("the same points need no third pass");
    }

    fn refusal(&self, options: Options) -> String {
        self.export(options).err().expect("it is refused").to_string()
    }

    /// Sets a field of the first point.
    fn edited(mut self, name: &str, value: Option<Bson>) -> Self {
        let batch = &mut self.batches[0];
        let old = |row| batch.get(name).and_then(|column| column.value(row));
        let values = std::iter::once(value).chain((1..batch.rows()).map(old)).collect();
        batch.insert(name, Column::Values(values));
        self
    }
}

#[test]
fn every_format_and_extra_dimension_comes_back_bit_for_bit() {
    for format in 0..=10 {
        let plain = Specimen::random(format.into(), format, 700);
        for source in [Specimen::random(1, format, 0), plain.clone().with_every_extra(), plain] {
            for container in [Las, Laz] {
                let exported = Loaded::of([&source]).export(options(container)).unwrap();
                exported.file.assert_restores(&source);
                assert_eq!((exported.notes.as_str(), exported.passes), ("", 1));
            }
        }
    }
}

#[test]
fn odd_scales_come_back_bit_for_bit() {
    for (scale, offset) in [(1.0 / 3.0, 0.1), (-0.01, 5.0), (1e-9, 1e9), (0.0, 4.0)] {
        let mut source = Specimen::random(1, 1, 500);
        (source.header.x_scale_factor, source.header.x_offset) = (scale, offset);
        Loaded::of([&source]).export(options(Las)).unwrap().file.assert_restores(&source);
    }
}

#[test]
fn sources_of_one_layout_give_one_exact_file_in_one_pass() {
    let mut sources = [1, 2].map(|seed| Specimen::random(seed, 1, 30_000).with_extra("Deviation", 3, None));
    let mut whole = sources[0].clone();
    whole.points.extend(sources[1].points.clone());
    sources[0].records.push(Specimen::record("LAStools", 30, b"an index of the old order".to_vec()));
    let exported = Loaded::of(&sources).export(options(Laz)).unwrap();
    exported.file.assert_restores(&whole);
    assert_eq!(exported.passes, 1);
}

#[test]
fn edits_are_written_and_what_cannot_be_is_named() {
    let source = Specimen::random(1, 3, 10).with_extra("Range", 10, Some(0.5));
    let loaded = Loaded::of([&source])
        .edited("Classification", Some(9.0.into()))
        .edited("X", Some(512_001.234.into()))
        .edited("Range", Some(8.into()))
        .edited("Red", None)
        .edited("Label", Some("pylon".into()));
    let Exported { file, notes, .. } = loaded.export(options(Las)).unwrap();
    assert!(file.points[1..] == source.points[1..]);
    let first = Specimen { points: file.points[..1].to_vec(), ..file };
    assert_eq!(values([&first], &["Classification", "X", "Range", "Red"]), [[9.0, 512_001.23, 8.0, 0.0]]);
    for note in ["would keep: Label", "blank value: Red", "X is rounded"] {
        assert!(notes.contains(note), "{notes}");
    }
}

#[test]
fn a_value_that_does_not_fit_names_its_point_and_field() {
    let source = Specimen::random(1, 3, 10).with_extra("Normal", 29, None).with_extra("Gain", 9, None);
    let misfits: [(&str, Option<Bson>, &str); 9] = [
        ("Classification", Some(65.into()), "is 65, but this file of point format 3 holds whole numbers from 0 to 31"),
        ("Intensity", Some((-1).into()), "from 0 to 65535"),
        ("Intensity", Some(0.5.into()), "whole numbers"),
        ("UserData", Some("high".into()), "\"high\""),
        ("X", Some(1e9.into()), "to 21986836.47"),
        ("Y", Some(f64::NAN.into()), "NaN"),
        ("Z", None, "it has no Z"),
        ("Normal", Some(1.into()), "an array of 3"),
        ("Gain", Some(1e300.into()), "32 bits"),
    ];
    for (name, value, cause) in misfits {
        let refusal = Loaded::of([&source]).edited(name, value).refusal(options(Laz));
        assert!(refusal.contains(&"0".repeat(24)) && refusal.contains(name) && refusal.contains(cause), "{refusal}");
    }
    let reclassified = Loaded::of([&source]).edited("Classification", Some(65.into()));
    let wider = reclassified.export(Options { point_format: Some(7), ..options(Las) }).unwrap().file;
    assert_eq!((wider.points[0][16], wider.header.version.minor), (65, 4));
}

#[test]
fn sources_that_differ_are_unified_without_loss() {
    let first = Specimen::random(1, 2, 300).with_extra("Width", 1, None).with_extra("Gain", 3, Some(0.5));
    let mut second = Specimen::random(2, 6, 300).with_extra("Gain", 4, None).with_extra("Width", 2, None);
    (second.header.x_scale_factor, second.header.y_offset) = (0.00025, 5_291_000.005);
    let sources = [first, second.with_extra("Own", 8, None)];
    let Exported { file, notes, passes, .. } = Loaded::of(&sources).export(options(Laz)).unwrap();
    let names = ["X", "Y", "Z", "Classification", "ReturnNumber", "Withheld", "GpsTime", "Red", "Width", "Gain", "Own"];
    assert!(values([&file], &names) == values(&sources, &names));
    assert_eq!((file.header.point_data_record_format, file.scales_and_offsets()[0]), (7, [0.00025, 0.001, 0.001]));
    for note in ["format 2 and 6 are written in format 7", "X is written with scale 0.00025", "store Width"] {
        assert!(notes.contains(note), "{notes}");
    }
    assert_eq!(passes, 1);

    // A query that meets one source gives that source's file.
    let mut one = Loaded::of(&sources);
    one.batches.remove(0);
    one.export(options(Laz)).unwrap().file.assert_restores(&sources[1]);
}

#[test]
fn sources_that_cannot_be_unified_are_refused_with_the_way_out() {
    let mut sources = [1, 2].map(|seed| Specimen::random(seed, 0, 10));
    sources[1].header.x_offset += 0.001 / 3.0;
    assert!(Loaded::of(&sources).refusal(options(Las)).contains("--scale"));
    let rounded = Loaded::of(&sources).export(Options { scales: Some([0.001; 3]), ..options(Las) }).unwrap();
    assert!(rounded.notes.contains("X is rounded to the nearest value that the file can hold in 10 of"));

    let sources = [7, 8].map(|data_type| Specimen::random(1, 0, 10).with_extra("Serial", data_type, None));
    assert!(Loaded::of(&sources).refusal(options(Las)).contains("Serial of file1"));
    let mut sources = [1, 2].map(|seed| Specimen::random(seed, 4, 10));
    sources[1].waveforms.clear();
    assert!(Loaded::of(&sources).refusal(options(Las)).contains("file1 was loaded without waveform samples"));
    assert!(Loaded::of(&sources).refusal(Options { point_format: Some(3), ..options(Copc) }).contains("6 to 8"));
}

#[test]
fn joined_waveforms_stay_with_their_points() {
    let packets = |specimen: &Specimen| -> Vec<_> {
        let rows = values([specimen], &["X", "Y", "WavePacketIndex", "WavePacketOffset", "WavePacketSize"]);
        let packet = |row: Vec<f64>| {
            let descriptor = specimen.records.iter().find(|record| record.record_id == 99 + row[2] as u16).unwrap();
            let samples = specimen.waveforms[row[3] as usize..][..row[4] as usize].to_vec();
            ([row[0], row[1]].map(f64::to_bits), descriptor.data.clone(), samples)
        };
        rows.into_iter().map(packet).collect()
    };
    let sources = [(1, 4), (2, 9), (3, 5)].map(|(seed, format)| Specimen::random(seed, format, 100));
    let mut expected: Vec<_> = sources.iter().flat_map(packets).collect();
    expected.sort();
    assert!(packets(&Loaded::of(&sources).export(options(Laz)).unwrap().file) == expected);

    let Exported { file, notes, .. } = Loaded::of(&sources).export(options(Copc)).unwrap();
    assert!(file.waveforms.is_empty() && notes.contains("samples are left out") && notes.contains("WaveXt"), "{notes}");
}

#[test]
fn points_with_no_header_get_a_format_that_holds_them() {
    let points = ids(9, 2)
        .with("X", Column::Double(vec![4_512_000.125, 4_512_900.5]))
        .with("Y", Column::Double(vec![0.1 + 0.2, 100.0 / 3.0]))
        .with("Z", Column::Int32(vec![3, 4]))
        .with("Intensity", Column::Int32(vec![-2048, 2047]))
        .with("Red", Column::Int32(vec![0, 255]))
        .with("Normal", Column::Array(vec![Column::Double(vec![0.5, 0.25]), Column::Double(vec![0.1, 0.2])]))
        .with("Name", Column::Text(vec!["a".to_owned(), "b".to_owned()]));
    let crs = Crs::parse("EPSG:32632").unwrap();
    let loaded = Loaded { batches: vec![points], ..Loaded::default() };
    let Exported { file, notes, .. } = loaded.export(Options { crs: Some(crs.clone()), ..options(Las) }).unwrap();
    assert_eq!((file.header.point_data_record_format, file.scales_and_offsets()[0]), (7, [0.001, 1e-8, 1.0]));
    let names = ["X", "Y", "Z", "ExtraIntensity", "Intensity", "Red", "Normal_0", "Normal_1", "ReturnNumber"];
    let expected = [
        [4_512_000.125, 0.3, 3.0, -2048.0, 0.0, 0.0, 0.5, 0.1, 1.0],
        [4_512_900.5, 33.333_333_33, 4.0, 2047.0, 0.0, 255.0, 0.25, 0.2, 1.0],
    ];
    assert_eq!(values([&file], &names), expected);
    assert!(notes.contains("would keep: Name") && notes.contains("ExtraIntensity"), "{notes}");
    assert_eq!(header_of(&file).crs().unwrap().unwrap().same_as(&crs), Ok(()));
}

#[test]
fn an_inserted_document_takes_the_layout_of_the_sources_beside_it() {
    let source = Specimen::random(1, 3, 10);
    let mut loaded = Loaded::of([&source]);
    let fields = [("_id", 1.0), ("X", 512_000.5), ("Y", 5_290_000.5), ("Z", 1.0), ("Speed", 3.0)];
    loaded
        .batches
        .push(fields.into_iter().map(|(name, value)| (name.to_owned(), Column::Double(vec![value]))).collect());
    let Exported { file, notes, passes, .. } = loaded.export(options(Las)).unwrap();
    assert!(file.points[..10] == source.points && notes.contains("Speed") && passes == 1);
    assert_eq!(file.positions()[10], [512_000.5, 5_290_000.5, 1.0]);
}

#[test]
fn a_supplied_or_converted_system_replaces_the_records_of_the_file() {
    let mut source = Specimen::random(1, 1, 10);
    source.records.push(Specimen::record("LASF_Projection", 34735, vec![0; 8]));
    let crs = Crs::parse("EPSG:2154").unwrap();
    for converted in [None, Some([Some(0.0001); 3])] {
        let mut loaded = Loaded::of([&source]);
        (loaded.origins[0].converted, loaded.origins[0].system_supplied) = (converted, converted.is_none());
        let file = loaded.export(Options { crs: Some(crs.clone()), ..options(Las) }).unwrap().file;
        assert_eq!(file.records.iter().map(|record| record.record_id).collect::<Vec<_>>(), [1, 2112]);
        assert_eq!((file.header.version.minor, file.header.global_encoding), (4, 16));
        assert_eq!(values([&file], &["X", "Y", "Z"]), values([&source], &["X", "Y", "Z"]));
    }
}

#[test]
fn an_extra_dimension_stays_apart_from_its_namesake_in_another_format() {
    let old = Specimen::random(1, 1, 50).with_extra("Overlap", 3, None).with_extra("Red", 4, None);
    let sources = [old, Specimen::random(2, 7, 50)];
    let names = ["X", "Overlap", "ExtraOverlap", "Red", "ExtraRed"];
    for sources in [&sources[..1], &sources] {
        let file = Loaded::of(sources).export(options(Copc)).unwrap().file;
        assert_eq!(values([&file], &names), values(sources, &names));
    }
}

#[test]
fn an_axis_that_a_conversion_left_alone_keeps_its_grid() {
    let mut source = Specimen::random(1, 6, 10);
    source.header.x_scale_factor = 1e-7;
    let mut loaded = Loaded::of([&source]);
    loaded.origins[0].converted = Some([None, None, Some(0.0001)]);
    let file = loaded.export(options(Las)).unwrap().file;
    assert_eq!(file.scales_and_offsets()[0], [1e-7, source.header.y_scale_factor, 0.0001]);
    assert_eq!(values([&file], &["X", "Y", "Z"]), values([&source], &["X", "Y", "Z"]));
}

#[test]
fn the_system_that_is_written_is_readable_and_names_the_heights_if_any_source_does() {
    let [flat, full] = ["EPSG:2154", "EPSG:5698"].map(|code| Crs::parse(code).unwrap());
    let with_wkt = |seed, wkt: &str| {
        let mut source = Specimen::random(seed, 6, 10);
        source.records.push(Specimen::record("LASF_Projection", 2112, wkt.into()));
        source
    };
    let written = |sources: &[Specimen], container| {
        let options = Options { crs: Some(full.clone()), ..options(container) };
        header_of(&Loaded::of(sources).export(options).unwrap().file).crs().unwrap().unwrap()
    };
    assert_eq!(written(&[with_wkt(1, flat.wkt()), with_wkt(2, full.wkt())], Las).wkt(), full.wkt());
    assert_eq!(written(&[with_wkt(1, flat.wkt())], Las).wkt(), flat.wkt());
    assert_eq!(written(&[with_wkt(1, "PROJCS[")], Copc).wkt(), full.wkt());
}

/// The points of each node by its level and position, each decoded from its own chunk alone.
fn nodes(Exported { bytes, file, .. }: &Exported) -> BTreeMap<[u32; 4], Vec<[f64; 3]>> {
    use laz::record::{LayeredPointRecordDecompressor, RecordDecompressor};
    assert_eq!((&bytes[377..382], &bytes[393..397]), (&b"copc\0"[..], &[1, 0, 160, 0][..]));
    let [offset, length] = [40, 48].map(|at| u64::from_le_bytes(bytes_at(&file.records[0].data, at)) as usize);
    assert!(bytes[offset..][..length] == file.extended_records[0].data);
    let items =
        laz::LazItemRecordBuilder::default_for_point_format_id(file.header.point_data_record_format, 0).unwrap();
    let nodes = bytes[offset..][..length].chunks(32).map(|entry| {
        let word = |index: usize| u32::from_le_bytes(bytes_at(entry, 4 * index));
        let chunk = &bytes[word(4) as usize..][..word(6) as usize];
        let mut decoder = LayeredPointRecordDecompressor::new(std::io::Cursor::new(chunk));
        decoder.set_fields_from(&items).unwrap();
        let mut points = vec![vec![0; file.header.point_data_record_length.into()]; word(7) as usize];
        points.iter_mut().for_each(|point| decoder.decompress_next(point).unwrap());
        let node = Specimen { header: file.header.clone(), points, ..Specimen::random(0, 0, 0) };
        (std::array::from_fn(word), node.positions())
    });
    nodes.collect()
}

#[test]
fn copc_has_each_point_in_its_cube_and_even_levels_however_little_memory_it_has() {
    let mut source = Specimen::random(1, 6, 160_000);
    // Flat ground, with a heap of points at one spot.
    source.points.iter_mut().for_each(|point| point[9..12].fill(0));
    source.points[..31_000].iter_mut().for_each(|point| point[..12].fill(0));
    let loaded = Loaded::of([&source]);
    let exported = loaded.export(Options { held_bytes_max: 1 << 20, ..options(Copc) }).unwrap();
    assert!(exported.bytes == loaded.export(options(Copc)).unwrap().bytes);
    assert!(exported.file.sorted_points() == source.sorted_points());

    let info = |index: usize| f64::from_le_bytes(bytes_at(&exported.file.records[0].data, 8 * index));
    let (half, spacing, nodes) = (info(3), info(4), nodes(&exported));
    assert_eq!(nodes.values().map(Vec::len).sum::<usize>(), source.points.len());
    for (&[level, x, y, z], points) in &nodes {
        let cell = |point: &[f64; 3], side: f64| -> [u32; 3] {
            std::array::from_fn(|axis| ((point[axis] - (info(axis) - half)) / side * f64::from(1 << level)) as u32)
        };
        assert!(points.iter().all(|point| cell(point, 2.0 * half) == [x, y, z]));
        assert!(level == 0 || nodes.contains_key(&[level - 1, x / 2, y / 2, z / 2]));
        if level == 0 {
            let cells: HashSet<_> = points.iter().map(|point| cell(point, spacing)).collect();
            assert!(cells.len() == points.len() && cells.len() > 128 * 127, "{}", cells.len());
        }
    }
    let refusal = loaded.refusal(Options { held_bytes_max: 1 << 10, ..options(Copc) });
    assert!(refusal.contains("at one spot"), "{refusal}");
}

#[test]
fn copc_upgrades_every_format() {
    let names = ["X", "Y", "Z", "Intensity", "Classification", "NumberOfReturns", "KeyPoint", "GpsTime", "Red", "Echo"];
    for (format, upgraded) in (0..).zip([6, 6, 7, 7, 6, 7, 6, 7, 8, 6, 8]) {
        let source = Specimen::random(1, format, 50).with_extra("Echo", 3, Some(0.1));
        let file = Loaded::of([&source]).export(options(Copc)).unwrap().file;
        assert_eq!((file.header.point_data_record_format, file.header.global_encoding & 22), (upgraded, 16));
        assert_eq!(values([&file], &names), values([&source], &names));
    }
    let empty = Loaded::default().export(options(Copc)).unwrap();
    assert_eq!(nodes(&empty), BTreeMap::from([([0; 4], Vec::new())]));
}
