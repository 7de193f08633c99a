//! Resume tokens: `{_data: "..."}`, in hexadecimal, which sorts as the events do.

use stipple_document::{Doc, Result, Value, Writer, bail};
use stipple_proto::cluster_time::micros;
use stipple_proto::journal::Place;

const FORMAT: u8 = 1;

/// How a token stands to the end of its stream.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    None,
    /// Its event ends the stream, so `invalidate` is next.
    Next,
    Invalidate,
}

#[derive(Clone, Copy)]
pub struct Token {
    /// Every event up to here has been given.
    pub place: Place,
    pub ending: Ending,
    /// The stream had heard of no shard with a higher id.
    pub last_shard: u32,
}

impl Token {
    pub fn parse(given: Doc) -> Result<Token> {
        let Some(text) = given.get("_data").and_then(Value::as_str) else {
            bail!(40647, "a resume token is {{_data: string}}, not {}", given.as_value())
        };
        let byte =
            |pair: &[u8]| Some(((pair[0] as char).to_digit(16)? << 4 | (*pair.get(1)? as char).to_digit(16)?) as u8);
        let Some(bytes) = text.as_bytes().chunks(2).map(byte).collect::<Option<Vec<u8>>>() else {
            bail!(FailedToParse, "a resume token is written in hexadecimal")
        };
        let [FORMAT, ref place @ .., ending @ 0..=2, a, b, c, d] = bytes[..] else { return foreign() };
        // No event is later than a timestamp can tell, and the very last place stands for a shard that has been removed.
        if place.len() != 12 || Place::from_bytes(place) > Place::end_of(micros([u8::MAX; 8])) {
            return foreign();
        }
        let ending = [Ending::None, Ending::Next, Ending::Invalidate][usize::from(ending)];
        Ok(Token { place: Place::from_bytes(place), ending, last_shard: u32::from_be_bytes([a, b, c, d]) })
    }

    pub fn put(self, name: &str, out: &mut Writer) {
        let (mut bytes, mut text) = ([FORMAT; 18], [0; 36]);
        bytes[1..13].copy_from_slice(&self.place.to_bytes());
        bytes[13] = self.ending as u8;
        bytes[14..].copy_from_slice(&self.last_shard.to_be_bytes());
        for (pair, byte) in text.chunks_exact_mut(2).zip(bytes) {
            pair.copy_from_slice(&[byte >> 4, byte & 15].map(|digit| b"0123456789ABCDEF"[usize::from(digit)]));
        }
        out.open_doc(name).put("_data", str::from_utf8(&text).expect("digits are text")).close();
    }
}

fn foreign() -> Result<Token> {
    bail!(InvalidResumeToken, "the resume token is not one of Stipple's")
}
