//! The formats that are JSON. Each document has a line of its own.

use stipple_document::{Path, Result};

use super::Encoder;
use super::geojson::Features;
use crate::cursor::Batch;
use crate::json::Style;

pub struct Listing {
    /// What stands before, between and after the documents.
    punctuation: [&'static str; 3],
    features: Option<Features>,
    is_empty: bool,
    is_finished: bool,
}

impl Listing {
    pub fn documents() -> Listing {
        Listing::new(["{\"documents\":[\n", ",\n", "\n]}\n"], None)
    }

    pub fn lines() -> Listing {
        Listing::new(["", "\n", "\n"], None)
    }

    pub fn features(field: Option<Path>) -> Listing {
        Listing::new(["{\"type\":\"FeatureCollection\",\"features\":[\n", ",\n", "\n]}\n"], Some(Features { field }))
    }

    fn new(punctuation: [&'static str; 3], features: Option<Features>) -> Listing {
        Listing { punctuation, features, is_empty: true, is_finished: false }
    }
}

impl Encoder for Listing {
    fn write(&mut self, batch: &Batch) -> Result<Vec<u8>> {
        let ([before, between, _], mut out) = (self.punctuation, Vec::with_capacity(batch.bytes() * 5 / 4));
        for document in batch.documents() {
            out.extend_from_slice(if std::mem::take(&mut self.is_empty) { before } else { between }.as_bytes());
            match &mut self.features {
                Some(features) => features.write(document, &mut out)?,
                None => Style::Extended.write(document.as_value(), &mut out)?,
            }
        }
        Ok(out)
    }

    fn finish(&mut self) -> Result<Vec<u8>> {
        let [before, _, after] = self.punctuation;
        Ok(match std::mem::replace(&mut self.is_finished, true) {
            true => Vec::new(),
            false if self.is_empty => [before.trim_end(), after.trim_start()].concat().into(),
            false => after.into(),
        })
    }
}
