//! What a file holds besides its points. A short part lies in its source's record, and a long one in pieces in
//! `<collection>.sources.pieces`.

use bson::spec::BinarySubtype;
use bson::{Binary, doc};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::{Source, Sources};
use crate::resend::resend;
use crate::{Error, Result};

/// A part of at most this length lies in the record.
pub const INLINE_BYTES_MAX: usize = 64 << 10;
/// The length of every piece of a part but its last.
pub const PIECE_BYTES: usize = 1 << 20;
const PIECES_IN_FLIGHT_MAX: usize = 4;

/// A part of a LAS file, byte for byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Everything before the points.
    Head,
    /// The extended records, but for the waveform packets.
    Tail,
    /// The record of waveform packets with its header, which is also the content of a `.wdp` file.
    Waveform,
}

impl Part {
    pub(super) const ALL: [Part; 3] = [Part::Head, Part::Tail, Part::Waveform];
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Kept {
    bytes: u64,
    data: Option<Binary>,
}

#[derive(Serialize, Deserialize)]
struct Piece {
    #[serde(rename = "_id")]
    id: String,
    data: Binary,
}

fn binary(bytes: Vec<u8>) -> Binary {
    Binary { subtype: BinarySubtype::Generic, bytes }
}

impl Source {
    /// The length of a part, which is 0 if the file has none.
    pub fn bytes(&self, part: Part) -> u64 {
        self.kept(part).bytes
    }

    /// Keeps a short part in the record.
    pub fn keep_inline(&mut self, part: Part, data: Vec<u8>) {
        *self.kept_mut(part) = Kept { bytes: data.len() as u64, data: (!data.is_empty()).then(|| binary(data)) };
    }

    /// Notes the length of a part that [`Sources::put_piece`] will store.
    pub fn keep_in_pieces(&mut self, part: Part, bytes: u64) {
        *self.kept_mut(part) = Kept { bytes, data: None };
    }

    /// How many pieces a part has, which is 0 if it lies in the record.
    pub fn pieces(&self, part: Part) -> u64 {
        let kept = self.kept(part);
        if kept.data.is_some() { 0 } else { kept.bytes.div_ceil(PIECE_BYTES as u64) }
    }

    fn kept(&self, part: Part) -> &Kept {
        [&self.head, &self.tail, &self.waveform][part as usize]
    }

    fn kept_mut(&mut self, part: Part) -> &mut Kept {
        match part {
            Part::Head => &mut self.head,
            Part::Tail => &mut self.tail,
            Part::Waveform => &mut self.waveform,
        }
    }

    fn piece_id(&self, part: Part, number: u64) -> String {
        format!("{}/{part:?}/{number:08}", self.claim)
    }
}

impl Sources {
    /// The bytes of a part, in pieces of at most [`PIECE_BYTES`].
    pub fn read(&self, source: &Source, part: Part) -> impl Stream<Item = Result<Vec<u8>>> + Send + use<> {
        let inline = source.kept(part).data.clone().map(|data| Ok(data.bytes));
        let (pieces, source) = (self.pieces.driver.clone_with_type::<Piece>(), source.clone());
        let fetches = (0..source.pieces(part)).map(move |number| {
            let (pieces, id, path) = (pieces.clone(), source.piece_id(part, number), source.path.clone());
            async move {
                let piece = pieces.find_one(doc! {"_id": &id}).await?;
                Ok(piece.ok_or(Error::MissingPiece { path, id })?.data.bytes)
            }
        });
        stream::iter(inline).chain(stream::iter(fetches).buffered(PIECES_IN_FLIGHT_MAX))
    }

    /// A whole part.
    pub async fn read_all(&self, source: &Source, part: Part) -> Result<Vec<u8>> {
        self.read(source, part).try_concat().await
    }

    /// Stores the bytes of a part from `number` times [`PIECE_BYTES`] on.
    pub async fn put_piece(&self, source: &Source, part: Part, number: u64, data: Vec<u8>) -> Result<()> {
        let piece = Piece { id: source.piece_id(part, number), data: binary(data) };
        let pieces = self.pieces.driver.clone_with_type::<Piece>();
        let put = || pieces.replace_one(doc! {"_id": &piece.id}, &piece).upsert(true);
        resend(|| async { Ok(put().await?) }).await.map(drop)
    }

    pub(super) async fn delete_pieces(&self, source: &Source) -> Result<()> {
        if Part::ALL.iter().any(|&part| source.pieces(part) > 0) {
            // `0` is the character after `/`.
            let ids = doc! {"$gte": format!("{}/", source.claim), "$lt": format!("{}0", source.claim)};
            self.pieces.delete_all(doc! {"_id": ids}).await?;
        }
        Ok(())
    }
}
