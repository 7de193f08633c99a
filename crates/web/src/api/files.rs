//! Downloading a GridFS file, whole or in part. It is always sent as bytes to be saved, whatever its record says of
//! it, so that no browser runs it on the console's origin.

use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use axum::body::Body;
use futures_util::{StreamExt, stream};
use hyper::header::{
    ACCEPT_RANGES, CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_RANGE, ETAG, HeaderName, IF_MATCH, IF_NONE_MATCH,
    IF_RANGE, RANGE,
};
use hyper::{Method, StatusCode};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use stipple_document::gridfs::Reading;
use stipple_document::{Code, Doc, DocBuf, Error, Result, Value, Writer, bail};
use tokio::sync::OwnedSemaphorePermit;

use super::documents::Id;
use crate::call::Call;
use crate::cursor::Cursor;
use crate::reply::{Response, refusal, whole, with_status};
use crate::results::{SHORT_BATCH_BYTES_MAX, long_answer_seat};
use crate::visitor::Visitor;

const BYTES: &str = "application/octet-stream";
/// A longer name is cut, in the header that suggests it.
const NAME_CHARACTERS_MAX: usize = 255;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

/// The newest revision of a name.
pub async fn by_name(call: Call) -> Result<Response> {
    let (name, mut filter) = (call.segment("filename").expect("the route names a file"), Writer::new());
    filter.put("filename", name);
    let absent = Error::new(Code::NoSuchKey, format!("no file has the name '{name:.300}'"));
    download(call, filter.finish(), absent).await
}

pub async fn by_id(call: Call) -> Result<Response> {
    let id = Id::of(&call)?;
    download(call, id.filter(), id.not_found()).await
}

async fn download(mut call: Call, filter: DocBuf, absent: Error) -> Result<Response> {
    call.options(&[]).await?;
    let mut find = Writer::new();
    find.put("find", format!("{}.files", call.collection())).put("filter", filter).put("limit", 1);
    find.open_doc("sort").put("uploadDate", -1).put("_id", -1).close();
    let record = call.cursor(find).await?.collect().await?.pop().ok_or(absent)?;
    let (reading, tag) = (Reading::of(record.as_doc())?, tag_of(record.as_doc()));

    let header = |name: HeaderName| call.head.headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let lists_tag = |tags: &str| tags.split(',').any(|listed| listed.trim() == tag || listed.trim() == "*");
    if header(IF_MATCH).is_some_and(|tags| !lists_tag(tags)) {
        let error = Error::new(Code::WriteConflict, "the file is not the one that If-Match names");
        return Ok(refusal(StatusCode::PRECONDITION_FAILED, &error));
    } else if header(IF_NONE_MATCH).is_some_and(|tags| lists_tag(&tags.replace("W/", ""))) {
        return Ok(with_status(StatusCode::NOT_MODIFIED, with_headers(Response::default(), [(ETAG, tag)])));
    }
    let (length, asked) = (reading.length(), header(RANGE).filter(|_| header(IF_RANGE).is_none_or(|it| it == tag)));
    let part = asked.map(|asked| range_of(asked, length)).transpose()?.flatten();
    if part.as_ref().is_some_and(Range::is_empty) {
        let error = Error::new(Code::BadValue, format!("the range has none of the file's {length} bytes"));
        let refused = refusal(StatusCode::RANGE_NOT_SATISFIABLE, &error);
        return Ok(with_headers(refused, [(CONTENT_RANGE, format!("bytes */{length}"))]));
    }
    let reading = reading.within(part.clone().unwrap_or(0..length));
    let headers = [
        (CONTENT_LENGTH, reading.bytes_left().to_string()),
        (CONTENT_DISPOSITION, attachment(record.as_doc())),
        (ACCEPT_RANGES, "bytes".to_owned()),
        (ETAG, tag),
    ];
    let body = if call.head.method == Method::HEAD { Body::empty() } else { Download::start(call, reading).await? };
    let response = with_headers(whole(BYTES, body), headers);
    let Some(Range { start, end }) = part else { return Ok(response) };
    let range = format!("bytes {start}-{}/{length}", end - 1);
    Ok(with_status(StatusCode::PARTIAL_CONTENT, with_headers(response, [(CONTENT_RANGE, range)])))
}

fn with_headers<const N: usize>(mut response: Response, headers: [(HeaderName, String); N]) -> Response {
    response.headers_mut().extend(headers.map(|(name, value)| (name, value.try_into().expect("it is plain ASCII"))));
    response
}

/// A revision's bytes never change, though its name may, and another may take its `_id` once it is removed.
fn tag_of(record: Doc) -> String {
    let mut hasher = DefaultHasher::new();
    for value in ["_id", "uploadDate", "length"].into_iter().filter_map(|name| record.get(name)) {
        hasher.write(value.bytes);
    }
    format!("\"{:016x}\"", hasher.finish())
}

fn attachment(record: Doc) -> String {
    let name = record.get("filename").and_then(Value::as_str).and_then(|name| name.rsplit(['/', '\\']).next());
    let name: String = name.unwrap_or_default().chars().take(NAME_CHARACTERS_MAX).collect();
    match utf8_percent_encode(&name, ESCAPED) {
        _ if name.is_empty() => "attachment".to_owned(),
        name => format!("attachment; filename*=UTF-8''{name}"),
    }
}

/// The file's bytes that a `Range` asks for, which may be none. HTTP has a server pass over a unit that it lacks.
fn range_of(asked: &str, length: u64) -> Result<Option<Range<u64>>> {
    let Some((_, range)) = asked.split_once('=').filter(|(unit, _)| unit.eq_ignore_ascii_case("bytes")) else {
        return Ok(None);
    };
    if range.contains(',') {
        return Err(Error::unsupported("a Range with several parts"));
    }
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let number = |text: &str| is_number(text).then(|| text.parse().unwrap_or(u64::MAX));
    let (start, end) =
        match range.trim().split_once('-').map(|(first, last)| (first, number(first), last, number(last))) {
            Some(("", _, _, Some(count))) => (length.saturating_sub(count), length),
            Some((_, Some(first), "", _)) => (first, length),
            Some((_, Some(first), _, Some(last))) if first <= last => (first, last.saturating_add(1)),
            _ => bail!(BadValue, "the Range '{asked:.100}' is not like bytes=0-99, bytes=100- or bytes=-100"),
        };
    Ok(Some(start.min(length)..end.min(length)))
}

struct Download {
    visitor: Visitor,
    database: String,
    chunks: String,
    reading: Reading,
    cursor: Option<Cursor>,
    _seat: Option<OwnedSemaphorePermit>,
}

impl Download {
    /// A fault in the first batch still gets its status. A later one breaks the connection, short of the stated length.
    async fn start(call: Call, reading: Reading) -> Result<Body> {
        let is_long = reading.bytes_left() > SHORT_BATCH_BYTES_MAX as u64;
        let _seat = is_long.then(|| long_answer_seat(&call.visitor.site)).transpose()?;
        let flushes = call.flushes();
        let (database, chunks) = (call.database().to_owned(), format!("{}.chunks", call.collection()));
        let mut download = Download { visitor: call.visitor, database, chunks, reading, cursor: None, _seat };
        let first = download.next_piece().await?;
        let rest = stream::try_unfold((download, flushes), |(mut download, flushes)| async move {
            match download.next_piece().await {
                Ok(piece) => Ok(piece.map(|piece| (piece, (download, flushes)))),
                Err(_) => Err(flushes.break_off().await),
            }
        });
        Ok(Body::from_stream(stream::iter(first.map(Ok)).chain(rest)))
    }

    async fn next_piece(&mut self) -> Result<Option<Vec<u8>>> {
        if self.reading.bytes_left() == 0 {
            return Ok(None);
        }
        let mut cursor = match self.cursor.take() {
            Some(cursor) => cursor,
            None => self.find().await?,
        };
        let batch = cursor.next().await?.expect("a cursor is kept only while it is open");
        let mut piece = Vec::with_capacity(batch.bytes());
        for chunk in batch.documents() {
            piece.extend_from_slice(self.reading.take(chunk)?);
        }
        if cursor.is_open() {
            self.cursor = Some(cursor);
        } else {
            self.reading.end_query()?;
        }
        Ok(Some(piece))
    }

    async fn find(&mut self) -> Result<Cursor> {
        let (batch_chunks, mut find) = (self.reading.batch_chunks() as i32, Writer::new());
        find.put("find", &self.chunks).put("filter", self.reading.begin_query()).put("batchSize", batch_chunks);
        find.open_doc("sort").put("n", 1).close();
        let reply = self.visitor.run(&self.database, find).await?;
        Ok(Cursor::new(self.visitor.clone(), reply)?.in_batches_of(batch_chunks))
    }
}
