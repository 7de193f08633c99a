//! The fields of a point record, under PDAL's names: those of its format, then the extra dimensions that the file
//! describes.

use stipple_document::columns::{Column, Columns};

use super::dimension::Stored::{self, *};
use super::dimension::{Dimension, Scaling};
use super::{Header, bytes_at, text};
use crate::{LOCATION_FIELD, Problem};

const EXTRA_DESCRIPTION_BYTES: usize = 192;

/// A field with several dimensions becomes an array.
struct Field {
    name: String,
    dimensions: Vec<Dimension>,
}

#[derive(Default)]
pub(crate) struct Layout {
    fields: Vec<Field>,
    /// Where the next field starts.
    end: usize,
}

impl Layout {
    /// Adds a line to `notices` for whatever a record holds that will not be in its document as the file names it.
    pub fn new(header: &Header, notices: &mut Vec<String>) -> Result<Self, Problem> {
        let format = header.point_format;
        if format > 10 {
            return Err(Problem::damaged(format!("there is no point format {format}")));
        }
        let mut layout = Layout::default();
        layout.add_standard_fields(header);
        if layout.end > header.record_bytes {
            let length = header.record_bytes;
            return Err(Problem::damaged(format!("{length} bytes are too few for a point of format {format}")));
        }
        if has_waveform(format) {
            notices.push("waveform samples are not loaded, only each point's reference to them".to_owned());
        }
        let mut loaded_bytes = layout.end;
        for description in header.extra_dimensions.as_chunks().0 {
            let Some(bytes) = layout.add_extra_field(description, header.record_bytes, notices) else { break };
            loaded_bytes += bytes;
        }
        if loaded_bytes < header.record_bytes {
            let left = header.record_bytes - loaded_bytes;
            notices.push(format!("{left} extra bytes of each point are not loaded, as the file gives them no type"));
        }
        Ok(layout)
    }

    /// The `X` and the `Y` of each record.
    pub fn positions(&self, records: &[&[u8]]) -> [Vec<f64>; 2] {
        [0, 1].map(|axis| match self.fields[axis].dimensions[0].column(records) {
            Column::Double(values) => values,
            _ => unreachable!("a coordinate is scaled"),
        })
    }

    /// Appends a column per field to `columns`.
    pub fn decode(&self, records: &[&[u8]], columns: Columns) -> Columns {
        self.fields.iter().fold(columns, |columns, field| {
            let column = match field.dimensions.as_slice() {
                [single] => single.column(records),
                several => Column::Array(several.iter().map(|dimension| dimension.column(records)).collect()),
            };
            columns.with(&field.name, column)
        })
    }

    /// At least the size of a point as BSON, with its `_id` and its location.
    pub fn document_bytes_max(&self) -> usize {
        64 + self.fields.iter().map(|field| field.name.len() + 11 * field.dimensions.len() + 7).sum::<usize>()
    }

    fn add_standard_fields(&mut self, header: &Header) {
        let format = header.point_format;
        for (axis, name) in ["X", "Y", "Z"].into_iter().enumerate() {
            self.add_scaled(name, I32, Some(Scaling::new(header.scales[axis], header.offsets[axis])));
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
            self.add(&["WavePacketOffset"], I64);
            self.add(&["WavePacketSize"], U32);
            self.add(&["WaveReturnLocation", "WaveXt", "WaveYt", "WaveZt"], F32);
        }
    }

    /// Returns how many bytes of a record the field loads, or `None` if no later field can be located either.
    fn add_extra_field(
        &mut self,
        description: &[u8; EXTRA_DESCRIPTION_BYTES],
        record_bytes: usize,
        notices: &mut Vec<String>,
    ) -> Option<usize> {
        let (data_type, options) = (usize::from(description[2]), description[3]);
        if data_type == 0 {
            // Bytes with no type give their length in place of the options.
            self.end += usize::from(options);
            return Some(0);
        }
        let stored = [U8, I8, U16, I16, U32, I32, I64, I64, F32, F64][(data_type - 1) % 10];
        let count = data_type.div_ceil(10);
        if count > 3 || self.end + count * stored.bytes() > record_bytes {
            return None;
        }
        let dimensions = (0..count).map(|position| {
            let option = |bit: u8, offset: usize| {
                (options & bit != 0).then(|| f64::from_le_bytes(bytes_at(description, offset + 8 * position)))
            };
            let scaling = match (option(0x08, 112), option(0x10, 136)) {
                (None, None) => None,
                (scale, offset) => Some(Scaling::new(scale.unwrap_or(1.0), offset.unwrap_or(0.0))),
            };
            self.next_dimension(stored, scaling)
        });
        let dimensions = dimensions.collect();
        let given = text(&description[4..36]);
        let name = self.free_name(&given);
        if name != given {
            notices.push(format!("the extra dimension {given:?} is loaded as {name:?}"));
        }
        self.fields.push(Field { name, dimensions });
        Some(count * stored.bytes())
    }

    /// A name that no other field has, and that a query can spell.
    fn free_name(&self, given: &str) -> String {
        let mut name = given.replace(['.', '$'], "_");
        while ["", "_id", LOCATION_FIELD].contains(&name.as_str()) || self.fields.iter().any(|field| field.name == name)
        {
            name.insert_str(0, "Extra");
        }
        name
    }

    fn add(&mut self, names: &[&str], stored: Stored) {
        names.iter().for_each(|name| self.add_scaled(name, stored, None));
    }

    fn add_scaled(&mut self, name: &str, stored: Stored, scaling: Option<Scaling>) {
        let dimensions = vec![self.next_dimension(stored, scaling)];
        self.fields.push(Field { name: name.to_owned(), dimensions });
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

fn has_waveform(format: u8) -> bool {
    matches!(format, 4 | 5 | 9 | 10)
}
