//! The matching rows of a table in pieces that threads can share, for work that takes one document at a time.
//! Each visit polls the interrupt.

use stipple_document::{Doc, Result, Value};
use stipple_store::{BLOCK_ROWS, ColumnId, Encoding, Keeps, Narrowed, Resolved, Segment, Shape, Table};

use super::by_shape::ByShape;
use super::mask::Mask;
use super::predicate::visit_written;
use super::scanner::Scanner;
use super::units::{Place, Unit, plan};
use crate::{Filter, poll};

pub struct Morsels<'a> {
    pub(super) table: &'a Table,
    pub(super) filter: &'a Filter,
    pub(super) units: Vec<Unit>,
}

impl<'a> Morsels<'a> {
    pub fn new(table: &'a Table, filter: &'a Filter) -> Result<Morsels<'a>> {
        Ok(Morsels { table, filter, units: plan(table, filter)? })
    }

    pub fn len(&self) -> usize {
        self.units.len()
    }

    pub fn is_empty(&self) -> bool {
        self.units.is_empty()
    }

    pub fn visit_documents(&self, morsel: usize, mut visit: impl FnMut(Doc) -> Result<()>) -> Result<()> {
        poll()?;
        let (mut scanner, unit) = (Scanner::new(self.table, self.filter), &self.units[morsel]);
        let mask = scanner.select(unit.place, unit.live(self.table))?;
        scanner.visit_documents(unit.place, &mask, |_, doc| visit(doc))
    }

    /// The same, but the documents may lack the top-level fields that `keeps` refuses.
    pub fn visit_kept(&self, morsel: usize, keeps: Keeps, visit: impl FnMut(Doc) -> Result<()>) -> Result<()> {
        let unit = &self.units[morsel];
        let Place::Block { part, block } = unit.place else { return self.visit_documents(morsel, visit) };
        poll()?;
        match Scanner::new(self.table, self.filter).matching(unit)? {
            mask if mask.is_empty() => Ok(()),
            mask => visit_narrowed(self.table.parts()[part].segment(), block, &mask, keeps, visit),
        }
    }

    /// Visits each row as the values of the named top-level fields, without building its document where it can.
    pub fn visit_fields(
        &self,
        morsel: usize,
        names: &[&str],
        mut visit: impl FnMut(&[Option<Value>]) -> Result<()>,
    ) -> Result<()> {
        let unit = &self.units[morsel];
        let Place::Block { part, block } = unit.place else {
            return self.visit_documents(morsel, |doc| visit(&pick(doc, names)));
        };
        poll()?;
        let segment = self.table.parts()[part].segment();
        let mask = Scanner::new(self.table, self.filter).select(unit.place, unit.live(self.table))?;
        ByShape::new().split(
            segment,
            block,
            mask,
            |shape| Ok(columns(shape, names)),
            |_, columns, share| match columns {
                Some(columns) => visit_columns(segment, block, &share, columns, &mut visit),
                None => {
                    let keeps = |field: &[u8]| names.iter().any(|name| name.as_bytes() == field);
                    visit_narrowed(segment, block, &share, &keeps, |doc| visit(&pick(doc, names)))
                }
            },
        )
    }
}

/// Visits the masked documents, built with only the wanted top-level fields.
pub(super) fn visit_narrowed(
    segment: &Segment,
    block: usize,
    mask: &Mask,
    keeps: Keeps,
    mut visit: impl FnMut(Doc) -> Result<()>,
) -> Result<()> {
    let narrowed = Narrowed::new(segment, keeps);
    visit_written(mask, |selection, out| narrowed.write_selection(block, selection, out), |_, doc| visit(doc))
}

type Picked<'a> = smallvec::SmallVec<[Option<Value<'a>>; 8]>;

fn pick<'a>(doc: Doc<'a>, names: &[&str]) -> Picked<'a> {
    names.iter().map(|name| doc.get(name)).collect()
}

/// Each name's column, or none if it is missing. Nothing at all if any is more than one column.
fn columns(shape: &Shape, names: &[&str]) -> Option<Vec<Option<ColumnId>>> {
    let column = |name: &&str| match shape.resolve(name) {
        _ if name.contains('.') => None,
        Resolved::Missing => Some(None),
        Resolved::Column(column) => Some(Some(column)),
        _ => None,
    };
    names.iter().map(column).collect()
}

fn visit_columns(
    segment: &Segment,
    block: usize,
    mask: &Mask,
    columns: &[Option<ColumnId>],
    visit: &mut impl FnMut(&[Option<Value>]) -> Result<()>,
) -> Result<()> {
    let (span, start) = (mask.span(), block * BLOCK_ROWS);
    let rows = start + span.start..start + span.end;
    // Numbers are decoded a column at a time, to the bytes that they have in a document.
    let mut decoded: Vec<Vec<[u8; 8]>> = Vec::new();
    for column in columns.iter().map(|column| column.map(|column| segment.column(column))) {
        decoded.push(match column.map(|column| (column, column.encoding())) {
            Some((column, Encoding::Double)) => {
                let values = &mut [0.0; BLOCK_ROWS][..rows.len()];
                column.decode_f64(rows.clone(), values)?;
                values.iter().map(|value| value.to_le_bytes()).collect()
            }
            Some((column, Encoding::Int32)) => {
                let values = &mut [0; BLOCK_ROWS][..rows.len()];
                column.decode_i64(rows.clone(), values)?;
                values.iter().map(|value| value.to_le_bytes()).collect()
            }
            _ => Vec::new(),
        });
    }
    let columns: Vec<_> = columns.iter().map(|column| column.map(|column| segment.column(column))).collect();
    let mut scratch = vec![[0; 12]; columns.len()];
    for offset in mask.iter() {
        let mut values = Picked::new();
        for ((column, decoded), scratch) in columns.iter().zip(&decoded).zip(&mut scratch) {
            values.push(match (column, decoded.get(offset - span.start)) {
                (None, _) => None,
                (Some(column), Some(bytes)) => {
                    Some(Value::new(column.kind(), &bytes[..column.kind().fixed_bytes().expect("it is a number")]))
                }
                (Some(column), None) => Some(column.value(start + offset, scratch)?),
            });
        }
        visit(&values)?;
    }
    Ok(())
}
