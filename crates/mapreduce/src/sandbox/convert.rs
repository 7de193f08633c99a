//! BSON values to JavaScript and back. As in MongoDB, every JavaScript number comes back as a double.

use std::borrow::Cow;
use std::io::Write;

use rquickjs::object::Property;
use rquickjs::{Array, Atom, Ctx, IntoAtom, Object, Value as Js};
use stipple_document::{DOCUMENT_BYTES_MAX, Kind, Value, bail};

use super::wrapped::{call_prelude, unwrap, wrap};
use super::{Fault, raw};

/// Leaves room, within the limit on stored documents, for what holds the value.
pub(super) const DEPTH_MAX: usize = 150;

/// JavaScript's dates reach this far on each side of 1970.
const DATE_MILLISECONDS_MAX: u64 = 8_640_000_000_000_000;

#[inline]
pub(crate) fn to_js<'js>(ctx: &Ctx<'js>, value: Value) -> rquickjs::Result<Js<'js>> {
    match (value.kind, value.bytes) {
        (Kind::Int32, &[a, b, c, d]) => Ok(Js::new_int(ctx.clone(), i32::from_le_bytes([a, b, c, d]))),
        (Kind::Double, _) => Ok(Js::new_number(ctx.clone(), value.to_f64().expect("a double is a number"))),
        _ => other_to_js(ctx, value),
    }
}

fn other_to_js<'js>(ctx: &Ctx<'js>, value: Value) -> rquickjs::Result<Js<'js>> {
    if let Some(container) = container_to_js(ctx, value, &|inner| to_js(ctx, inner)) {
        return container;
    }
    if let Some(milliseconds) = value.as_date().filter(|date| date.unsigned_abs() <= DATE_MILLISECONDS_MAX) {
        return call_prelude(ctx, "date", (milliseconds as f64,));
    }
    match value.kind {
        Kind::String | Kind::Symbol => {
            let text = String::from_utf8_lossy(value.as_text().expect("the value is text"));
            Ok(rquickjs::String::from_str(ctx.clone(), &text)?.into_value())
        }
        Kind::Bool => Ok(Js::new_bool(ctx.clone(), value.is_truthy())),
        Kind::Null => Ok(Js::new_null(ctx.clone())),
        Kind::Undefined => Ok(Js::new_undefined(ctx.clone())),
        Kind::Regex => {
            let text = String::from_utf8_lossy(value.bytes);
            let mut parts = text.split('\0');
            call_prelude(ctx, "regExp", (parts.next(), parts.next(), wrap(ctx, value)?))
        }
        _ => wrap(ctx, value),
    }
}

/// Builds an object or an array, with `convert` for what it holds. Any other value gives `None`.
pub(super) fn container_to_js<'js, E: From<rquickjs::Error>>(
    ctx: &Ctx<'js>,
    value: Value,
    convert: &dyn Fn(Value) -> Result<Js<'js>, E>,
) -> Option<Result<Js<'js>, E>> {
    let container = value.as_container()?;
    let build = || {
        if value.kind == Kind::Array {
            let array = Array::new(ctx.clone())?;
            for (index, element) in container.values().enumerate() {
                array.set(index, convert(element)?)?;
            }
            return Ok(array.into_value());
        }
        let object = Object::new(ctx.clone())?;
        for (name, field) in container.fields() {
            define(&object, name, convert(field)?)?;
        }
        Ok(object.into_value())
    };
    Some(build())
}

/// Unlike assignment, this treats `__proto__` as any other name.
pub(crate) fn define<'js>(object: &Object<'js>, name: impl IntoAtom<'js>, value: Js<'js>) -> rquickjs::Result<()> {
    object.prop(name, Property::from(value).writable().enumerable().configurable())
}

/// Appends the value's bytes to `out`, and says which type they are.
#[inline]
pub(crate) fn write_bson(value: &Js, out: &mut Vec<u8>) -> Result<Kind, Fault> {
    Encoder { end_max: out.len() + DOCUMENT_BYTES_MAX, out }.value(value, 0)
}

struct Encoder<'a> {
    out: &'a mut Vec<u8>,
    /// Checked as the bytes grow: a few objects that share children can stand for an enormous tree.
    end_max: usize,
}

impl Encoder<'_> {
    #[inline]
    fn check_room(&self, bytes: &[u8]) -> Result<(), Fault> {
        if self.out.len() + bytes.len() > self.end_max {
            bail!(BSONObjectTooLarge, "a JavaScript value is larger than {DOCUMENT_BYTES_MAX} bytes as BSON");
        }
        Ok(())
    }

    #[inline]
    fn write(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        self.check_room(bytes)?;
        self.out.extend_from_slice(bytes);
        Ok(())
    }

    /// Replacing lone surrogates makes a copy, so the size is checked first.
    fn repair<'text>(&self, text: &'text [u8]) -> Result<Cow<'text, str>, Fault> {
        self.check_room(text)?;
        Ok(String::from_utf8_lossy(text))
    }

    #[inline]
    fn value(&mut self, value: &Js, depth: usize) -> Result<Kind, Fault> {
        match value.as_number() {
            Some(number) => self.write(&number.to_le_bytes()).map(|()| Kind::Double),
            None => self.other(value, depth),
        }
    }

    fn other(&mut self, value: &Js, depth: usize) -> Result<Kind, Fault> {
        if let Some(text) = value.as_string() {
            let text = text.clone().to_cstring()?;
            let text = self.repair(text.as_bytes())?;
            self.write(&(text.len() as u32 + 1).to_le_bytes())?;
            self.write(text.as_bytes())?;
            self.out.push(0);
            Ok(Kind::String)
        } else if let Some(object) = value.as_object() {
            self.object(object, depth)
        } else if let Some(truth) = value.as_bool() {
            self.out.push(truth.into());
            Ok(Kind::Bool)
        } else if value.is_null() {
            Ok(Kind::Null)
        } else if value.is_undefined() {
            Ok(Kind::Undefined)
        } else {
            bail!(16662, "a JavaScript {} cannot be converted to BSON", value.type_name())
        }
    }

    fn object(&mut self, object: &Object, depth: usize) -> Result<Kind, Fault> {
        let array = object.as_array();
        if array.is_none() && !raw::is_ordinary(object) {
            let wrapped = match unwrap(object)? {
                Some(value) => Some(value),
                None => unwrap(&call_prelude(object.ctx(), "wrapperOf", (object.clone(),))?)?,
            };
            if let Some(value) = wrapped.as_ref().map(|value| value.as_value()) {
                return self.write(value.bytes).map(|()| value.kind);
            }
        }
        if depth == DEPTH_MAX {
            bail!(17279, "a JavaScript value has a cycle, or more than {DEPTH_MAX} levels");
        }
        let start = self.out.len();
        self.write(&[0; 4])?;
        if let Some(array) = array {
            for index in 0..array.len() {
                self.element(
                    |out| write!(out, "{index}").expect("a vector takes any bytes"),
                    &array.get(index)?,
                    depth,
                )?;
            }
        } else {
            for atom in object.keys::<Atom>() {
                let atom = atom?;
                let name = atom.to_js_string()?.to_cstring()?;
                if name.as_bytes().contains(&0) {
                    bail!(16985, "a JavaScript property name holds a null character, which BSON does not allow");
                }
                let name = self.repair(name.as_bytes())?;
                self.element(|out| out.extend_from_slice(name.as_bytes()), &object.get(atom)?, depth)?;
            }
        }
        self.write(&[0])?;
        let size = (self.out.len() - start) as u32;
        self.out[start..start + 4].copy_from_slice(&size.to_le_bytes());
        Ok(if array.is_some() { Kind::Array } else { Kind::Document })
    }

    fn element(&mut self, write_name: impl FnOnce(&mut Vec<u8>), value: &Js, depth: usize) -> Result<(), Fault> {
        let tag_at = self.out.len();
        self.out.push(0);
        write_name(self.out);
        self.write(&[0])?;
        self.out[tag_at] = self.value(value, depth + 1)? as u8;
        Ok(())
    }
}
