//! The writers' output, read back by the libraries' own readers.

use std::fs::File;
use std::io::{self, Read, Seek};

use bson::{Bson, DateTime, bson};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use stipple_document::columns::{Column, Columns};

use super::parquet::GROUP_ROWS_MAX;
use super::schema::{COLUMNS_MAX, NUMBERED_ITEMS_MAX};
use super::{TableSchema, TableWriter, csv_writer, parquet_writer};

fn one(name: &str, column: Column) -> Columns {
    Columns::default().with(name, column)
}

fn texts(values: &[&str]) -> Column {
    Column::Text(values.iter().map(|&value| value.to_owned()).collect())
}

fn schema_of(batches: &[Columns]) -> TableSchema {
    let mut schema = TableSchema::default();
    batches.iter().for_each(|batch| _ = schema.widen(batch));
    schema
}

fn write(batches: &[Columns], open: impl FnOnce(File) -> io::Result<Box<dyn TableWriter>>) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    let mut writer = open(file.try_clone()?)?;
    batches.iter().try_for_each(|batch| writer.write(batch))?;
    writer.finish()?;
    file.rewind()?;
    Ok(file)
}

fn csv_under(schema: &TableSchema, batches: &[Columns]) -> io::Result<String> {
    let mut text = String::new();
    write(batches, |file| csv_writer(file, schema))?.read_to_string(&mut text)?;
    Ok(text)
}

fn csv(batches: &[Columns]) -> String {
    csv_under(&schema_of(batches), batches).unwrap()
}

fn parquet(batches: &[Columns], wkt: Option<&str>) -> SerializedFileReader<File> {
    SerializedFileReader::new(write(batches, |file| parquet_writer(file, &schema_of(batches), wkt)).unwrap()).unwrap()
}

fn parquet_rows(batches: &[Columns]) -> Vec<Vec<Field>> {
    let rows = parquet(batches, None).into_iter();
    rows.map(|row| row.unwrap().into_columns().into_iter().map(|(_, field)| field).collect()).collect()
}

#[test]
fn doubles_read_back_bit_for_bit() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut values = vec![0.0, -0.0, 484_649.36, 5e-324, f64::MAX, f64::INFINITY, f64::NEG_INFINITY];
    values.extend((0..2000).map(|_| f64::from_bits(random.u64(..))).filter(|value| !value.is_nan()));
    let text = csv(&[one("v", Column::Double(values.clone()))]);
    assert!(text.starts_with("v\n0.0\n-0.0\n484649.36\n"));
    let read = text.lines().skip(1).map(|line| line.parse::<f64>().unwrap().to_bits());
    assert!(read.eq(values.iter().map(|value| value.to_bits())));
}

#[test]
fn text_never_becomes_a_formula_and_numbers_stay_numbers() {
    let batches = [
        one("=name", texts(&["=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\tx", "'=1", "'plain", "a=b", "a,\"b\"\nc"])),
        one("=name", Column::Values(vec![Some(bson!(-1)), Some(bson!(-1.5)), Some(bson!("-1.5"))])),
    ];
    let expected =
        "'=name\n'=1+1\n'+1\n'-1\n'@SUM(A1)\n'  =1\n'\tx\n''=1\n'plain\na=b\n\"a,\"\"b\"\"\nc\"\n-1\n-1.5\n'-1.5\n";
    assert_eq!(csv(&batches), expected);
}

#[test]
fn every_field_of_every_shape_has_a_column_of_its_own() {
    let int = |value| Column::Int32(vec![value]);
    let batches = [
        one("a", Column::Array(vec![int(1), int(2)])).with("b", Column::Document(one("c", int(3)))),
        one("b.c", int(4)).with("a_0", int(5)).with("a", Column::Date(vec![1500])),
        one("a", Column::Array(vec![])).with("d", Column::Values(vec![Some(bson!([[1], {"e": null}]))])),
    ];
    let expected = r#"a_0,a_1,b.c,b.c_,a_0_,a,d
1,2,3,,,,
,,,4,5,1970-01-01T00:00:01.5Z,
,,,,,[],"[[1],{""e"":null}]"
"#;
    assert_eq!(csv(&batches), expected);
    let long = one("a", Column::Array(vec![int(7); NUMBERED_ITEMS_MAX + 1]));
    assert_eq!(csv(&[long]), format!("a\n\"[{}7]\"\n", "7,".repeat(NUMBERED_ITEMS_MAX)));
}

#[test]
fn arranged_fields_come_first_and_take_what_comes_later() {
    let pair = || Column::Array(vec![Column::Int32(vec![1]), Column::Int32(vec![2])]);
    let batches = [one("rest", Column::Bool(vec![true])).with("pair", pair()), one("late", pair())];
    let mut schema = schema_of(&batches[..1]);
    schema.arrange(&["late".to_owned(), "pair".to_owned()]);
    assert_eq!(csv_under(&schema, &batches).unwrap(), "late,pair_0,pair_1,rest\n,1,2,true\n\"[1,2]\",,,\n");
}

#[test]
fn what_a_schema_has_no_room_for_is_refused() {
    let batches = [one("a", Column::Int32(vec![1])), one("b", Column::Int32(vec![2]))];
    let mut schema = schema_of(&batches[..1]);
    assert_eq!(csv_under(&schema, &batches).unwrap_err().to_string(), r#"the field "b" has no column"#);
    let wider = [one("a", Column::Double(vec![0.5]))];
    assert!(write(&wider, |file| parquet_writer(file, &schema, None)).unwrap_err().to_string().contains("narrow"));
    assert!(!schema.widen(&batches[0]) && schema.widen(&batches[1]) && schema.widen(&wider[0]));
    assert!(!schema.widen(&batches[0]));

    let crowded: Vec<_> = (0..COLUMNS_MAX + 9).map(|name| one(&name.to_string(), Column::Bool(vec![true]))).collect();
    assert!(schema_of(&crowded[..COLUMNS_MAX]).names().is_ok());
    assert!(csv_under(&schema_of(&crowded), &[]).unwrap_err().to_string().contains("16384 columns"));
}

#[test]
fn parquet_takes_the_narrowest_exact_type_and_nulls_for_the_rest() {
    let huge = (1 << 53) + 1;
    let batches = [
        one("long", Column::Int32(vec![1]))
            .with("double", Column::Int64(vec![2]))
            .with("text", Column::Int64(vec![huge])),
        one("date", Column::Values(vec![Some(DateTime::from_millis(-5).into()), None]))
            .with("null", Column::Values(vec![None, Some(Bson::Null)]))
            .with("flag", Column::Bool(vec![true, false])),
        one("text", Column::Double(vec![0.5]))
            .with("double", Column::Double(vec![0.25]))
            .with("long", Column::Int64(vec![huge])),
    ];
    use Field::*;
    let expected = [
        [Long(1), Double(2.0), Str(huge.to_string()), Null, Null, Null],
        [Null, Null, Null, TimestampMillis(-5), Null, Bool(true)],
        [Null, Null, Null, Null, Null, Bool(false)],
        [Long(huge), Double(0.25), Str("0.5".to_owned()), Null, Null, Null],
    ];
    assert_eq!(parquet_rows(&batches), expected);
}

#[test]
fn parquet_has_bounded_row_groups_and_names_its_system() {
    let batches = vec![one("n", Column::Int32(vec![7; GROUP_ROWS_MAX / 2])); 3];
    let reader = parquet(&batches, Some("PROJCS[]"));
    let groups: Vec<_> = reader.metadata().row_groups().iter().map(|group| group.num_rows() as usize).collect();
    assert_eq!(groups, [GROUP_ROWS_MAX, GROUP_ROWS_MAX / 2]);
    let system = &reader.metadata().file_metadata().key_value_metadata().unwrap()[0];
    assert_eq!((system.key.as_str(), system.value.as_deref()), ("crs", Some("PROJCS[]")));
}

#[test]
fn no_documents_give_valid_empty_files() {
    assert_eq!(csv(&[]), "");
    assert_eq!(parquet(&[], None).metadata().file_metadata().num_rows(), 0);
}
