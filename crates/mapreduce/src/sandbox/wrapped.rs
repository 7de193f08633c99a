//! The objects that stand for BSON values that JavaScript lacks, such as `ObjectId`.
//!
//! A wrapper is an `ArrayBuffer` that holds `{"": value}`, with a prototype from `prelude.js`. So the
//! value comes back exactly as it went in, and counts against the heap's limit meanwhile. A script
//! can write to the buffer, so the bytes are checked each time they are read.

use std::fmt::Write;
use std::str::FromStr;

use bson::Decimal128;
use rquickjs::function::{IntoArgs, Opt};
use rquickjs::{ArrayBuffer, Ctx, Exception, FromJs, Function, IntoJs, Object, Result, Value as Js};
use stipple_document::{DOCUMENT_BYTES_MAX, DOCUMENT_DEPTH_MAX, Doc, Kind, Value, ValueBuf, Writer};

use super::convert::DEPTH_MAX;
use super::raw;

/// Bounds what is copied out of the interpreter's heap. It fits the largest value as hex digits.
const COPY_BYTES_MAX: usize = 2 * DOCUMENT_BYTES_MAX;

type Part<'js> = Opt<rquickjs::String<'js>>;

pub(super) fn install_prelude(ctx: &Ctx) -> Result<()> {
    let prelude: Function = ctx.eval(include_str!("prelude.js"))?;
    let exports: Object = prelude.call((Function::new(ctx.clone(), construct)?, Function::new(ctx.clone(), parts)?))?;
    ctx.store_userdata(exports).expect("no other data is in use");
    Ok(())
}

/// Calls one of the functions that `prelude.js` returns.
pub(super) fn call_prelude<'js, T: FromJs<'js>>(
    ctx: &Ctx<'js>,
    name: &str,
    arguments: impl IntoArgs<'js>,
) -> Result<T> {
    let function: Function = ctx.userdata::<Object>().expect("the prelude is installed").get(name)?;
    function.call(arguments)
}

fn buffer<'js>(ctx: &Ctx<'js>, value: Value) -> Result<ArrayBuffer<'js>> {
    let mut holder = Writer::new();
    holder.put("", value);
    ArrayBuffer::new_copy(ctx.clone(), holder.finish().as_bytes())
}

pub(super) fn wrap<'js>(ctx: &Ctx<'js>, value: Value) -> Result<Js<'js>> {
    call_prelude(ctx, "dress", (buffer(ctx, value)?, value.kind as u8))
}

/// `None` if the object is not a wrapper.
pub(super) fn unwrap(object: &Object) -> Result<Option<ValueBuf>> {
    let Some(bytes) = raw::buffer_bytes(object, COPY_BYTES_MAX) else { return Ok(None) };
    match Doc::checked(&bytes, DOCUMENT_DEPTH_MAX - DEPTH_MAX).ok().and_then(|holder| holder.get("")) {
        Some(value) => Ok(Some(value.to_buf())),
        None => Err(Exception::throw_type(object.ctx(), "an ArrayBuffer cannot be converted to BSON")),
    }
}

/// The buffer for a value of BSON type `tag`, from its parts as text.
fn construct<'js>(ctx: Ctx<'js>, tag: u8, first: Part<'js>, second: Part<'js>) -> Result<ArrayBuffer<'js>> {
    let kind = Kind::from_byte(tag).unwrap_or(Kind::Undefined);
    let texts = [first.0, second.0].into_iter().flatten().map(|part| part.to_cstring()?.validate());
    let texts = texts.collect::<Result<Vec<_>>>()?;
    let parts: Vec<_> = texts.iter().map(|text| text.as_str()).collect();
    if parts.iter().map(|part| part.len()).sum::<usize>() > COPY_BYTES_MAX {
        return Err(Exception::throw_range(&ctx, &format!("the text is too long for a {}", kind.name())));
    }
    match bytes_of(kind, &parts) {
        Some(bytes) => buffer(&ctx, Value::new(kind, &bytes)),
        None => Err(Exception::throw_type(&ctx, &format!("{:.100} is not a valid {}", parts.join(", "), kind.name()))),
    }
}

fn bytes_of(kind: Kind, parts: &[&str]) -> Option<Vec<u8>> {
    Some(match (kind, parts) {
        (Kind::ObjectId, [hex]) => from_hex(hex).filter(|bytes| bytes.len() == 12)?,
        (Kind::Int32, [digits]) => digits.parse::<i32>().ok()?.to_le_bytes().into(),
        (Kind::Int64 | Kind::Date, [digits]) => digits.parse::<i64>().ok()?.to_le_bytes().into(),
        (Kind::Decimal, [digits]) => Decimal128::from_str(digits).ok()?.bytes().into(),
        (Kind::Timestamp, [seconds, increment]) => {
            [increment.parse().ok()?, seconds.parse().ok()?].map(u32::to_le_bytes).concat()
        }
        (Kind::Binary, [subtype, hex]) => {
            let data = from_hex(hex)?;
            [&(data.len() as u32).to_le_bytes()[..], &[subtype.parse().ok()?], &data].concat()
        }
        (Kind::Code, [code]) => ValueBuf::from(*code).as_value().bytes.into(),
        (Kind::Regex, [pattern, flags]) if !parts.concat().contains('\0') => format!("{pattern}\0{flags}\0").into(),
        (Kind::MinKey | Kind::MaxKey, []) => Vec::new(),
        _ => return None,
    })
}

/// What the methods of a wrapper need to know of its value.
fn parts<'js>(ctx: Ctx<'js>, wrapper: Object<'js>) -> Result<Js<'js>> {
    let Some(value) = unwrap(&wrapper)? else { return Ok(Js::new_undefined(ctx)) };
    let value = value.as_value();
    let unsigned =
        |at: usize| u32::from_le_bytes(*value.bytes[at..].first_chunk().expect("a timestamp has two halves"));
    match value.kind {
        Kind::ObjectId => vec![to_hex(value.bytes)].into_js(&ctx),
        Kind::Int32 | Kind::Int64 => vec![value.to_i64().map(|number| number.to_string())].into_js(&ctx),
        Kind::Decimal => {
            vec![value.bytes.try_into().ok().map(|bytes| Decimal128::from_bytes(bytes).to_string())].into_js(&ctx)
        }
        Kind::Timestamp => vec![unsigned(4), unsigned(0)].into_js(&ctx),
        Kind::Binary => vec![value.bytes[4].into_js(&ctx)?, to_hex(&value.bytes[5..]).into_js(&ctx)?].into_js(&ctx),
        _ => vec![value.as_text().map(|text| String::from_utf8_lossy(text).into_owned())].into_js(&ctx),
    }
}

fn from_hex(hex: &str) -> Option<Vec<u8>> {
    let digit = |letter: u8| char::from(letter).to_digit(16);
    hex.as_bytes().chunks(2).map(|pair| Some((digit(pair[0])? << 4 | digit(*pair.get(1)?)?) as u8)).collect()
}

fn to_hex(bytes: &[u8]) -> String {
    let mut hex = String::with_capacity(2 * bytes.len());
    bytes.iter().for_each(|byte| write!(hex, "{byte:02x}").expect("a string takes any text"));
    hex
}
