//! The same vertices in each encoding, between other elements, whole and cut.

use bson::{Document, doc};

use super::*;

const FORMATS: [&str; 3] = ["ascii", "binary_little_endian", "binary_big_endian"];

/// Two vertices around one with no position. With `lists`, each ends in a list.
fn file(format: &str, lists: bool) -> Vec<u8> {
    let list = if lists { "property list uchar short seen\n" } else { "" };
    let mut bytes = format!(
        "ply\r\nformat {format} 1.0\ncomment a sample\nelement camera 1\nproperty list uint8 float pose\n\
         element vertex 3\nproperty uchar red\nproperty float x\nproperty double y\nproperty int z\n\
         property char tilt\nproperty uint scalar_Serial\n{list}element face 1\nproperty uchar sides\nend_header\n"
    )
    .into_bytes();
    macro_rules! record {
        ($($value:expr),*) => {{
            $(match format {
                "ascii" => bytes.extend(format!("{} ", $value).bytes()),
                "binary_big_endian" => bytes.extend($value.to_be_bytes()),
                _ => bytes.extend($value.to_le_bytes()),
            })*
            bytes.extend((format == "ascii").then_some(b'\n'));
        }};
    }
    record!(2u8, 0.5f32, 1f32);
    for x in [1.5, f32::NAN, -2.25] {
        match lists {
            true => record!(200u8, x, 0.1f64, -7i32, -3i8, u32::MAX, 2u8, -1i16, 300i16),
            false => record!(200u8, x, 0.1f64, -7i32, -3i8, u32::MAX),
        }
    }
    record!(3u8);
    bytes
}

fn read(bytes: &[u8]) -> Result<(Vec<Document>, Vec<String>), Problem> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let (mut reader, mut documents) = (open(file.path())?, Vec::new());
    while let Some(window) = reader.read(1)? {
        assert_eq!(window.rows(), 1);
        documents.push(window.document(0));
    }
    Ok((documents, reader.notices()))
}

#[test]
fn every_encoding_gives_the_same_points() {
    for (format, lists) in FORMATS.into_iter().flat_map(|format| [(format, false), (format, true)]) {
        let expected = [1.5, -2.25].map(|x| {
            let mut point = doc! {"X": x, "Y": 0.1, "Z": -7.0, "Red": 200, "tilt": -3, "scalar_Serial": 4294967295i64};
            point.extend(if lists {
                doc! {"seen": [-1, 300]}
            } else {
                doc! {}
            });
            point
        });
        let (points, notices) = read(&file(format, lists)).unwrap();
        assert_eq!(points, expected, "{format}");
        assert!(notices[1].contains("\"face\"") && notices[2].starts_with("1 vertices"), "{notices:?}");
    }
}

#[test]
fn a_cut_file_is_refused_with_both_counts() {
    for (format, lists) in FORMATS.into_iter().flat_map(|format| [(format, false), (format, true)]) {
        let bytes = file(format, lists);
        let problem = read(&bytes[..bytes.len() - 18]).unwrap_err();
        assert!(matches!(problem, Problem::MissingPoints { declared: 3, present: 2 }), "{format}: {problem}");
        assert!((0..bytes.len() - 18).all(|length| read(&bytes[..length]).is_err()));
    }
}

#[test]
fn a_bad_file_is_refused_with_the_cause() {
    let text = String::from_utf8(file("ascii", false)).unwrap();
    for (old, new, cause) in [
        ("property int z", "property int w", "no x, y and z"),
        ("property int z", "property quad z", "line 10: \"property quad z\" names a type"),
        ("-2.25", "west", "line 19: x is \"west\""),
        ("1.5 0.1 -7", "1.5 0.1 -7.5", "line 17: z is \"-7.5\""),
        ("1.5 0.1", "1.5 0.1 4", "line 17"),
        ("2 0.5 1", "99999999 0.5 1", "the limit is 65536"),
        ("element vertex", "element corner", "no vertex element"),
    ] {
        let refusal = read(text.replace(old, new).as_bytes()).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
    let undercounted = text.replace("vertex 3", "vertex 2").replace("face 1", "face 0");
    assert!(read(undercounted.as_bytes()).unwrap_err().to_string().contains("counts 2 points, but it holds more"));
}
