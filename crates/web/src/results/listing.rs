//! The formats that are JSON. Each document has a line of its own.

use stipple_document::{Path, Result};
use stipple_formats::json::List;

use super::Encoder;
use super::geojson::Features;
use crate::cursor::Batch;
use crate::json::{Dialect, Style};

pub struct Listing {
    list: List,
    features: Option<Features>,
    is_finished: bool,
}

impl Listing {
    pub fn documents() -> Listing {
        Listing::new(List::new(["{\"documents\":[\n", ",\n", "\n]}\n"]), None)
    }

    pub fn lines() -> Listing {
        Listing::new(List::LINES, None)
    }

    pub fn features(field: Option<Path>) -> Listing {
        Listing::new(List::FEATURES, Some(Features { field }))
    }

    fn new(list: List, features: Option<Features>) -> Listing {
        Listing { list, features, is_finished: false }
    }
}

impl Encoder for Listing {
    fn write(&mut self, batch: &Batch) -> Result<Vec<u8>> {
        let mut out = Vec::with_capacity(batch.bytes() * 5 / 4);
        for document in batch.documents() {
            self.list.begin_item(&mut out);
            match &mut self.features {
                Some(features) => features.write(document, &mut out)?,
                None => Style::Extended.write(document.as_value(), &mut out)?,
            }
        }
        Ok(out)
    }

    fn finish(&mut self) -> Result<Vec<u8>> {
        Ok(if std::mem::replace(&mut self.is_finished, true) { Vec::new() } else { self.list.end() })
    }
}
