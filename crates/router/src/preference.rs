//! Which replicas a client lets serve a read, and how fresh they must be: its `$readPreference` and its read concern.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use stipple_document::{Doc, DocBuf, Result, Value, bail};

use crate::concern::ReadConcern;
use crate::fields::{Fields, Schema};

static PREFERENCE: Schema =
    Schema { name: "$readPreference", accepted: &["mode", "tags", "maxStalenessSeconds", "hedge"], lacking: &[] };
/// MongoDB 8 takes this option too, and hedges no read.
static HEDGE: Schema = Schema { name: "$readPreference.hedge", accepted: &["enabled"], lacking: &[] };

const STALENESS_SECONDS_MIN: u64 = 90;
/// A cursor keeps its preference, and every read goes through all the sets.
const TAGS_BYTES_MAX: usize = 16 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Primary,
    PrimaryPreferred,
    Secondary,
    SecondaryPreferred,
    Nearest,
}

const MODES: [(&str, Mode); 5] = [
    ("primary", Mode::Primary),
    ("primaryPreferred", Mode::PrimaryPreferred),
    ("secondary", Mode::Secondary),
    ("secondaryPreferred", Mode::SecondaryPreferred),
    ("nearest", Mode::Nearest),
];

#[derive(Clone, Default)]
pub struct Preference {
    pub mode: Mode,
    /// The read must see all that any earlier write or read, on whichever replica, has seen.
    pub is_causal: bool,
    pub staleness_max_seconds: Option<u64>,
    /// An array of tag sets, the most wanted first. It is never empty.
    tags: Option<Arc<DocBuf>>,
}

impl Preference {
    pub fn parse(given: Doc) -> Result<Preference> {
        let fields = Fields::parse(&PREFERENCE, given)?;
        let name = fields.required("mode", Fields::text)?;
        let Some(&(_, mode)) = MODES.iter().find(|(known, _)| *known == name) else {
            bail!(BadValue, "no read preference has the mode '{name:.100}'")
        };
        let tags = fields.array("tags")?.map(check_tags).transpose()?.flatten();
        let staleness_max_seconds = fields.rounded_count("maxStalenessSeconds")?.filter(|&seconds| seconds != 0);
        if staleness_max_seconds.is_some_and(|seconds| seconds < STALENESS_SECONDS_MIN) {
            bail!(MaxStalenessOutOfRange, "'maxStalenessSeconds' cannot be less than {STALENESS_SECONDS_MIN}");
        }
        let hedge = fields.doc("hedge")?.map(|hedge| Fields::parse(&HEDGE, hedge)).transpose()?;
        let hedges = hedge.map(|hedge| hedge.typed("enabled", "true or false", Value::as_bool)).transpose()?;
        match mode {
            Mode::Primary if tags.is_some() => bail!(BadValue, "the read preference 'primary' takes no tags"),
            Mode::Primary if staleness_max_seconds.is_some() => {
                bail!(BadValue, "the read preference 'primary' takes no 'maxStalenessSeconds'")
            }
            Mode::Primary if hedges.is_some_and(|enabled| enabled != Some(false)) => {
                bail!(InvalidOptions, "the read preference 'primary' takes no 'hedge'")
            }
            _ => Ok(Preference { mode, is_causal: false, staleness_max_seconds, tags }),
        }
    }

    pub fn add_concern(&mut self, concern: ReadConcern) -> Result<()> {
        if concern.is_linearizable && self.mode == Mode::Secondary {
            bail!(NotWritablePrimary, "the read concern 'linearizable' needs the primary, which 'secondary' rules out");
        } else if concern.is_linearizable {
            *self = Preference::default();
        }
        // A linearizable read must not miss what an earlier read has found on a follower.
        self.is_causal = concern.is_causal || concern.is_linearizable;
        Ok(())
    }

    /// Whether the leader serves the read from what it has applied.
    pub fn is_default(&self) -> bool {
        self.mode == Mode::Primary && !self.is_causal
    }

    /// The place of the first tag set that a node with these labels matches.
    pub fn rank(&self, labels: &BTreeMap<String, String>) -> Option<usize> {
        let Some(sets) = &self.tags else { return Some(0) };
        let has = |(name, value): (&str, Value)| labels.get(name).map(String::as_str) == value.as_str();
        sets.as_doc().values().filter_map(Value::as_doc).position(|set| set.fields().all(has))
    }
}

impl fmt::Display for Preference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, _) = MODES.iter().find(|(_, mode)| *mode == self.mode).expect("every mode has a name");
        write!(formatter, "'{name}'")?;
        self.tags.iter().try_for_each(|sets| write!(formatter, " with the tags {}", sets.as_doc().as_array_value()))
    }
}

/// `None` for `[]` and `[{}]`, which every node matches.
fn check_tags(sets: Doc) -> Result<Option<Arc<DocBuf>>> {
    if sets.as_bytes().len() > TAGS_BYTES_MAX {
        bail!(BadValue, "'$readPreference.tags' can take at most {TAGS_BYTES_MAX} bytes");
    }
    let mut is_empty = true;
    for (place, set) in sets.values().enumerate() {
        let Some(tags) = set.as_doc() else { bail!(TypeMismatch, "a tag set must be an object, not {set}") };
        if let Some((name, value)) = tags.fields().find(|(_, value)| value.as_str().is_none()) {
            bail!(13111, "the tag '{name:.100}' must be a string, not {value}");
        }
        is_empty = place == 0 && tags.is_empty();
    }
    Ok((!is_empty).then(|| Arc::new(sets.to_buf())))
}
