//! The LAS format, versions 1.0 to 1.4: a header, and point records that may be compressed as LAZ.

mod compressed;
mod dimension;
mod file;
mod header;
mod layout;
mod records;

#[cfg(test)]
pub(crate) use dimension::widen;
pub(crate) use dimension::{Dimension, Scaling, Stored, narrow};
pub(crate) use file::LasFile;
pub use header::{Header, Record};
pub(crate) use layout::{Description, Field, Layout};

/// Of a variable-length record that follows the points, before its data.
pub(crate) const EXTENDED_HEAD_BYTES: u64 = 60;
/// The bits of the global encoding that put the waveform packets in the file, or in one of their own.
pub(crate) const INTERNAL_WAVEFORMS: u16 = 2;
pub(crate) const EXTERNAL_WAVEFORMS: u16 = 4;
pub(crate) const DESCRIPTION_BYTES: usize = 192;

/// Whether the points of a format refer to waveform packets.
pub(crate) fn has_waveform(point_format: u8) -> bool {
    matches!(point_format, 4 | 5 | 9 | 10)
}

/// The `N` bytes at `offset`, which the caller knows to be there.
#[inline]
pub(crate) fn bytes_at<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
    *bytes[offset..].first_chunk().expect("the record's length was checked")
}

/// A text field, which ends at its first NUL.
fn text(field: &[u8]) -> String {
    let end = field.iter().position(|&byte| byte == 0).unwrap_or(field.len());
    String::from_utf8_lossy(&field[..end]).trim().to_owned()
}
