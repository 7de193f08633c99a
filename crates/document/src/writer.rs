//! Building documents in place, at the end of any buffer.

use smallvec::SmallVec;

use crate::{Doc, DocBuf, Kind, Value, ValueBuf};

/// Something that can be an element's value.
pub trait Put {
    /// Appends the value's bytes, and says which type they are.
    fn put(&self, out: &mut Vec<u8>) -> Kind;
}

/// Writes one document. Names hold no zero byte, and every `open_*` is matched by a `close`.
pub struct Writer {
    out: Vec<u8>,
    /// Where each unfinished document starts, and how many elements were pushed into it.
    open: SmallVec<[(usize, u32); 4]>,
}

impl Default for Writer {
    fn default() -> Writer {
        Writer::new()
    }
}

impl Writer {
    pub fn new() -> Writer {
        Writer::after(Vec::with_capacity(128))
    }

    /// Starts a document after what `out` already holds. [`Writer::into_buffer`] gives all of it back.
    #[inline]
    pub fn after(out: Vec<u8>) -> Writer {
        let mut writer = Writer { out, open: SmallVec::new() };
        writer.begin();
        writer
    }

    #[inline]
    pub fn put(&mut self, name: impl AsRef<[u8]>, value: impl Put) -> &mut Writer {
        let tag_at = self.out.len();
        self.name(Kind::Null, name.as_ref());
        self.out[tag_at] = value.put(&mut self.out) as u8;
        self
    }

    /// Adds the next element of the innermost array.
    #[inline]
    pub fn push(&mut self, value: impl Put) -> &mut Writer {
        let tag_at = self.out.len();
        self.position(Kind::Null);
        self.out[tag_at] = value.put(&mut self.out) as u8;
        self
    }

    /// Adds whole elements, such as another document's [`Doc::body`].
    #[inline]
    pub fn elements(&mut self, bytes: &[u8]) -> &mut Writer {
        self.out.extend_from_slice(bytes);
        self
    }

    #[inline]
    pub fn open_doc(&mut self, name: impl AsRef<[u8]>) -> &mut Writer {
        self.name(Kind::Document, name.as_ref());
        self.begin()
    }

    #[inline]
    pub fn open_array(&mut self, name: impl AsRef<[u8]>) -> &mut Writer {
        self.name(Kind::Array, name.as_ref());
        self.begin()
    }

    /// Opens a document as the next element of the innermost array.
    #[inline]
    pub fn push_doc(&mut self) -> &mut Writer {
        self.position(Kind::Document);
        self.begin()
    }

    /// Opens an array as the next element of the innermost array.
    #[inline]
    pub fn push_array(&mut self) -> &mut Writer {
        self.position(Kind::Array);
        self.begin()
    }

    #[inline]
    pub fn close(&mut self) -> &mut Writer {
        let (start, _) = self.open.pop().expect("a document is open");
        self.out.push(0);
        let size = (self.out.len() - start) as u32;
        self.out[start..start + 4].copy_from_slice(&size.to_le_bytes());
        self
    }

    /// How much of the outermost document is written.
    #[inline]
    pub fn written_bytes(&self) -> usize {
        self.out.len() - self.open[0].0
    }

    pub fn reserve(&mut self, bytes: usize) {
        self.out.reserve(bytes);
    }

    #[inline]
    pub fn into_buffer(mut self) -> Vec<u8> {
        self.close();
        assert!(self.open.is_empty(), "every inner document is closed");
        self.out
    }

    #[inline]
    pub fn finish(self) -> DocBuf {
        assert_eq!(self.open[0].0, 0, "the buffer holds this document alone");
        DocBuf::trusted(self.into_buffer())
    }

    /// Ends a document that was filled with [`Writer::push`].
    pub fn finish_array(self) -> ValueBuf {
        ValueBuf::from_vec(Kind::Array, self.finish().into_bytes())
    }

    #[inline]
    fn begin(&mut self) -> &mut Writer {
        self.open.push((self.out.len(), 0));
        self.out.extend_from_slice(&[0; 4]);
        self
    }

    #[inline]
    fn name(&mut self, kind: Kind, name: &[u8]) {
        self.out.push(kind as u8);
        self.out.extend_from_slice(name);
        self.out.push(0);
    }

    #[inline]
    fn position(&mut self, kind: Kind) {
        let (_, pushed) = self.open.last_mut().expect("an array is open");
        let position = std::mem::replace(pushed, *pushed + 1);
        self.name(kind, itoa::Buffer::new().format(position).as_bytes());
    }
}

macro_rules! put {
    ($($source:ty => |$value:ident, $out:ident| $kind:expr, $bytes:expr;)+) => {$(
        impl Put for $source {
            #[inline]
            fn put(&self, $out: &mut Vec<u8>) -> Kind {
                let $value = self;
                $out.extend_from_slice($bytes);
                $kind
            }
        }
    )+};
}

put! {
    i32 => |value, out| Kind::Int32, &value.to_le_bytes();
    i64 => |value, out| Kind::Int64, &value.to_le_bytes();
    f64 => |value, out| Kind::Double, &value.to_le_bytes();
    bool => |value, out| Kind::Bool, &[u8::from(*value)];
    Value<'_> => |value, out| value.kind, value.bytes;
    ValueBuf => |value, out| value.as_value().kind, value.as_value().bytes;
    Doc<'_> => |value, out| Kind::Document, value.as_bytes();
    DocBuf => |value, out| Kind::Document, value.as_bytes();
    bson::RawDocumentBuf => |value, out| Kind::Document, value.as_bytes();
}

impl Put for str {
    #[inline]
    fn put(&self, out: &mut Vec<u8>) -> Kind {
        out.extend_from_slice(&(self.len() as u32 + 1).to_le_bytes());
        out.extend_from_slice(self.as_bytes());
        out.push(0);
        Kind::String
    }
}

impl Put for String {
    fn put(&self, out: &mut Vec<u8>) -> Kind {
        self.as_str().put(out)
    }
}

impl<T: Put + ?Sized> Put for &T {
    #[inline]
    fn put(&self, out: &mut Vec<u8>) -> Kind {
        (**self).put(out)
    }
}
