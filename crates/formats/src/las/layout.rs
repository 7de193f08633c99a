//! The fields of a point record, under PDAL's names: those of its format, then its extra bytes. Between them they hold
//! every bit of the record, so that it can be made again from its document.

use std::collections::HashSet;

use stipple_document::columns::{Column, Columns};

use super::dimension::Stored::{self, *};
use super::dimension::{Dimension, Scaling};
use super::{DESCRIPTION_BYTES, Header, bytes_at, has_waveform, text};
use crate::Problem;
use crate::names::POSITION;
use crate::reader::free_name;

/// What further descriptions cover is loaded as plain bytes.
const DESCRIPTIONS_MAX: usize = 1024;
/// Records are decoded this many bytes at a time, so that they stay in the cache while each field is read from them.
const TILE_BYTES: usize = 16 << 10;

/// Of an extra dimension, in an Extra Bytes record.
pub type Description = [u8; DESCRIPTION_BYTES];

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    /// A field with several becomes an array.
    pub dimensions: Vec<Dimension>,
    /// What the file says of an extra dimension.
    pub description: Option<Description>,
    /// This field holds the stored numbers of the field at that position, whose scaling loses some of their bits.
    pub raw_of: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Layout {
    fields: Vec<Field>,
    names: HashSet<String>,
    /// Where the next field starts, and in the end the length of a record.
    end: usize,
    notices: Vec<String>,
}

impl Layout {
    /// Adds a line to `notices` for each field that is not named as in the file.
    pub fn new(header: &Header, notices: &mut Vec<String>) -> Result<Self, Problem> {
        let Header { point_format, record_bytes, scales, offsets, .. } = *header;
        let mut layout = Self::of(point_format, record_bytes, scales, offsets, &header.descriptions())?;
        notices.append(&mut layout.notices);
        Ok(layout)
    }

    /// `descriptions` is the data of the Extra Bytes records.
    pub fn of(
        point_format: u8,
        record_bytes: usize,
        scales: [f64; 3],
        offsets: [f64; 3],
        descriptions: &[u8],
    ) -> Result<Self, Problem> {
        if point_format > 10 {
            return Err(Problem::damaged(format!("there is no point format {point_format}")));
        }
        let mut layout = Layout::default();
        layout.add_standard_fields(point_format, scales, offsets);
        if layout.end > record_bytes {
            return Err(Problem::damaged(format!("{record_bytes} bytes are too few for point format {point_format}")));
        }
        // A standard name means one thing in a collection of several formats, and after an export to another.
        let mut widest = Layout::default();
        widest.add_standard_fields(10, scales, offsets);
        layout.names.extend(widest.names);
        for description in descriptions.as_chunks().0.iter().take(DESCRIPTIONS_MAX) {
            if !layout.add_extra_field(description, record_bytes) {
                let name = text(&description[4..36]);
                layout.notices.push(format!("the description of the extra dimension {name:?} does not fit its points"));
                break;
            }
        }
        if let left @ 1.. = record_bytes - layout.end {
            let dimensions = layout.plain_bytes(left);
            let name = layout.push("ExtraBytes", dimensions, None);
            layout.notices.push(format!("{left} bytes of each point have no description, and are loaded as {name:?}"));
        }
        Ok(layout)
    }

    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The `X`, the `Y` and the `Z` of each record.
    pub(crate) fn positions(&self, records: &[u8]) -> [Vec<f64>; 3] {
        let mut positions = [(); 3].map(|()| Vec::with_capacity(records.len() / self.end));
        for tile in records.chunks(self.tile_rows() * self.end) {
            for (field, values) in self.fields.iter().filter(|field| field.raw_of.is_none()).zip(&mut positions) {
                field.dimensions[0].append_doubles(tile.chunks_exact(self.end), values);
            }
        }
        positions
    }

    /// Appends a column per field to `columns`, from records that lie end to end.
    pub fn decode(&self, records: &[u8], columns: Columns) -> Columns {
        self.decode_rows(records, &(0..(records.len() / self.end) as u32).collect::<Vec<_>>(), columns)
    }

    /// Like `decode`, for these records in this order.
    pub(crate) fn decode_rows(&self, records: &[u8], rows: &[u32], columns: Columns) -> Columns {
        let dimensions = self.fields.iter().flat_map(|field| &field.dimensions);
        let mut leaves: Vec<Column> = dimensions.clone().map(|dimension| dimension.empty_column(rows.len())).collect();
        let mut tile = Vec::new();
        for rows in rows.chunks(self.tile_rows()) {
            tile.clear();
            rows.iter().for_each(|&row| tile.extend_from_slice(&records[row as usize * self.end..][..self.end]));
            for (dimension, leaf) in dimensions.clone().zip(&mut leaves) {
                dimension.append(tile.chunks_exact(self.end), leaf);
            }
        }
        let mut leaves = leaves.into_iter();
        self.fields.iter().fold(columns, |columns, field| {
            let column = match field.dimensions.len() {
                1 => leaves.next().expect("each dimension has a column"),
                count => Column::Array(leaves.by_ref().take(count).collect()),
            };
            columns.with(&field.name, column)
        })
    }

    fn tile_rows(&self) -> usize {
        TILE_BYTES.div_ceil(self.end)
    }

    fn add_standard_fields(&mut self, format: u8, scales: [f64; 3], offsets: [f64; 3]) {
        for (axis, name) in POSITION.into_iter().enumerate() {
            self.add_scaled(name, I32, Some(Scaling::new(scales[axis], offsets[axis])));
        }
        self.add(&["Intensity"], U16);
        if format < 6 {
            self.add_bits(&[
                ("ReturnNumber", 3),
                ("NumberOfReturns", 3),
                ("ScanDirectionFlag", 1),
                ("EdgeOfFlightLine", 1),
            ]);
            self.add_bits(&[("Classification", 5), ("Synthetic", 1), ("KeyPoint", 1), ("Withheld", 1)]);
            self.add_scaled("ScanAngleRank", I8, Some(Scaling::new(1.0, 0.0)));
            self.add(&["UserData"], U8);
        } else {
            self.add_bits(&[("ReturnNumber", 4), ("NumberOfReturns", 4)]);
            self.add_bits(&[
                ("Synthetic", 1),
                ("KeyPoint", 1),
                ("Withheld", 1),
                ("Overlap", 1),
                ("ScanChannel", 2),
                ("ScanDirectionFlag", 1),
                ("EdgeOfFlightLine", 1),
            ]);
            self.add(&["Classification", "UserData"], U8);
            self.add_scaled("ScanAngleRank", I16, Some(Scaling::new(0.006, 0.0)));
        }
        self.add(&["PointSourceId"], U16);
        if !matches!(format, 0 | 2) {
            self.add(&["GpsTime"], F64);
        }
        if matches!(format, 2 | 3 | 5 | 7 | 8 | 10) {
            self.add(&["Red", "Green", "Blue"], U16);
        }
        if matches!(format, 8 | 10) {
            self.add(&["Infrared"], U16);
        }
        if has_waveform(format) {
            self.add(&["WavePacketIndex"], U8);
            self.add(&["WavePacketOffset"], U64);
            self.add(&["WavePacketSize"], U32);
            self.add(&["WaveReturnLocation", "WaveXt", "WaveYt", "WaveZt"], F32);
        }
    }

    /// False if the description does not fit, in which case no later field can be located either.
    fn add_extra_field(&mut self, description: &Description, record_bytes: usize) -> bool {
        let (data_type, options) = (usize::from(description[2]), description[3]);
        // Bytes with no type give their length in place of the options.
        let (stored, count) = match data_type {
            0 => (U8, usize::from(options)),
            1..=30 => (Stored::DESCRIBED[(data_type - 1) % 10], data_type.div_ceil(10)),
            _ => return false,
        };
        if count == 0 || self.end + count * stored.bytes() > record_bytes {
            return count == 0;
        }
        let scaling = |position: usize| {
            let option = |bit: u8, offset: usize| {
                (options & bit != 0).then(|| f64::from_le_bytes(bytes_at(description, offset + 8 * position)))
            };
            let (scale, offset) = (option(0x08, 112).unwrap_or(1.0), option(0x10, 136).unwrap_or(0.0));
            (scale != 1.0 || offset != 0.0).then(|| Scaling::new(scale, offset))
        };
        let dimensions = match data_type {
            0 => self.plain_bytes(count),
            _ => (0..count).map(|position| self.next_dimension(stored, scaling(position))).collect(),
        };
        let given = text(&description[4..36]);
        let name = self.push(&given, dimensions, Some(*description));
        if name != given {
            self.notices.push(format!("the extra dimension {given:?} is loaded as {name:?}"));
        }
        true
    }

    /// A number for each byte of a short run. A longer one goes eight bytes to a number, to keep its columns few.
    fn plain_bytes(&mut self, count: usize) -> Vec<Dimension> {
        let words = if count > 8 { count / 8 } else { 0 };
        let types = std::iter::repeat_n(I64, words).chain(std::iter::repeat_n(U8, count - 8 * words));
        types.map(|stored| self.next_dimension(stored, None)).collect()
    }

    /// Returns the name that the field got.
    fn push(&mut self, name: &str, dimensions: Vec<Dimension>, description: Option<Description>) -> String {
        let mut claim = |given: &str| {
            let name = free_name(given, |name| self.names.contains(name));
            self.names.insert(name.clone());
            name
        };
        let name = claim(name);
        let twin = (!dimensions.iter().all(Dimension::is_invertible)).then(|| Field {
            name: claim(&format!("{name}Raw")),
            dimensions: dimensions.iter().map(|&dimension| Dimension { scaling: None, ..dimension }).collect(),
            description: None,
            raw_of: Some(self.fields.len()),
        });
        self.fields.push(Field { name: name.clone(), dimensions, description, raw_of: None });
        self.fields.extend(twin);
        name
    }

    fn add(&mut self, names: &[&str], stored: Stored) {
        names.iter().for_each(|name| self.add_scaled(name, stored, None));
    }

    fn add_scaled(&mut self, name: &str, stored: Stored, scaling: Option<Scaling>) {
        let dimensions = vec![self.next_dimension(stored, scaling)];
        self.push(name, dimensions, None);
    }

    /// The fields that share one byte, from its lowest bit up.
    fn add_bits(&mut self, fields: &[(&str, u8)]) {
        let (offset, mut shift) = (self.end, 0);
        for &(name, count) in fields {
            self.end = offset;
            self.add(&[name], Bits { shift, count });
            shift += count;
        }
    }

    fn next_dimension(&mut self, stored: Stored, scaling: Option<Scaling>) -> Dimension {
        let offset = self.end;
        self.end += stored.bytes();
        Dimension { offset, stored, scaling }
    }
}
