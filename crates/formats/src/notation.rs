//! A cell as a number, in each of the ways that people write one.

/// How a file writes its numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Notation {
    pub decimal_mark: u8,
    /// Whether thousands may be set apart, by the other mark, a space or an apostrophe.
    pub grouped: bool,
}

/// Up to this many digits make a whole number that a double holds exactly.
pub(super) const EXACT_DIGITS_MAX: usize = 15;
const POWERS_OF_TEN: [f64; EXACT_DIGITS_MAX + 1] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

impl Notation {
    pub const POINT: Notation = Notation { decimal_mark: b'.', grouped: false };
    /// From the plainest to the least plain.
    pub(super) const ALL: [Notation; 4] = [
        Notation::POINT,
        Notation { decimal_mark: b',', grouped: false },
        Notation { decimal_mark: b'.', grouped: true },
        Notation { decimal_mark: b',', grouped: true },
    ];

    /// The double nearest to the cell's number.
    #[inline]
    pub fn number(self, cell: &[u8]) -> Option<f64> {
        self.short_decimal(cell).or_else(|| self.plain(cell)?.parse().ok())
    }

    /// The digits and the power of ten are both exact, so their quotient is rounded correctly.
    #[inline]
    fn short_decimal(self, cell: &[u8]) -> Option<f64> {
        let (sign, digits) = cell.strip_prefix(b"-").map_or((1.0, cell), |digits| (-1.0, digits));
        if digits.len() > EXACT_DIGITS_MAX || !digits.last()?.is_ascii_digit() {
            return None;
        }
        let (mut whole, mut decimals) = (0i64, 0);
        for (at, &byte) in digits.iter().enumerate() {
            match byte {
                b'0'..=b'9' => whole = whole * 10 + i64::from(byte - b'0'),
                _ if byte == self.decimal_mark && decimals == 0 => decimals = digits.len() - at - 1,
                _ => return None,
            }
        }
        Some(sign * whole as f64 / POWERS_OF_TEN[decimals])
    }

    /// The cell as Rust spells a number.
    pub(super) fn plain(self, cell: &[u8]) -> Option<std::borrow::Cow<'_, str>> {
        let text = str::from_utf8(cell).ok()?;
        if self == Notation::POINT && text.is_ascii() {
            return Some(text.into());
        }
        let text = text.replace('\u{2212}', "-");
        let (mark, other) = if self.decimal_mark == b'.' { ('.', ',') } else { (',', '.') };
        let (whole, fraction) = text.split_once(mark).map_or((&text[..], None), |(whole, rest)| (whole, Some(rest)));
        let gap = [' ', '\'', '\u{2019}', '\u{a0}', '\u{202f}'].into_iter().find(|&gap| whole.contains(gap));
        let groups: Vec<&str> = whole.split(gap.unwrap_or(other)).collect();
        let first = groups[0].trim_start_matches(['-', '+']);
        let in_threes = (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && groups[1..].iter().all(|group| group.len() == 3);
        // A comma at the end parts two cells.
        if (groups.len() > 1 && !(self.grouped && in_threes)) || text.ends_with(',') {
            return None;
        }
        Some(fraction.map_or(groups.concat(), |fraction| format!("{}.{fraction}", groups.concat())).into())
    }
}

/// Whether the cell is a number in any notation.
pub(super) fn is_number(cell: &[u8]) -> bool {
    Notation::ALL.iter().any(|notation| notation.number(cell).is_some())
}
