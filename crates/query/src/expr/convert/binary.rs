//! Binary data to and from text, numbers and vectors. Each conversion gives nothing if the value does not suit it.

use base64::Engine;
use base64::alphabet::{STANDARD, URL_SAFE};
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use stipple_document::{Kind, Number, Result, Value, ValueBuf, Writer, bail};

use super::Options;
use crate::check_built_bytes;

const UUID: u8 = 4;
const COLUMN: u8 = 7;
const VECTOR: u8 = 9;
pub const UUID_SUBTYPE: Value = Value { kind: Kind::Int32, bytes: &[UUID, 0, 0, 0] };

/// The first byte of a vector.
const BITS: u8 = 0x10;
const BYTES: u8 = 0x03;
const FLOATS: u8 = 0x27;

const LENIENT: GeneralPurposeConfig = GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
const BASE64: GeneralPurpose = GeneralPurpose::new(&STANDARD, LENIENT);
const BASE64_URL: GeneralPurpose = GeneralPurpose::new(
    &URL_SAFE,
    LENIENT.with_encode_padding(false).with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Auto,
    Base64,
    Base64Url,
    Hex,
    Utf8,
    Uuid,
}

impl Format {
    pub fn parse(given: Value) -> Result<Format> {
        Ok(match given.as_str() {
            Some("auto") => Format::Auto,
            Some("base64") => Format::Base64,
            Some("base64url") => Format::Base64Url,
            Some("hex") => Format::Hex,
            Some("utf8") => Format::Utf8,
            Some("uuid") => Format::Uuid,
            Some(_) => bail!(4341125, "'format' of $convert must be base64, base64url, hex, utf8 or uuid, not {given}"),
            None => bail!(4341114, "'format' of $convert must be a string, not {}", given.kind.name()),
        })
    }
}

impl Options<'_> {
    fn format(self) -> Result<Format> {
        let Some(format) = self.format else {
            bail!(4341115, "$convert needs a 'format' between binary data and text")
        };
        Ok(format)
    }

    fn subtype(self) -> Result<u8> {
        let Some(given) = self.subtype else { return Ok(0) };
        match given.to_i64().map(i32::try_from) {
            Some(Ok(subtype)) if subtype == i32::from(COLUMN) => {
                bail!(12910300, "$convert cannot make subtype {COLUMN}")
            }
            Some(Ok(subtype @ (0..=9 | 128..=255))) => Ok(subtype as u8),
            Some(Ok(subtype)) => bail!(4341107, "{subtype} is not a subtype of binary data"),
            _ if given.kind.is_number() => bail!(4341106, "'subtype' of $convert must be an int, not {given}"),
            _ => bail!(4341108, "'subtype' of $convert must be a number, not {}", given.kind.name()),
        }
    }

    /// Turns little-endian bytes into those of the chosen order, or back.
    fn ordered(self, bytes: &[u8]) -> Vec<u8> {
        if self.is_big_endian { bytes.iter().rev().copied().collect() } else { bytes.to_vec() }
    }
}

pub fn to_hex(bytes: &[u8]) -> String {
    let digit = |nibble: u8| char::from_digit(nibble.into(), 16).expect("it is below 16");
    bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]).collect()
}

pub fn from_hex(text: &[u8]) -> Option<Vec<u8>> {
    let (digit, (pairs, [])) = (|byte: u8| char::from(byte).to_digit(16), text.as_chunks()) else { return None };
    pairs.iter().map(|&[high, low]| Some((digit(high)? << 4 | digit(low)?) as u8)).collect()
}

fn uuid_text(subtype: u8, data: &[u8]) -> Option<String> {
    let groups = (subtype == UUID && data.len() == 16).then_some([0..4, 4..6, 6..8, 8..10, 10..16])?;
    Some(groups.map(|group| to_hex(&data[group])).join("-"))
}

pub fn in_usual_format(subtype: u8, data: &[u8]) -> String {
    uuid_text(subtype, data).unwrap_or_else(|| BASE64.encode(data))
}

pub fn read(input: Value, target: Kind, options: Options) -> Result<Option<ValueBuf>> {
    let (subtype, data) = input.as_binary().expect("the input is binary");
    let integer = || {
        let bytes = options.ordered(data);
        bytes.iter().rev().fold(i64::from(bytes[bytes.len() - 1] as i8 >> 7), |sum, &byte| sum << 8 | i64::from(byte))
    };
    Ok(match (target, data.len()) {
        (Kind::Binary, _) => (options.subtype()? == subtype).then(|| input.to_buf()),
        (Kind::String, _) => {
            let text = match options.format()? {
                Format::Auto => Some(in_usual_format(subtype, data)),
                Format::Base64 => Some(BASE64.encode(data)),
                Format::Base64Url => Some(BASE64_URL.encode(data)),
                Format::Hex => Some(to_hex(data).to_ascii_uppercase()),
                Format::Utf8 => str::from_utf8(data).ok().map(str::to_owned),
                Format::Uuid => uuid_text(subtype, data),
            };
            check_built_bytes(text.as_ref().map_or(0, String::len))?;
            text.as_deref().map(ValueBuf::from)
        }
        (Kind::Int32, 1 | 2 | 4) => Some((integer() as i32).into()),
        (Kind::Int64, 1 | 2 | 4 | 8) => Some(integer().into()),
        (Kind::Double, 4) => Some(f64::from(f32::from_bits(integer() as u32)).into()),
        (Kind::Double, 8) => Some(f64::from_bits(integer() as u64).into()),
        (Kind::Array, _) if subtype == VECTOR => Some(read_vector(data, options)?),
        _ => None,
    })
}

fn read_vector(data: &[u8], options: Options) -> Result<ValueBuf> {
    let mut array = Writer::new();
    let mut push = |element: ValueBuf| check_built_bytes(array.push(element).written_bytes());
    match *data {
        [] => {}
        [_] => bail!(10506601, "a vector needs at least two bytes"),
        [BITS, padding @ ..8, ref bytes @ ..] => {
            let count = (bytes.len() * 8).saturating_sub(padding.into());
            (0..count).try_for_each(|at| push((bytes[at / 8] << (at % 8) >= 0x80).into()))?
        }
        [BYTES, 0, ref bytes @ ..] => bytes.iter().try_for_each(|&byte| push(i32::from(byte as i8).into()))?,
        [FLOATS, 0, ref bytes @ ..] if let (floats, []) = bytes.as_chunks() => {
            let read = if options.is_big_endian { f32::from_be_bytes } else { f32::from_le_bytes };
            floats.iter().try_for_each(|&float| push(f64::from(read(float)).into()))?
        }
        [FLOATS, 0, ..] => bail!(10506602, "a vector of floats needs four bytes for each"),
        [BITS | BYTES | FLOATS, padding, ..] => bail!(10506606, "this vector cannot have {padding} bits of padding"),
        [kind, ..] => bail!(10506600, "{kind:#x} is not a type of vector"),
    }
    Ok(array.finish_array())
}

pub fn write(input: Value, options: Options) -> Result<Option<ValueBuf>> {
    let (subtype, data) = match input.kind {
        Kind::Int32 | Kind::Int64 | Kind::Double => (options.subtype()?, Some(options.ordered(input.bytes))),
        Kind::String => {
            let (format, subtype) = (options.format()?, options.subtype()?);
            let text = input.as_str().filter(|_| (format == Format::Uuid) == (subtype == UUID));
            (subtype, text.and_then(|text| decode(text, format)))
        }
        Kind::Array => (VECTOR, write_vector(input, options)),
        _ => return Ok(None),
    };
    let framed = |data: Vec<u8>| [&(data.len() as u32).to_le_bytes()[..], &[subtype], &data].concat();
    Ok(data.map(|data| ValueBuf::from_vec(Kind::Binary, framed(data))))
}

fn decode(text: &str, format: Format) -> Option<Vec<u8>> {
    match format {
        Format::Auto => None,
        Format::Base64 => BASE64.decode(text).ok(),
        Format::Base64Url => BASE64_URL.decode(text).ok(),
        Format::Hex => from_hex(text.as_bytes()),
        Format::Utf8 => Some(text.into()),
        Format::Uuid if text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) => {
            from_hex(text.replace('-', "").as_bytes())
        }
        Format::Uuid => None,
    }
}

/// The vector has the narrowest type that holds every element.
fn write_vector(array: Value, options: Options) -> Option<Vec<u8>> {
    let (mut numbers, mut width_bits) = (Vec::new(), 1);
    for element in array.as_array()?.values() {
        let number = element.as_number().or(element.as_bool().map(|flag| Number::Int32(flag.into())))?;
        width_bits = width_bits.max(match number {
            Number::Int32(0 | 1) => 1,
            Number::Int32(_) | Number::Double(_) if matches!(number.to_i64(), Some(-128..128)) => 8,
            Number::Double(_) => 32,
            _ => return None,
        });
        numbers.push(number.to_f64());
    }
    let packed = |bits: &[f64]| bits.iter().enumerate().map(|(at, &bit)| (bit as u8) << (7 - at)).sum();
    let (header, elements): (_, Vec<u8>) = match width_bits {
        1 => ([BITS, (numbers.len().wrapping_neg() % 8) as u8], numbers.chunks(8).map(packed).collect()),
        8 => ([BYTES, 0], numbers.iter().map(|&number| number as i8 as u8).collect()),
        _ => ([FLOATS, 0], numbers.iter().flat_map(|&it| options.ordered(&(it as f32).to_le_bytes())).collect()),
    };
    Some([&header[..], &elements].concat())
}
