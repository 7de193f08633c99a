//! Rearranging the rows of columns.

use stipple_document::columns::{Column, Columns};

/// These rows, in this order.
pub(crate) fn take(column: &Column, rows: &[u32]) -> Column {
    match column {
        Column::Bool(values) => Column::Bool(pick(values, rows)),
        Column::Int32(values) => Column::Int32(pick(values, rows)),
        Column::Int64(values) => Column::Int64(pick(values, rows)),
        Column::Double(values) => Column::Double(pick(values, rows)),
        Column::Date(values) => Column::Date(pick(values, rows)),
        Column::ObjectId(values) => Column::ObjectId(pick(values, rows)),
        Column::Text(values) => Column::Text(pick(values, rows)),
        Column::Values(values) => Column::Values(pick(values, rows)),
        Column::Array(items) => Column::Array(items.iter().map(|item| take(item, rows)).collect()),
        Column::Document(fields) => {
            Column::Document(fields.iter().map(|(name, field)| (name.to_owned(), take(field, rows))).collect())
        }
    }
}

pub(crate) fn pick<T: Clone>(values: &[T], rows: &[u32]) -> Vec<T> {
    rows.iter().map(|&row| values[row as usize].clone()).collect()
}

/// Lays tables of one shape end to end, so that small files share batches. Rows of a shape keep their order.
pub fn join_by_shape(tables: impl IntoIterator<Item = Columns>) -> Vec<Columns> {
    let mut joined: Vec<Columns> = Vec::new();
    for table in tables {
        match joined.iter_mut().find(|earlier| same_fields(earlier, &table)) {
            Some(earlier) => append_fields(earlier, table),
            None => joined.push(table),
        }
    }
    joined
}

fn same_fields(left: &Columns, right: &Columns) -> bool {
    left.iter().len() == right.iter().len()
        && left.iter().zip(right.iter()).all(|(left, right)| left.0 == right.0 && same_type(left.1, right.1))
}

fn same_type(left: &Column, right: &Column) -> bool {
    match (left, right) {
        (Column::Array(left), Column::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| same_type(left, right))
        }
        (Column::Document(left), Column::Document(right)) => same_fields(left, right),
        _ => std::mem::discriminant(left) == std::mem::discriminant(right),
    }
}

fn append_fields(table: &mut Columns, more: Columns) {
    more.into_iter().for_each(|(name, column)| append(table.get_mut(&name).expect("the shapes agree"), column));
}

fn append(column: &mut Column, more: Column) {
    match (column, more) {
        (Column::Bool(values), Column::Bool(more)) => values.extend(more),
        (Column::Int32(values), Column::Int32(more)) => values.extend(more),
        (Column::Int64(values), Column::Int64(more)) | (Column::Date(values), Column::Date(more)) => {
            values.extend(more)
        }
        (Column::Double(values), Column::Double(more)) => values.extend(more),
        (Column::ObjectId(values), Column::ObjectId(more)) => values.extend(more),
        (Column::Text(values), Column::Text(more)) => values.extend(more),
        (Column::Values(values), Column::Values(more)) => values.extend(more),
        (Column::Array(items), Column::Array(more)) => {
            items.iter_mut().zip(more).for_each(|(item, more)| append(item, more))
        }
        (Column::Document(fields), Column::Document(more)) => append_fields(fields, more),
        _ => unreachable!("the shapes agree"),
    }
}
