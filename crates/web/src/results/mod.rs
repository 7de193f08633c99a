//! The results of a read, in the format that was asked for. A short answer is sent whole. A long one is streamed in
//! memory that does not grow with it, at the pace of its reader.

mod geojson;
mod listing;
mod places;
mod table;

use std::io;
use std::sync::Arc;

use axum::body::Body;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use stipple_document::{Code, Error, Path, Result, bail};
use tokio::sync::OwnedSemaphorePermit;

use self::listing::Listing;
use crate::Site;
use crate::call::Call;
use crate::connection::Flushes;
use crate::cursor::{Batch, Cursor};
use crate::reply::{JSON, Response, TOO_MANY_REQUESTS, error_line, whole};

/// Each holds a batch, and perhaps temporary files.
pub const LONG_ANSWERS_MAX: usize = 64;
/// An answer is long if it has a second batch, or a first of more bytes than this.
pub const SHORT_BATCH_BYTES_MAX: usize = 2 << 20;
/// Until an answer is this long nothing is sent, so that an error can still have its status.
const HELD_BYTES_MAX: usize = 256 << 10;

pub enum Format {
    Json,
    Lines,
    /// With the field that holds the geometry, if the request names it.
    GeoJson(Option<Path>),
    Csv(Option<Path>),
}

trait Encoder: Send {
    /// The next piece of the answer, which may be empty.
    fn write(&mut self, batch: &Batch) -> Result<Vec<u8>>;

    /// After the last batch, each call gives a further piece, until one is empty.
    fn finish(&mut self) -> Result<Vec<u8>>;
}

impl Format {
    /// Takes `format` and `geometry` from the query string.
    pub fn of(call: &mut Call) -> Result<Format> {
        let (name, geometry) = (call.parameter("format"), call.parameter("geometry").map(Path::new));
        Ok(match name.as_deref().unwrap_or("json") {
            "geojson" => Format::GeoJson(geometry),
            "csv" => Format::Csv(geometry),
            "json" | "jsonl" if geometry.is_some() => bail!(BadValue, "'geometry' needs the format geojson or csv"),
            "json" => Format::Json,
            "jsonl" => Format::Lines,
            other => bail!(BadValue, "unknown format '{other:.100}'; there are json, jsonl, geojson and csv"),
        })
    }

    pub async fn answer(self, call: &Call, mut cursor: Cursor) -> Result<Response> {
        fn shared(encoder: impl Encoder + 'static) -> Arc<Mutex<dyn Encoder>> {
            Arc::new(Mutex::new(encoder))
        }
        let (site, first) = (call.visitor.site.clone(), cursor.next().await?);
        let is_long = cursor.is_open() || first.as_ref().is_some_and(|first| first.bytes() > SHORT_BATCH_BYTES_MAX);
        let seat = is_long.then(|| long_answer_seat(&site)).transpose()?;
        let is_heavy = matches!(self, Format::Csv(_));
        let (content_type, encoder) = match self {
            Format::Json => (JSON, shared(Listing::documents())),
            Format::Lines => ("application/x-ndjson", shared(Listing::lines())),
            Format::GeoJson(field) => ("application/geo+json", shared(Listing::features(field))),
            Format::Csv(field) => {
                let documents = || first.iter().flat_map(Batch::documents);
                let is_on_earth =
                    |field: &Path| documents().all(|document| places::check_degrees(document, field).is_ok());
                let found = || documents().find_map(geojson::field_in).filter(is_on_earth);
                let encoder = match field.or_else(found) {
                    Some(field) => shared(places::Places::new(field)),
                    None => shared(table::Table::default()),
                };
                ("text/csv; charset=utf-8", encoder)
            }
        };
        let mut answer = Answer { site, first, cursor, encoder, is_heavy, _seat: seat };
        let mut held = Vec::new();
        while held.len() < HELD_BYTES_MAX {
            match answer.next_piece().await? {
                None => return Ok(whole(content_type, held)),
                Some(piece) if held.is_empty() => held = piece,
                Some(piece) => held.extend_from_slice(&piece),
            }
        }
        Ok(whole(content_type, answer.stream_after(held, call.flushes())))
    }
}

pub fn long_answer_seat(site: &Site) -> Result<OwnedSemaphorePermit> {
    let refusal =
        |_| Error::new(TOO_MANY_REQUESTS, format!("this router is already sending {LONG_ANSWERS_MAX} long answers"));
    site.long_answers.clone().try_acquire_owned().map_err(refusal)
}

struct Answer {
    site: Arc<Site>,
    first: Option<Batch>,
    cursor: Cursor,
    encoder: Arc<Mutex<dyn Encoder>>,
    /// Whether even a step without a batch may be long, or wait for a file.
    is_heavy: bool,
    _seat: Option<OwnedSemaphorePermit>,
}

impl Answer {
    async fn next_piece(&mut self) -> Result<Option<Vec<u8>>> {
        loop {
            let batch = if self.first.is_some() { self.first.take() } else { self.cursor.next().await? };
            let bytes = if self.is_heavy { usize::MAX } else { batch.as_ref().map_or(0, Batch::bytes) };
            let (encoder, is_ending) = (self.encoder.clone(), batch.is_none());
            let step = move || match batch {
                Some(batch) => encoder.lock().write(&batch),
                None => encoder.lock().finish(),
            };
            match self.site.sized_work(bytes, step).await? {
                piece if !piece.is_empty() => return Ok(Some(piece)),
                _ if is_ending => return Ok(None),
                _ => {}
            }
        }
    }

    /// After the status has gone, an error is a last line and a broken connection, so that no client takes a part of
    /// the results for all of them.
    fn stream_after(self, held: Vec<u8>, flushes: Flushes) -> Body {
        let rest = stream::try_unfold((Some(self), flushes), |(answer, flushes)| async move {
            let Some(mut answer) = answer else { return Err(flushes.break_off().await) };
            Ok(match answer.next_piece().await {
                Ok(piece) => piece.map(|piece| (piece, (Some(answer), flushes))),
                Err(error) => Some(([&b"\n"[..], &error_line(&error)].concat(), (None, flushes))),
            })
        });
        Body::from_stream(stream::iter([Ok(held)]).chain(rest))
    }
}

/// The writers of CSV refuse documents as they would a bad file.
fn csv_error(error: io::Error) -> Error {
    let (code, advice) = match error.kind() {
        io::ErrorKind::NotFound => (Code::BadValue, ", as it first came after the header was sent; use format=jsonl"),
        io::ErrorKind::InvalidData | io::ErrorKind::Other => (Code::BadValue, ""),
        io::ErrorKind::StorageFull => (Code::OutOfDiskSpace, ""),
        _ => (Code::InternalError, ""),
    };
    Error::new(code, format!("cannot write CSV: {error}{advice}"))
}
