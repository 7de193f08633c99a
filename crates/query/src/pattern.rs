//! Regular expressions as MongoDB has them: PCRE2 over UTF-8, with a bound on backtracking.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use memchr::memmem::Finder;
use pcre2::bytes::{Regex, RegexBuilder};
use stipple_document::{Code, Error, Kind, Result, Value, ValueBuf, bail};

const SOURCE_BYTES_MAX: usize = 32764;
/// Making machine code costs about as much as this many short searches by the interpreter.
const INTERPRETED_SEARCHES_MAX: u32 = 64;
/// The interpreter's memory for backtracking grows with the text, and that of machine code is bounded.
const INTERPRETED_TEXT_BYTES_MAX: usize = 256;
const BACKTRACKING_BYTES_MAX: usize = 64 << 20;
/// PCRE2's errors for a text that is not UTF-8.
const INVALID_TEXT_ERRORS: std::ops::RangeInclusive<i32> = -23..=-3;

/// A compiled regular expression. Clones share it, and threads may use it at once.
#[derive(Clone, Debug)]
pub struct Pattern(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    options: Box<[u8]>,
    builder: RegexBuilder,
    interpreted: Regex,
    searches: AtomicU32,
    machine_code: OnceLock<Regex>,
    plain: Plain,
}

/// What a pattern's first characters say without a search.
#[derive(Debug)]
enum Plain {
    Nothing,
    /// Every match starts with this. It `suffices` if every such text matches.
    Prefix {
        prefix: Vec<u8>,
        suffices: bool,
    },
    /// The pattern is this text, anywhere.
    Contains(Box<Finder<'static>>),
}

impl Pattern {
    /// Fails with 51108 for an unknown option, 51091 for a pattern that does not compile, and `BadValue` for a zero byte.
    pub fn new(source: &[u8], options: &[u8]) -> Result<Pattern> {
        if source.contains(&0) {
            bail!(BadValue, "a regular expression cannot hold a zero byte");
        }
        let mut builder = RegexBuilder::new();
        for option in options {
            match option {
                b'i' => builder.caseless(true),
                b'm' => builder.multi_line(true),
                b's' => builder.dotall(true),
                b'x' => builder.extended(true),
                b'u' => &mut builder,
                _ => bail!(51108, "unknown option '{}' of a regular expression", option.escape_ascii()),
            };
        }
        let Some(text) = str::from_utf8(source).ok().filter(|text| text.len() <= SOURCE_BYTES_MAX) else {
            bail!(51091, "a regular expression must be at most {SOURCE_BYTES_MAX} bytes of UTF-8");
        };
        let interpreted = match builder.utf(true).build(text) {
            Ok(compiled) => compiled,
            Err(error) => bail!(51091, "the regular expression /{text:.200}/ is invalid: {error}"),
        };
        builder.jit_if_available(true).max_jit_stack_size(Some(BACKTRACKING_BYTES_MAX));
        let (searches, machine_code, plain) = (AtomicU32::new(0), OnceLock::new(), Plain::of(text, options));
        Ok(Pattern(Arc::new(Compiled { options: options.into(), builder, interpreted, searches, machine_code, plain })))
    }

    /// The source and the options of a BSON regular expression.
    pub fn parts(value: Value<'_>) -> Option<(&[u8], &[u8])> {
        let mut parts = value.bytes.split(|&byte| byte == 0);
        (value.kind == Kind::Regex).then(|| parts.next().zip(parts.next()))?
    }

    pub fn source(&self) -> &[u8] {
        self.0.interpreted.as_str().as_bytes()
    }

    pub fn options(&self) -> &[u8] {
        &self.0.options
    }

    /// The pattern as a BSON value.
    pub(crate) fn to_value(&self) -> ValueBuf {
        ValueBuf::from_vec(Kind::Regex, [self.source(), &[0], self.options(), &[0]].concat())
    }

    /// If a prefix is known, the strings from the first up to the second hold every match. Says whether all are matches.
    pub(crate) fn span(&self) -> Option<([ValueBuf; 2], bool)> {
        let Plain::Prefix { prefix, suffices } = &self.0.plain else { return None };
        // No byte of UTF-8 is the greatest.
        let (last, earlier) = prefix.split_last()?;
        Some(([ValueBuf::text(prefix), ValueBuf::text(&[earlier, &[last + 1]].concat())], *suffices))
    }

    /// Fails with 51156 if the search backtracks past its limit.
    #[inline]
    pub(crate) fn is_match(&self, text: &[u8]) -> Result<bool> {
        match &self.0.plain {
            Plain::Prefix { prefix, .. } if !text.starts_with(prefix) => Ok(false),
            Plain::Prefix { suffices: true, .. } => Ok(true),
            Plain::Contains(finder) => Ok(finder.find(text).is_some()),
            _ => self.regex(text).is_match(text).or_else(|error| self.no_match(&error).map(|()| false)),
        }
    }

    /// The first match at or after `start`, which is the start of a character or the end of the text: the bytes of the
    /// whole match, and then of each group.
    pub(crate) fn captures_at(&self, text: &[u8], start: usize) -> Result<Option<Vec<Option<Range<usize>>>>> {
        let regex = self.regex(text);
        if self.0.interpreted.capture_names().len() == 1 {
            return match regex.find_at(text, start) {
                Ok(found) => Ok(found.map(|found| vec![Some(found.start()..found.end())])),
                Err(error) => self.no_match(&error).map(|()| None),
            };
        }
        // These come with no stack for machine code until a search proves to need one, since that takes a system call.
        let mut groups = self.0.interpreted.capture_locations();
        let found = regex.captures_read_at(&mut groups, text, start).or_else(|_| {
            groups = regex.capture_locations();
            regex.captures_read_at(&mut groups, text, start)
        });
        let range = |group| groups.get(group).map(|(start, end)| start..end);
        match found {
            Ok(found) => Ok(found.map(|_| (0..groups.len()).map(range).collect())),
            Err(error) => self.no_match(&error).map(|()| None),
        }
    }

    #[inline]
    fn regex(&self, text: &[u8]) -> &Regex {
        let Compiled { builder, interpreted, searches, machine_code, .. } = &*self.0;
        if machine_code.get().is_none()
            && text.len() <= INTERPRETED_TEXT_BYTES_MAX
            && searches.fetch_add(1, Ordering::Relaxed) < INTERPRETED_SEARCHES_MAX
        {
            return interpreted;
        }
        machine_code.get_or_init(|| builder.build(interpreted.as_str()).expect("the pattern has compiled before"))
    }

    #[cold]
    fn no_match(&self, error: &pcre2::Error) -> Result<()> {
        if INVALID_TEXT_ERRORS.contains(&error.code()) {
            return Ok(());
        }
        let source = self.0.interpreted.as_str();
        Err(Error::new(Code(51156), format!("the regular expression /{source:.200}/ backtracks too much: {error}")))
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Pattern) -> bool {
        (self.source(), self.options()) == (other.source(), other.options())
    }
}

impl Plain {
    fn of(source: &str, options: &[u8]) -> Plain {
        if options.contains(&b'i') || options.contains(&b'x') || source.contains('|') {
            return Plain::Nothing;
        }
        let anchored = source.strip_prefix("\\A").or(source.strip_prefix('^').filter(|_| !options.contains(&b'm')));
        let (mut literal, mut rest) = (String::new(), anchored.unwrap_or(source));
        loop {
            let mut characters = rest.chars();
            let next = match characters.next() {
                Some('\\') => characters.next().filter(char::is_ascii_punctuation),
                other => other.filter(|plain| !"^$.[()?*+{".contains(*plain)),
            };
            // A quantifier may make the character before it optional, even from behind a comment or an empty quote.
            let after = characters.as_str();
            let is_repeated = ["?", "*", "{", "(?#", "\\E", "\\Q"].iter().any(|start| after.starts_with(start));
            let Some(next) = next.filter(|_| !is_repeated) else { break };
            literal.push(next);
            rest = after;
        }
        match (anchored, rest) {
            (None, "") => Plain::Contains(Box::new(Finder::new(&literal).into_owned())),
            (Some(_), _) if !literal.is_empty() => {
                Plain::Prefix { prefix: literal.into_bytes(), suffices: matches!(rest, "" | ".*") }
            }
            _ => Plain::Nothing,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_text_and_machine_code_agree_with_the_interpreter() {
        let pieces = [
            "a", "b", "é", "\\.", ".", "*", "?", "+", "{0}", "|", "(", ")", "$", "^", "\\A", "\\E", "\\Q", "(?#)",
            "(?i)", ".*", " ", "]", "\\d",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        let (mut plain, mut matched) = (0, 0);
        for _ in 0..3000 {
            let start = ["", "^", "^a", "\\Ab"][random.usize(..4)].to_owned();
            let source = (0..random.usize(..4)).fold(start, |text, _| text + pieces[random.usize(..pieces.len())]);
            let options = ["", "", "i", "m", "s", "x"][random.usize(..6)];
            let Ok(pattern) = Pattern::new(source.as_bytes(), options.as_bytes()) else { continue };
            plain += usize::from(!matches!(pattern.0.plain, Plain::Nothing));
            for _ in 0..80 {
                let letters = (0..random.usize(..4)).map(|_| ["a", "b", "A", "é", ".", "\n", " "][random.usize(..7)]);
                let text: String = letters.collect();
                let expected = pattern.0.interpreted.is_match(text.as_bytes()).unwrap();
                assert_eq!(pattern.is_match(text.as_bytes()), Ok(expected), "/{source}/{options} on {text:?}");
                matched += usize::from(expected);
            }
        }
        assert!(plain > 500 && matched > 10_000, "{plain} {matched}");
    }

    #[test]
    fn a_runaway_pattern_fails_and_a_long_text_does_not() {
        let runaway = Pattern::new(b"^(a|aa|a?)+$", b"").unwrap();
        assert_eq!(runaway.is_match(&[&[b'a'; 300][..], b"!"].concat()).unwrap_err().code, Code(51156));
        let (repeated, text) = (Pattern::new(b"^(a|b)*$", b"").unwrap(), [b'a'; 100_000]);
        assert_eq!(repeated.captures_at(&text, 0), Ok(Some(vec![Some(0..100_000), Some(99_999..100_000)])));
        assert_eq!(repeated.is_match(b"\xff"), Ok(false));
    }
}
