//! The limits that a type such as `numeric(5,2)` adds. PostgreSQL would round or trim a value to them without a word.

use std::fmt;

use crate::convert::{Cell, Type, significant};

const OBJECT_ID_CHARACTERS: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bound {
    Characters(usize),
    Digits {
        precision: i32,
        scale: i32,
    },
    /// Of a second.
    Decimals(u32),
}

impl Bound {
    /// From what stands in a type's parentheses.
    pub fn parse(kind: Type, modifiers: &str) -> Option<Bound> {
        match (kind, modifiers.split_once(',')) {
            (Type::Text, None) => modifiers.parse().ok().map(Bound::Characters),
            (Type::Timestamp, None) => modifiers.parse().ok().map(Bound::Decimals),
            (Type::Numeric, Some((precision, scale))) => {
                Some(Bound::Digits { precision: precision.parse().ok()?, scale: scale.parse().ok()? })
            }
            _ => None,
        }
    }

    /// Whether the column would hold the value unchanged.
    pub fn keeps(self, cell: &Cell) -> bool {
        match (self, cell) {
            (Bound::Characters(most), Cell::Text(text)) => text.chars().count() <= most,
            (Bound::Characters(most), Cell::ObjectId(_)) => OBJECT_ID_CHARACTERS <= most,
            (Bound::Decimals(decimals), Cell::Timestamp(milliseconds)) => {
                milliseconds % 10i64.pow(3u32.saturating_sub(decimals)) == 0
            }
            (Bound::Digits { precision, scale }, Cell::Numeric(text)) => match significant(text) {
                None => text == "NaN",
                Some((digits, _)) if digits.is_empty() => true,
                Some((digits, power)) => power >= -scale && digits.len() as i32 + power <= precision - scale,
            },
            _ => unreachable!("a bound is made for its column's type"),
        }
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Bound::Characters(most) => write!(f, "varchar({most})"),
            Bound::Digits { precision, scale } => write!(f, "numeric({precision},{scale})"),
            Bound::Decimals(decimals) => write!(f, "timestamptz({decimals})"),
        }
    }
}
