//! `$unwind`: a document for each element of an array.

use stipple_document::{Code, Doc, DocBuf, Key, Kind, Lookup, Path, Result, Value, Writer, bail};

use super::Batch;
use super::options::settings;
use super::put::{with, write_with, write_without};
use crate::field_path;

#[derive(Clone, Debug)]
pub(super) struct Unwind {
    pub path: Path,
    pub index_path: Option<Path>,
    /// Whether a document with no element comes out all the same.
    pub keeps_empty: bool,
}

/// One document on its way through the stage.
#[derive(Default)]
pub(super) struct Unwinding {
    /// The document's sort key, which all that come of it share.
    pub key: Key,
    /// The document, with null in place of the array.
    frame: Vec<u8>,
    /// The array, less the elements in its first `taken_bytes`.
    elements: Vec<u8>,
    taken_bytes: usize,
    index: i64,
}

/// What [`Unwinding::begin`] made of a document.
pub(super) enum Begun {
    Dropped,
    Unchanged,
    Changed(DocBuf),
    /// [`Unwinding::next`] has at least one document.
    Held,
}

impl Unwind {
    pub fn parse(given: Value) -> Result<Unwind> {
        let (path, index_path, keeps_empty) = match (given.as_str(), given.as_doc()) {
            (Some(path), _) => (path, None, false),
            (_, Some(options)) => {
                let names = ["path", "includeArrayIndex", "preserveNullAndEmptyArrays"];
                let [path, index, keeps] = settings("$unwind", options, names, Code(28811))?;
                let path = path.text(Code(28808))?.unwrap_or_default();
                let keeps = keeps.read("a boolean", Code(28809), Value::as_bool)?;
                let index =
                    index.read("a field's name", Code(28810), |name| name.as_str().filter(|name| !name.is_empty()))?;
                if let Some(name) = index.filter(|name| name.starts_with('$')) {
                    bail!(28822, "'includeArrayIndex' of $unwind cannot start with '$', as '{name}' does");
                }
                (path, index, keeps.unwrap_or(false))
            }
            _ => bail!(15981, "$unwind needs a path or a document, not {given}"),
        };
        let path = match path.strip_prefix('$') {
            Some(path) => field_path::parse(path)?,
            None if path.is_empty() => bail!(28812, "$unwind needs a path"),
            None => bail!(28818, "the path of $unwind must start with '$', unlike '{path}'"),
        };
        Ok(Unwind { path, index_path: index_path.map(field_path::parse).transpose()?, keeps_empty })
    }

    /// Appends the document with one element in place of its array.
    #[inline]
    pub fn write_element(&self, doc: Doc, element: Value, index: i64, out: &mut Vec<u8>) -> Result<()> {
        let Some(index_path) = &self.index_path else { return write_with(doc, &self.path, element, out) };
        write_with(
            with(doc, &self.path, element)?.as_doc(),
            index_path,
            Value::new(Kind::Int64, &index.to_le_bytes()),
            out,
        )
    }

    /// Adds what comes of a document that has an empty array at the path.
    pub fn write_empty(&self, doc: Doc, out: &mut Batch) -> Result<()> {
        if self.keeps_empty {
            let mut emptied = Writer::new();
            // An index that goes where the array was takes its place.
            match self.index_path.as_ref().and_then(|index| index.as_str().strip_prefix(self.path.as_str())) {
                Some(rest) if rest.is_empty() || rest.starts_with('.') => _ = emptied.elements(doc.body()),
                _ => write_without(doc, self.path.as_str(), &mut emptied),
            }
            let emptied = emptied.finish();
            out.push_owned(self.unnumbered(emptied.as_doc())?.unwrap_or(emptied));
        }
        Ok(())
    }

    /// A document that comes of no element, if it needs an index to say so.
    fn unnumbered(&self, doc: Doc) -> Result<Option<DocBuf>> {
        self.index_path.as_ref().map(|path| with(doc, path, Value::NULL)).transpose()
    }
}

impl Unwinding {
    pub fn begin(&mut self, unwind: &Unwind, key: &[u8], doc: Doc) -> Result<Begun> {
        let found = match unwind.path.lookup(doc) {
            Lookup::Found(value) => value,
            Lookup::Missing | Lookup::ThroughArray => Value::NULL,
        };
        Ok(match found.as_array() {
            Some(array) if array.is_empty() => {
                let mut out = Batch::default();
                unwind.write_empty(doc, &mut out)?;
                if out.count == 0 { Begun::Dropped } else { Begun::Changed(DocBuf::trusted(out.bytes)) }
            }
            Some(array) => {
                self.frame.clear();
                write_with(doc, &unwind.path, Value::NULL, &mut self.frame)?;
                array.as_bytes().clone_into(&mut self.elements);
                (self.key, self.taken_bytes, self.index) = (Key::from_bytes(key), 0, 0);
                Begun::Held
            }
            None if !unwind.keeps_empty && found.is_nullish() => Begun::Dropped,
            None => unwind.unnumbered(doc)?.map_or(Begun::Unchanged, Begun::Changed),
        })
    }

    /// Writes the next document over `out`, and says whether another follows.
    pub fn next(&mut self, unwind: &Unwind, out: &mut Vec<u8>) -> Result<bool> {
        // A view skips its length unread, so it can start just before any element.
        let rest = Doc::trusted(&self.elements[self.taken_bytes..]);
        let mut elements = rest.iter();
        let (_, element) = elements.next().expect("an element is held");
        out.clear();
        unwind.write_element(Doc::trusted(&self.frame), element, self.index, out)?;
        self.taken_bytes += rest.body().len() - elements.rest().len();
        self.index += 1;
        Ok(!elements.rest().is_empty())
    }

    pub fn held_bytes(&self) -> usize {
        self.frame.capacity() + self.elements.capacity()
    }
}
