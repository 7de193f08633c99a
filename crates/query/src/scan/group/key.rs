//! How a group's key is built from the kernel's, which is a few doubles.

use stipple_document::{Kind, Path, Result, Value, ValueBuf, Writer};
use stipple_store::{ColumnId, Encoding, Segment, ValueBytes};

use super::position_in;
use crate::expr::Operator;
use crate::expr::date::Stamp;
use crate::scan::fold::Inputs;
use crate::scan::program::{Piece, Step};
use crate::scan::typed::{Compiler, Scalar, Typed};
use crate::{Expr, check_built_bytes};

pub const ID_PIECES: &[Piece] = &[
    Piece { word: 0, shift: 0, mask: -1 },
    Piece { word: 1, shift: 0, mask: -1 },
    Piece { word: 2, shift: 0, mask: -1 },
];
const LONG_PIECES: &[Piece] =
    &[Piece { word: 0, shift: 32, mask: -1 }, Piece { word: 0, shift: 0, mask: (1 << 32) - 1 }];

/// Each `usize` is a position in the kernel's key.
#[derive(Clone, PartialEq)]
pub enum KeyPart {
    Fixed(Option<ValueBuf>),
    Varying(usize, Scalar),
    /// An ObjectId, or a 64-bit value that a double may not hold.
    Wide(Kind, Encoding, Vec<(usize, Piece)>),
    /// A date as text.
    Stamp(usize, Stamp),
    Choice(usize, Box<[KeyPart; 2]>),
    Object(Vec<(Box<str>, KeyPart)>),
    Array(Vec<KeyPart>),
}

impl KeyPart {
    pub fn compile(expr: &Expr, compiler: &mut Compiler, inputs: &mut Inputs) -> Option<KeyPart> {
        if let Some(column) = compiler.wide_column(expr) {
            return KeyPart::wide(column, compiler, inputs);
        }
        let shape = compiler.shape;
        let mut part = |expr: &Expr| KeyPart::compile(expr, compiler, inputs);
        match expr {
            Expr::Field(path) if let Some(names) = shape.members(path.as_str()) => {
                let member = |name: &str| Some((name.into(), part(&Expr::Field(Path::new(format!("{path}.{name}"))))?));
                names.into_iter().map(member).collect::<Option<_>>().map(KeyPart::Object)
            }
            Expr::Object(fields) => {
                let parts = fields.iter().map(|(name, expr)| Some((name.clone(), part(expr)?)));
                parts.collect::<Option<_>>().map(KeyPart::Object)
            }
            Expr::Array(elements) => elements.iter().map(part).collect::<Option<_>>().map(KeyPart::Array),
            Expr::Call(Operator::DateToString, arguments) => {
                let (clock, stamp, date) = Stamp::of(arguments)?;
                let Typed::Varying(clock, _) = compiler.of_date(clock, Kind::Date, date)? else { return None };
                Some(KeyPart::Stamp(position_in(&mut inputs.keys, clock), stamp))
            }
            _ => Some(KeyPart::of(compiler.compile(expr)?, inputs)),
        }
    }

    fn of(typed: Typed, inputs: &mut Inputs) -> KeyPart {
        match typed {
            Typed::Fixed(value) => KeyPart::Fixed(value),
            Typed::Varying(register, scalar) => KeyPart::Varying(position_in(&mut inputs.keys, register), scalar),
            Typed::Choice(condition, branches) => {
                let position = position_in(&mut inputs.keys, condition);
                KeyPart::Choice(position, Box::new(branches.map(|branch| KeyPart::of(branch, inputs))))
            }
        }
    }

    fn wide(id: ColumnId, compiler: &mut Compiler, inputs: &mut Inputs) -> Option<KeyPart> {
        let column = compiler.segment.column(id);
        let pieces = match column.encoding() {
            Encoding::ObjectId => ID_PIECES,
            Encoding::Int64 => LONG_PIECES,
            _ => return None,
        };
        let load = |&piece| (position_in(&mut inputs.keys, compiler.program.step(Step::Piece(id, piece))), piece);
        Some(KeyPart::Wide(column.kind(), column.encoding(), pieces.iter().map(load).collect()))
    }

    /// Nothing if the value is missing.
    pub fn build(&self, segment: &Segment, key: &[f64]) -> Result<Option<ValueBuf>> {
        Ok(Some(match self {
            KeyPart::Fixed(value) => return Ok(value.clone()),
            KeyPart::Varying(position, scalar) => scalar.value(segment, key[*position])?,
            KeyPart::Stamp(position, stamp) => stamp.write(key[*position] as i64)?,
            KeyPart::Wide(kind, encoding, pieces) => {
                let (mut words, mut bytes) = ([0; 3], ValueBytes::default());
                pieces.iter().for_each(|(position, piece)| words[piece.word] |= (key[*position] as i64) << piece.shift);
                encoding.poke(&words, &mut bytes);
                Value::new(*kind, &bytes[..kind.fixed_bytes().expect("a wide value has one size")]).to_buf()
            }
            KeyPart::Choice(position, branches) => {
                return branches[usize::from(key[*position] == 0.0)].build(segment, key);
            }
            KeyPart::Object(parts) => {
                let mut object = Writer::new();
                for (name, part) in parts {
                    if let Some(value) = part.build(segment, key)? {
                        check_built_bytes(object.put(&**name, value).written_bytes())?;
                    }
                }
                object.finish().into()
            }
            KeyPart::Array(parts) => {
                let mut array = Writer::new();
                for part in parts {
                    check_built_bytes(array.push(part.build(segment, key)?.unwrap_or(ValueBuf::NULL)).written_bytes())?;
                }
                array.finish_array()
            }
        }))
    }
}
