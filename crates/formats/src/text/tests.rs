//! One small cloud as people save it, and the ways in which a file goes wrong.

use bson::{Document, doc};

use super::*;
use crate::notation::Notation;

const CLEAN: &str = "X,Y,Z,Intensity,Note\n484649.36,6632629.7,-9.5,12,oak\n484650,6632630.25,100.125,0,old elm\n";

fn read_as(name: &str, bytes: impl AsRef<[u8]>, columns: &str) -> Result<Vec<Document>, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    let columns: Vec<String> = columns.split_terminator(',').map(str::to_owned).collect();
    let mut reader = open(&path, Some(&columns[..]).filter(|names| !names.is_empty())).map_err(|e| e.to_string())?;
    let mut documents = Vec::new();
    while let Some(window) = reader.read(1000).map_err(|problem| problem.to_string())? {
        assert!(window.rows() <= 1000);
        documents.extend((0..window.rows()).map(|row| window.document(row)));
    }
    Ok(documents)
}

fn read(text: &str) -> Vec<Document> {
    read_as("cloud.txt", text, "").unwrap_or_else(|reason| panic!("{text}: {reason}"))
}

#[test]
fn files_as_people_save_them_give_the_clean_result() {
    let expected = vec![
        doc! {"X": 484649.36, "Y": 6632629.7, "Z": -9.5, "Intensity": 12, "Note": "oak"},
        doc! {"X": 484650.0, "Y": 6632630.25, "Z": 100.125, "Intensity": 0, "Note": "old elm"},
    ];
    let semicolons = CLEAN.replace(',', ";");
    let with_header = |header| CLEAN.replace("X,Y,Z,Intensity,Note", header);
    for text in [
        CLEAN.to_owned(),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , "),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', "   ").replace("old elm", "\"old elm\""),
        semicolons.replace('.', ","),
        semicolons.replace('.', ",").replace("484649", "484.649"),
        semicolons.replace("6632629", "6,632,629").replace(";12;", ";12.000;").replace("-9.5", "-.95E+1"),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",,\n\n,,,,\n# remark\n"),
        format!("Survey of 3 May, X Y in metres\n\n{CLEAN}"),
        CLEAN.lines().map(|line| format!(",\"{}\"\n", line.replace(',', "\",\""))).collect(),
        with_header("//x y z intensity Note"),
        with_header("Easting (m),NORTHING [m],elevation_m,Scalar_Intensity,Note\nm,m,m,,"),
    ] {
        assert_eq!(read(&text), expected, "{text}");
    }
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read_as("cloud.txt", utf16, ""), Ok(expected.clone()));
    assert_eq!(read(&CLEAN.repeat(2)), [&expected[..], &expected].concat());
    assert_eq!(read("X;Y;Z\n1 234,567;2,125;3\n"), [doc! {"X": 1234.567, "Y": 2.125, "Z": 3.0}]);
    assert_eq!(read("X,Y,Z\n"), []);
}

#[test]
fn columns_get_their_names_and_one_type() {
    let text =
        "lat,lon,h,r,g,b,zip,stamp,a.b,_id,gap\n1,2,3,4,5,6,00501,1700000000123456789,7,8,\n1,2,3,4,5,6,12,1,7.5,8,2\n";
    let documents = read(text);
    let first = doc! {"X": 2.0, "Y": 1.0, "Z": 3.0, "Red": 4, "Green": 5, "Blue": 6, "zip": "00501",
    "stamp": 1700000000123456789i64, "a_b": 7.0, "Extra_id": 8.0};
    assert_eq!(documents[0], first);
    assert_eq!((documents[1].get_i64("stamp").unwrap(), documents[1].get_f64("gap").unwrap()), (1, 2.0));
}

#[test]
fn a_file_with_no_header_follows_convention_or_the_user() {
    let point = doc! {"X": 1.5, "Y": 2.0, "Z": 3.0};
    let with = |rest: Document| Ok(vec![point.clone().into_iter().chain(rest).collect::<Document>()]);
    assert_eq!(read_as("a.xyz", "1,5 2 3\n", ""), with(doc! {}));
    assert_eq!(read_as("a.xyz", "1.5, 2, 3, 9\n", ""), with(doc! {"Column4": 9.0}));
    assert_eq!(read_as("a.xyz", "1.5 2 3 4 5 6\n", ""), with(doc! {"Red": 4, "Green": 5, "Blue": 6}));
    assert_eq!(read_as("a.csv", "7,2,1.5,3,x\n", "Point:text,northing,easting,Z,-"), with(doc! {"Point": "7"}));
    let scans = read_as("a.PTS", "1\n1.5 2 3 -9 4 5 6\n0\n2\n0 0 0 0 0 0 0\n0 0 0 0 0 0 0\n", "").unwrap();
    assert_eq!(scans.len(), 3);
    assert_eq!(Ok(scans[..1].to_vec()), with(doc! {"Intensity": -9, "Red": 4, "Green": 5, "Blue": 6}));
}

#[test]
fn a_bad_or_ambiguous_file_is_refused_with_the_line_and_the_cause() {
    let past_the_sample =
        format!("x y z class\n{}1 2 3 2.5\n", "1.000000000 2.000000000 3.000000000 2\n".repeat(30_000));
    for (text, cause) in [
        ("x,y,z\n1,2,3\n\n1,two,3\n", "line 4: Y is \"two\", which is not a number"),
        ("x,y,z\n#REF!,2,3\n", "line 2: X is \"#REF!\""),
        ("x,y,z\n1,,3\n", "line 2: Y is empty"),
        ("x,y,z\n1,2,inf\n", "line 2: Z is \"inf\""),
        ("x,y,z\n1,5,2,5,3,5\n", "line 2: \"1,5,2,5,3,5\" has 6 cells, but there are 3 columns"),
        ("x y z\n1 2 3\n1 2\n1 2 3\n", "line 3: \"1 2\" has 2 cells"),
        ("x,y,z,n\n1,2,3,\"open\n", "line 2: a quote is not closed"),
        ("x\ty\tz\n1,234\t5,678\t9\n", "line 2: the comma in \"1,234\" may mark decimals or thousands"),
        ("x,y,w\n1,2,3\n", "line 1: the header \"x,y,w\" names no Z"),
        ("a,b,c\n1,2,3\n", "line 1: the header \"a,b,c\" names no X and Y"),
        ("1,500.1,400.2,9.5\n2,501.1,401.2,9.6\n", "line 1: there is no header, and the first column"),
        ("1.0 2.x 3.0\n1 2 3\n", "line 1: \"1.0 2.x 3.0\" is neither"),
        ("3\n1 2 3\n1 2 3\n", "line 1: it counts 3 points, but 2 follow"),
        ("1\n1 2 3\n1 2 3\n1\n1 2 3\n", "line 1: it counts 1 points, but 2 follow"),
        ("1 2 3\n1 2", "line 2: the file is cut short"),
        (&format!("{}1 2 3.1", "1 2 3.125\n".repeat(20)), "line 21: the file is cut short"),
        (&past_the_sample, "line 30002: Classification is \"2.5\", which is not an integer"),
        ("", "empty"),
        ("Dear reader,\n", "three numbers"),
        ("PK\0\0", "not a LAS, LAZ, PLY or text file"),
    ] {
        let refusal = read_as("cloud.txt", text, "").unwrap_err();
        assert!(refusal.contains(cause), "{text:.50}: {refusal}");
    }
}

#[test]
fn numbers_are_those_of_the_standard_parser() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let text = format!("{:.*}", rng.usize(..12), (rng.f64() - 0.5) * 10f64.powi(rng.i32(0..12)));
        let expected = Some(text.parse::<f64>().unwrap().to_bits());
        assert_eq!(Notation::POINT.number(text.as_bytes()).map(f64::to_bits), expected, "{text}");
        assert_eq!(Notation::ALL[1].number(text.replace('.', ",").as_bytes()).map(f64::to_bits), expected, "{text}");
    }
}

#[test]
fn damage_gives_an_error_or_no_more_points() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..1000 {
        let mut bytes = rng.choice([CLEAN, "2\n1 2 3 4\n1.5 2 3 4\n", "1;2,5;3;\"a\"\n"]).unwrap().as_bytes().to_vec();
        for _ in 0..rng.usize(1..5) {
            let at = rng.usize(..bytes.len());
            bytes[at] = *rng.choice(b"\",;\t .-#1e\xff").unwrap();
        }
        assert!(read_as("cloud.txt", &bytes, "").map_or(0, |points| points.len()) <= 3);
    }
}
