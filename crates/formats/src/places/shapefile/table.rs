//! The dBASE table of a shapefile. It is read here because the `dbase` crate rounds `F` fields to 32 bits and long
//! integers to doubles.

use std::io::Read;

use bson::{Document, doc};
use encoding_rs::{DecoderResult, Encoding, UTF_8};
use jiff::civil::Date;
use stipple_document::{Doc, ValueBuf, Writer};

use crate::Problem;
use crate::lines::quoted;
use crate::places::{encoding_named, plain};
use crate::table::rearmed;

const ENTRY_BYTES: usize = 32;
const NAME_BYTES: usize = 10;
const END_OF_FIELDS: u8 = 0x0d;
const DELETED: u8 = b'*';
/// The byte of the header that may stand for a code page, and the pages of its usual values.
const LANGUAGE_AT: usize = 29;
const LANGUAGES: [(&[u8], &str); 10] = [
    (&[0x03, 0x57, 0x58, 0x59], "1252"),
    (&[0xc8], "1250"),
    (&[0xc9], "1251"),
    (&[0xca], "1254"),
    (&[0xcb], "1253"),
    (&[0x26, 0x65], "866"),
    (&[0x13, 0x7b], "932"),
    (&[0x4d, 0x7a], "936"),
    (&[0x4e, 0x79], "949"),
    (&[0x4f, 0x78], "950"),
];

/// The encoding, if any is named. One that is not supported still reads ASCII.
type Named = Option<Result<&'static Encoding, String>>;

pub(super) struct Table<R> {
    input: R,
    encoding: Named,
    fields: Vec<Field>,
    pub records: u64,
    read: u64,
    record: Vec<u8>,
    document: Vec<u8>,
}

struct Field {
    name: String,
    kind: u8,
    bytes: usize,
    decimals: u8,
}

impl<R: Read> Table<R> {
    pub fn open(mut input: R, encoding: Named) -> Result<Self, Problem> {
        let damaged = || Problem::damaged("its .dbf has no sound header");
        let mut start = [0; ENTRY_BYTES];
        input.read_exact(&mut start).map_err(|_| damaged())?;
        let records = u32::from_le_bytes([start[4], start[5], start[6], start[7]]).into();
        let [header_bytes, record_bytes] =
            [8, 10].map(|at| usize::from(u16::from_le_bytes([start[at], start[at + 1]])));
        let mut entries = vec![0; header_bytes.checked_sub(ENTRY_BYTES).ok_or_else(damaged)?];
        input.read_exact(&mut entries).map_err(|_| damaged())?;
        let language = LANGUAGES.iter().find(|(bytes, _)| bytes.contains(&start[LANGUAGE_AT]));
        let encoding = encoding.or(language.map(|(_, page)| encoding_named(page)));

        let entries = entries.chunks_exact(ENTRY_BYTES).take_while(|entry| entry[0] != END_OF_FIELDS);
        let name = |entry: &[u8]| decode(before_nul(&entry[..=NAME_BYTES]), NAME_BYTES, &encoding);
        let names: Vec<String> = entries.clone().map(name).collect::<Result<_, _>>().map_err(Problem::Unsupported)?;
        let field =
            |(entry, name): (&[u8], _)| Field { name, kind: entry[11], bytes: entry[16].into(), decimals: entry[17] };
        let fields: Vec<Field> = entries.zip(plain::field_names(&names)).map(field).collect();
        if let Some(Field { name, kind, .. }) = fields.iter().find(|field| !b"CNFLD".contains(&field.kind)) {
            return Err(Problem::Unsupported(format!(
                "its field {name} is of type {:?}, which is not supported",
                *kind as char
            )));
        }
        if fields.iter().map(|field| field.bytes).sum::<usize>() >= record_bytes {
            return Err(damaged());
        }
        Ok(Table { input, encoding, fields, records, read: 0, record: vec![0; record_bytes], document: Vec::new() })
    }

    /// Its fields as dBASE declares them, and the encoding of its text if any is named.
    pub fn describe(&self) -> Document {
        let field = |Field { name, kind, bytes, decimals }: &Field| {
            doc! {"name": name, "type": char::from(*kind).to_string(), "width": *bytes as i32, "decimals": i32::from(*decimals)}
        };
        let encoding = self.encoding.as_ref().and_then(|named| named.as_ref().ok()).map(|encoding| encoding.name());
        doc! {"fields": self.fields.iter().map(field).collect::<Vec<_>>(), "encoding": encoding}
    }

    /// The next record's fields, or what is wrong with them, or nothing if it is marked as deleted.
    pub fn next(&mut self) -> Result<Option<Result<Doc<'_>, String>>, Problem> {
        if self.read == self.records || self.input.read_exact(&mut self.record).is_err() {
            return Err(Problem::damaged(format_args!(
                "its .dbf ends after {} records, but more shapes follow",
                self.read
            )));
        }
        self.read += 1;
        if self.record[0] == DELETED {
            return Ok(None);
        }
        let (mut out, mut rest) = (Writer::new(), &self.record[1..]);
        for field in &self.fields {
            let cell;
            (cell, rest) = rest.split_at(field.bytes);
            match field.value(before_nul(cell).trim_ascii(), &self.encoding) {
                Ok(value) => value.into_iter().for_each(|value| _ = out.put(&field.name, value)),
                Err(reason) => return Ok(Some(Err(reason))),
            }
        }
        self.document = out.into_buffer();
        Ok(Some(Ok(Doc::trusted(&self.document))))
    }
}

impl Field {
    fn value(&self, cell: &[u8], encoding: &Named) -> Result<Option<ValueBuf>, String> {
        let text = decode(cell, self.bytes, encoding)?;
        let refusal = |expected| format!("{} is {}, which is not {expected}", self.name, quoted(cell));
        let is_only = |filler: &[u8]| cell.iter().all(|byte| filler.contains(byte));
        Ok(Some(match self.kind {
            _ if cell.is_empty() => return Ok(None),
            b'C' => plain::object_id(cell).filter(|_| self.name == "_id").unwrap_or_else(|| rearmed(&text).into()),
            b'L' if is_only(b"?") => return Ok(None),
            b'L' if is_only(b"TtYy1") || is_only(b"FfNn0") => is_only(b"TtYy1").into(),
            b'L' => return Err(refusal("true or false")),
            b'D' if is_only(b"0") => return Ok(None),
            b'D' => {
                let date = Date::strptime("%Y%m%d", &text).map_err(|_| refusal("a date"))?;
                ValueBuf::date(date.duration_since(Date::constant(1970, 1, 1)).as_millis() as i64)
            }
            _ if is_only(b"*") => return Ok(None),
            _ => match text.parse().ok().filter(|_| self.decimals == 0) {
                Some(whole) => plain::integer(whole),
                None => text.replace(',', ".").parse::<f64>().map_err(|_| refusal("a number"))?.into(),
            },
        }))
    }
}

fn before_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}

/// Text that fills its room may have been cut within a character, which is then left out. With no encoding named, that is
/// more likely the sign of another one.
fn decode(bytes: &[u8], room_bytes: usize, named: &Named) -> Result<String, String> {
    let encoding = named.clone().filter(|_| !bytes.is_ascii()).unwrap_or(Ok(UTF_8))?;
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let mut text = String::with_capacity(decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or(0));
    let is_whole = named.is_none() || bytes.len() < room_bytes;
    match decoder.decode_to_string_without_replacement(bytes, &mut text, is_whole).0 {
        DecoderResult::InputEmpty => Ok(text),
        _ => Err(format!("{} is not {}; name the encoding, as in --encoding 1252", quoted(bytes), encoding.name())),
    }
}
