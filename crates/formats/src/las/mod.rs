//! The LAS format, versions 1.0 to 1.4: a header, and point records that may be compressed as LAZ.

mod dimension;
mod header;
mod layout;
mod records;

pub(crate) use header::Header;
pub(crate) use layout::Layout;
pub(crate) use records::Records;

/// The `N` bytes at `offset`, which the caller knows to be there.
fn bytes_at<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
    *bytes[offset..].first_chunk().expect("the record's length was checked")
}

/// A text field, which ends at its first NUL.
fn text(field: &[u8]) -> String {
    let end = field.iter().position(|&byte| byte == 0).unwrap_or(field.len());
    String::from_utf8_lossy(&field[..end]).trim().to_owned()
}
