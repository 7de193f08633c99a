//! Bulk loads and reads of Arrow record batches. A value is converted exactly, or refused by its field's name.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, FixedSizeBinaryArray, FixedSizeListArray,
    Float64Array, Int32Array, Int64Array, NullArray, RecordBatch, RecordBatchOptions, StringArray, StructArray,
    TimestampMillisecondArray,
};
use arrow_schema::{ArrowError, DataType, Field, Fields, Schema, TimeUnit};
use bson::spec::BinarySubtype;
use bson::{Binary, Bson, Document};
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};

use crate::{Collection, Column, Columns, Error, Loaded, Result};

const OBJECT_ID_BYTES: i32 = 12;
const DAY_MILLISECONDS: i64 = 86_400_000;

impl Collection {
    /// [`Collection::load`] for record batches of any size, which need a column `_id` without nulls.
    ///
    /// A null leaves its field out of the document, and a fixed-size binary of 12 bytes is an ObjectId.
    pub async fn load_arrow(
        &self,
        batches: impl Stream<Item = RecordBatch>,
        progress: impl FnMut(Loaded),
    ) -> Result<Loaded> {
        let split = |batch| Result::Ok(stream::iter(columns_of(&batch)?.batches()?).map(Ok));
        self.try_load(batches.map(split).try_flatten(), progress).await
    }

    /// [`Collection::read_columns`] as record batches. Results of several shapes have several schemas.
    pub fn read_arrow(&self, pipeline: impl IntoIterator<Item = Document>) -> BoxStream<'static, Result<RecordBatch>> {
        self.read_columns(pipeline).map(|columns| record_batch(columns?)).boxed()
    }
}

fn columns_of(batch: &RecordBatch) -> Result<Columns> {
    from_fields(batch.schema().fields(), batch.columns())
}

fn from_fields(fields: &Fields, arrays: &[ArrayRef]) -> Result<Columns> {
    let named = fields.iter().map(|field| field.name()).zip(arrays);
    named.map(|(name, array)| Ok((name.clone(), from_array(name, array)?))).collect()
}

fn from_array(name: &str, array: &dyn Array) -> Result<Column> {
    let refuse = |reason: &str| Error::Arrow { field: name.to_owned(), reason: reason.to_owned() };
    let long = |values: Option<Vec<i64>>| values.ok_or_else(|| refuse("a value is too large for a long"));
    let date = |values: Option<Vec<i64>>| {
        values.map(Column::Date).ok_or_else(|| refuse("a time is not a whole number of milliseconds that fits a date"))
    };
    let whole = |per: i64| move |ticks: i64| (ticks % per == 0).then_some(ticks / per);
    let column = match array.data_type() {
        DataType::Null => return Ok(Column::Values(vec![None; array.len()])),
        DataType::Boolean => Column::Bool(array.as_boolean().values().iter().collect()),
        DataType::Int8 => Column::Int32(widened::<Int8Type, _>(array)),
        DataType::Int16 => Column::Int32(widened::<Int16Type, _>(array)),
        DataType::Int32 => Column::Int32(widened::<Int32Type, _>(array)),
        DataType::UInt8 => Column::Int32(widened::<UInt8Type, _>(array)),
        DataType::UInt16 => Column::Int32(widened::<UInt16Type, _>(array)),
        DataType::UInt32 => Column::Int64(widened::<UInt32Type, _>(array)),
        DataType::Int64 => Column::Int64(widened::<Int64Type, _>(array)),
        DataType::UInt64 => Column::Int64(long(checked::<UInt64Type>(array, |value| value.try_into().ok()))?),
        DataType::Float32 => Column::Double(widened::<Float32Type, _>(array)),
        DataType::Float64 => Column::Double(widened::<Float64Type, _>(array)),
        DataType::Date32 => date(checked::<Date32Type>(array, |days| Some(i64::from(days) * DAY_MILLISECONDS)))?,
        DataType::Date64 => Column::Date(widened::<Date64Type, _>(array)),
        DataType::Timestamp(unit, _) => date(match unit {
            TimeUnit::Second => checked::<TimestampSecondType>(array, |seconds| seconds.checked_mul(1000)),
            TimeUnit::Millisecond => Some(widened::<TimestampMillisecondType, _>(array)),
            TimeUnit::Microsecond => checked::<TimestampMicrosecondType>(array, whole(1000)),
            TimeUnit::Nanosecond => checked::<TimestampNanosecondType>(array, whole(1_000_000)),
        })?,
        DataType::Utf8 => texts(array.as_string::<i32>().iter()),
        DataType::LargeUtf8 => texts(array.as_string::<i64>().iter()),
        DataType::Utf8View => texts(array.as_string_view().iter()),
        DataType::FixedSizeBinary(OBJECT_ID_BYTES) => {
            Column::ObjectId(array.as_fixed_size_binary().value_data().as_chunks().0[..array.len()].to_vec())
        }
        DataType::FixedSizeBinary(_) => binaries(array.as_fixed_size_binary().iter()),
        DataType::Binary => binaries(array.as_binary::<i32>().iter()),
        DataType::LargeBinary => binaries(array.as_binary::<i64>().iter()),
        DataType::BinaryView => binaries(array.as_binary_view().iter()),
        DataType::FixedSizeList(_, size) => {
            let (items, size) = (from_array(name, array.as_fixed_size_list().values())?, *size as usize);
            let column = |position| take(&items, &Vec::from_iter((0..array.len()).map(|row| row * size + position)));
            Column::Array((0..size).map(column).collect())
        }
        DataType::List(_) => lists(name, array.as_list::<i32>().iter())?,
        DataType::LargeList(_) => lists(name, array.as_list::<i64>().iter())?,
        DataType::Struct(fields) => Column::Document(from_fields(fields, array.as_struct().columns())?),
        other => return Err(refuse(&format!("the type {other} is not supported"))),
    };
    if array.null_count() == 0 {
        return Ok(column);
    }
    Ok(Column::Values((0..array.len()).map(|row| column.value(row).filter(|_| array.is_valid(row))).collect()))
}

fn widened<T: ArrowPrimitiveType, Wide: From<T::Native>>(array: &dyn Array) -> Vec<Wide> {
    array.as_primitive::<T>().values().iter().map(|&value| value.into()).collect()
}

/// What lies under a null may be anything, so it is not converted.
fn checked<T: ArrowPrimitiveType>(array: &dyn Array, convert: impl Fn(T::Native) -> Option<i64>) -> Option<Vec<i64>> {
    array.as_primitive::<T>().iter().map(|value| value.map_or(Some(0), &convert)).collect()
}

fn texts<'a>(values: impl Iterator<Item = Option<&'a str>>) -> Column {
    Column::Text(values.map(|text| text.unwrap_or_default().to_owned()).collect())
}

fn binaries<'a>(values: impl Iterator<Item = Option<&'a [u8]>>) -> Column {
    let binary = |bytes: &[u8]| Bson::Binary(Binary { subtype: BinarySubtype::Generic, bytes: bytes.to_vec() });
    Column::Values(values.map(|bytes| bytes.map(binary)).collect())
}

fn lists(name: &str, lists: impl Iterator<Item = Option<ArrayRef>>) -> Result<Column> {
    let array = |items: ArrayRef| {
        let column = from_array(name, &items)?;
        Ok((0..items.len()).map(|position| column.value(position).unwrap_or(Bson::Null)).collect())
    };
    lists.map(|list| list.map(array).transpose()).collect::<Result<_>>().map(Column::Values)
}

fn take(column: &Column, rows: &[usize]) -> Column {
    fn at<T: Clone>(values: &[T], rows: &[usize]) -> Vec<T> {
        rows.iter().map(|&row| values[row].clone()).collect()
    }
    match column {
        Column::Int32(values) => Column::Int32(at(values, rows)),
        Column::Int64(values) => Column::Int64(at(values, rows)),
        Column::Double(values) => Column::Double(at(values, rows)),
        other => Column::Values(rows.iter().map(|&row| other.value(row)).collect()),
    }
}

fn record_batch(columns: Columns) -> Result<RecordBatch> {
    let rows = columns.rows();
    let ((fields, arrays), options) = (to_fields(columns, rows)?, RecordBatchOptions::new().with_row_count(Some(rows)));
    let batch = RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &options);
    Ok(batch.expect("the fields describe arrays of one length"))
}

fn to_fields(columns: Columns, rows: usize) -> Result<(Fields, Vec<ArrayRef>)> {
    let convert = |(name, column): (String, Column)| {
        let array = to_array(&name, column, rows)?;
        Ok((Field::new(name, array.data_type().clone(), true), array))
    };
    let (fields, arrays): (Vec<Field>, _) = columns.into_iter().map(convert).collect::<Result<_>>()?;
    Ok((fields.into(), arrays))
}

fn to_array(name: &str, column: Column, rows: usize) -> Result<ArrayRef> {
    let refuse = |reason: String| Error::Arrow { field: name.to_owned(), reason };
    let invalid = |error: ArrowError| refuse(error.to_string());
    Ok(match column {
        Column::Bool(values) => Arc::new(BooleanArray::from(values)),
        Column::Int32(values) => Arc::new(Int32Array::from(values)),
        Column::Int64(values) => Arc::new(Int64Array::from(values)),
        Column::Double(values) => Arc::new(Float64Array::from(values)),
        Column::Date(values) => Arc::new(TimestampMillisecondArray::from(values).with_timezone_utc()),
        Column::Text(values) => Arc::new(StringArray::from(values)),
        Column::ObjectId(ids) => {
            let bytes = ids.into_flattened().into();
            Arc::new(FixedSizeBinaryArray::try_new(OBJECT_ID_BYTES, bytes, None).map_err(invalid)?)
        }
        Column::Document(columns) => {
            let (fields, arrays) = to_fields(columns, rows)?;
            Arc::new(StructArray::try_new_with_length(fields, arrays, None, rows).map_err(invalid)?)
        }
        Column::Array(positions) => {
            let items = interleave(&positions, rows).ok_or_else(|| refuse("its arrays mix types".to_owned()))?;
            let (items, size) = (to_array(name, items, rows * positions.len())?, positions.len() as i32);
            let field = Arc::new(Field::new_list_field(items.data_type().clone(), true));
            Arc::new(FixedSizeListArray::try_new_with_length(field, size, items, None, rows).map_err(invalid)?)
        }
        Column::Values(values) if values.iter().flatten().all(|value| *value == Bson::Null) => {
            Arc::new(NullArray::new(rows))
        }
        Column::Values(values) => {
            let bytes = values.iter().map(|value| match value {
                Some(Bson::Binary(Binary { subtype: BinarySubtype::Generic, bytes })) => Ok(Some(bytes)),
                None | Some(Bson::Null) => Ok(None),
                Some(other) => Err(refuse(format!(
                    "Arrow is given no {:?} like this one; read it as columns, or leave it out",
                    other.element_type()
                ))),
            });
            Arc::new(bytes.collect::<Result<BinaryArray>>()?)
        }
    })
}

/// The items of every row's array, row by row, if they have one type. Ints among doubles become doubles.
fn interleave(positions: &[Column], rows: usize) -> Option<Column> {
    fn by_row<T: Clone>(columns: &[impl AsRef<[T]>], rows: usize) -> Vec<T> {
        let mut items = Vec::with_capacity(rows * columns.len());
        (0..rows).for_each(|row| items.extend(columns.iter().map(|column| column.as_ref()[row].clone())));
        items
    }
    macro_rules! all {
        ($($variant:ident)+) => {$(
            let columns = positions.iter().map(|column| if let Column::$variant(all) = column { Some(all) } else { None });
            if let Some(columns) = columns.collect::<Option<Vec<_>>>() {
                return Some(Column::$variant(by_row(&columns, rows)));
            }
        )+};
    }
    all!(Values Bool Int32 Int64 Date ObjectId Text);
    let doubles = positions.iter().map(|column| column.to_doubles().filter(|_| !matches!(column, Column::Int64(_))));
    Some(Column::Double(by_row(&doubles.collect::<Option<Vec<_>>>()?, rows)))
}

#[cfg(test)]
mod tests {
    use arrow_array::{ListArray, TimestampNanosecondArray, UInt8Array, UInt64Array};
    use bson::{DateTime, doc};

    use super::*;

    fn batch(name: &str, array: impl Array + 'static) -> RecordBatch {
        RecordBatch::try_from_iter([(name, Arc::new(array) as ArrayRef)]).unwrap()
    }

    #[test]
    fn columns_come_back_from_a_record_batch_and_from_a_slice_of_it() {
        let columns = Columns::default()
            .with("_id", Column::ObjectId(vec![[1; 12], [2; 12], [3; 12]]))
            .with("flag", Column::Bool(vec![true, false, true]))
            .with("time", Column::Date(vec![-1, 0, 1 << 40]))
            .with("name", Column::Text(vec!["a".into(), String::new(), "é".into()]))
            .with("pair", Column::Array(vec![Column::Double(vec![1.5, 2.5, 3.5]), Column::Double(vec![4.0; 3])]))
            .with("none", Column::Array(Vec::new()))
            .with("inner", Column::Document(Columns::default().with("long", Column::Int64(vec![7, 8, i64::MIN]))));
        let batch = record_batch(columns.clone()).unwrap();
        assert_eq!(columns_of(&batch).unwrap(), columns);
        let slice = columns_of(&batch.slice(1, 1)).unwrap();
        assert_eq!((slice.rows(), slice.document(0)), (1, columns.document(1)));
    }

    #[test]
    fn nulls_are_missing_fields_and_narrow_types_widen() {
        let documents = |batch| columns_of(&batch).map(|columns| [0, 1].map(|row| columns.document(row))).unwrap();
        assert_eq!(documents(batch("a", UInt8Array::from(vec![Some(255), None]))), [doc! {"a": 255}, doc! {}]);
        let times = TimestampNanosecondArray::from(vec![None, Some(-2_000_000)]);
        assert_eq!(documents(batch("a", times)), [doc! {}, doc! {"a": DateTime::from_millis(-2)}]);
        let lists = ListArray::from_iter_primitive::<Int16Type, _, _>([Some(vec![Some(1), None]), Some(vec![])]);
        assert_eq!(documents(batch("a", lists)), [doc! {"a": [1, null]}, doc! {"a": []}]);
    }

    #[test]
    fn a_value_that_would_change_is_refused_by_its_field() {
        let read = |column| record_batch(Columns::default().with("odd", column)).unwrap_err();
        let errors = [
            columns_of(&batch("odd", UInt64Array::from(vec![u64::MAX]))).unwrap_err(),
            columns_of(&batch("odd", TimestampNanosecondArray::from(vec![1]))).unwrap_err(),
            read(Column::Array(vec![Column::Int64(vec![1]), Column::Double(vec![1.5])])),
            read(Column::Values(vec![Some(Bson::MaxKey)])),
            read(Column::Values(vec![Some(Binary { subtype: BinarySubtype::Uuid, bytes: vec![0; 16] }.into())])),
        ];
        assert!(errors.iter().all(|error| matches!(error, Error::Arrow { field, .. } if field == "odd")), "{errors:?}");
    }
}
