//! Documents as bytes. They are checked once, where they enter the process, and read without checks after that.

use std::fmt;

use bson::{RawDocument, RawDocumentBuf};

use crate::{DOCUMENT_BYTES_MAX, DOCUMENT_DEPTH_MAX, Kind, Result, Value, bail, validate};

/// A borrowed, well-formed document or array. `==` compares bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Doc<'a>(&'a [u8]);

impl<'a> Doc<'a> {
    pub const EMPTY: Doc<'static> = Doc(&[5, 0, 0, 0, 0]);

    /// Checks that `bytes` are exactly one document of at most `depth_max` levels.
    pub fn checked(bytes: &'a [u8], depth_max: usize) -> Result<Doc<'a>> {
        validate::document(bytes, depth_max)?;
        Ok(Doc(bytes))
    }

    /// Checks that `bytes` are exactly one document, within the limits on stored documents.
    pub fn storable(bytes: &'a [u8]) -> Result<Doc<'a>> {
        if bytes.len() > DOCUMENT_BYTES_MAX {
            bail!(
                BSONObjectTooLarge,
                "document of {} bytes is larger than the limit of {DOCUMENT_BYTES_MAX}",
                bytes.len()
            );
        }
        Doc::checked(bytes, DOCUMENT_DEPTH_MAX)
    }

    /// Views bytes that Stipple built or has checked. Reading any others may panic.
    #[inline]
    pub fn trusted(bytes: &'a [u8]) -> Doc<'a> {
        Doc(bytes)
    }

    /// [`Doc::trusted`] for a field of a message or of the catalog, where no bytes stand for no document.
    #[inline]
    pub fn optional(bytes: &'a [u8]) -> Option<Doc<'a>> {
        (!bytes.is_empty()).then_some(Doc(bytes))
    }

    /// [`Doc::optional`], where no document means the same as an empty one.
    #[inline]
    pub fn or_empty(bytes: &'a [u8]) -> Doc<'a> {
        Doc::optional(bytes).unwrap_or(Doc::EMPTY)
    }

    #[inline]
    pub fn as_bytes(self) -> &'a [u8] {
        self.0
    }

    /// The elements' bytes, without the length before them and the zero after.
    #[inline]
    pub fn body(self) -> &'a [u8] {
        &self.0[4..self.0.len() - 1]
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0.len() == 5
    }

    #[inline]
    pub fn iter(self) -> Elements<'a> {
        Elements(self.body())
    }

    /// The elements with their names as text, which costs a little more than [`Doc::iter`].
    #[inline]
    pub fn fields(self) -> impl Iterator<Item = (&'a str, Value<'a>)> + Clone {
        self.iter().map(|(name, value)| (str::from_utf8(name).expect("names were checked"), value))
    }

    #[inline]
    pub fn values(self) -> impl Iterator<Item = Value<'a>> + Clone {
        self.iter().map(|(_, value)| value)
    }

    /// The first element of this name.
    #[inline]
    pub fn get(self, name: impl AsRef<[u8]>) -> Option<Value<'a>> {
        let name = name.as_ref();
        self.iter().find(|(found, _)| *found == name).map(|(_, value)| value)
    }

    #[inline]
    pub fn id(self) -> Option<Value<'a>> {
        self.get("_id")
    }

    #[inline]
    pub fn as_value(self) -> Value<'a> {
        Value::new(Kind::Document, self.0)
    }

    #[inline]
    pub fn as_array_value(self) -> Value<'a> {
        Value::new(Kind::Array, self.0)
    }

    /// The `bson` crate's view, for `serde` and `rawdoc!`.
    pub fn as_raw(self) -> &'a RawDocument {
        RawDocument::from_bytes(self.0).expect("the document is well formed")
    }

    pub fn to_buf(self) -> DocBuf {
        DocBuf(self.0.to_vec())
    }
}

impl<'a> IntoIterator for Doc<'a> {
    type Item = (&'a [u8], Value<'a>);
    type IntoIter = Elements<'a>;

    fn into_iter(self) -> Elements<'a> {
        self.iter()
    }
}

/// For documents built with `rawdoc!`.
impl<'a> From<&'a RawDocumentBuf> for Doc<'a> {
    fn from(built: &'a RawDocumentBuf) -> Doc<'a> {
        Doc(built.as_bytes())
    }
}

impl fmt::Display for Doc<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_value().fmt(f)
    }
}

impl fmt::Debug for Doc<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}

/// The names and values of a document, in order.
#[derive(Clone)]
pub struct Elements<'a>(&'a [u8]);

impl<'a> Elements<'a> {
    /// The bytes of the elements not yet visited.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.0
    }
}

impl<'a> Iterator for Elements<'a> {
    type Item = (&'a [u8], Value<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (&tag, rest) = self.0.split_first()?;
        let (name, value, rest) = split_element(tag, rest).expect("the document is well formed");
        self.0 = rest;
        Some((name, value))
    }
}

/// Splits what follows an element's type into its name, its value and the next elements.
#[inline(always)]
pub(crate) fn split_element(tag: u8, bytes: &[u8]) -> Option<(&[u8], Value<'_>, &[u8])> {
    let kind = Kind::from_byte(tag)?;
    let name_bytes = bytes.iter().position(|&byte| byte == 0)?;
    let rest = &bytes[name_bytes + 1..];
    let (value, rest) = rest.split_at_checked(kind.value_bytes(rest)?)?;
    Some((&bytes[..name_bytes], Value::new(kind, value), rest))
}

/// Well-formed documents laid end to end.
#[derive(Clone)]
pub struct Docs<'a>(&'a [u8]);

impl<'a> Docs<'a> {
    #[inline]
    pub fn trusted(bytes: &'a [u8]) -> Docs<'a> {
        Docs(bytes)
    }

    /// The bytes of the documents not yet visited.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.0
    }
}

impl<'a> Iterator for Docs<'a> {
    type Item = Doc<'a>;

    #[inline]
    fn next(&mut self) -> Option<Doc<'a>> {
        let (doc, rest) = self.0.split_at(u32::from_le_bytes(*self.0.first_chunk()?) as usize);
        self.0 = rest;
        Some(Doc(doc))
    }
}

/// An owned, well-formed document.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct DocBuf(Vec<u8>);

impl DocBuf {
    /// Takes over bytes that Stipple built or has checked.
    #[inline]
    pub fn trusted(bytes: Vec<u8>) -> DocBuf {
        DocBuf(bytes)
    }

    #[inline]
    pub fn as_doc(&self) -> Doc<'_> {
        Doc(&self.0)
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    #[inline]
    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }
}

impl Default for DocBuf {
    fn default() -> DocBuf {
        Doc::EMPTY.to_buf()
    }
}

/// For documents built with `rawdoc!`.
impl From<RawDocumentBuf> for DocBuf {
    fn from(built: RawDocumentBuf) -> DocBuf {
        DocBuf(built.into_bytes())
    }
}

impl fmt::Debug for DocBuf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_doc().fmt(f)
    }
}
