//! The extra dimensions of a file whose sources do not all have the same ones: every one of them, each in a type that
//! holds all its values.

use super::profile::Spread;
use super::shape::Slot;
use super::{Error, padded};
use crate::las::Stored::{self, *};
use crate::las::{DESCRIPTION_BYTES, Description, Dimension, Field, bytes_at};

/// As many descriptions as one variable-length record holds.
const DIMENSIONS_MAX: usize = u16::MAX as usize / DESCRIPTION_BYTES;

/// Takes back what a description says of the least and the greatest value, which is true of one source only.
pub(super) fn forget_extremes(description: &mut Description) {
    // Bytes with no type have their length in place of the options.
    if description[2] != 0 {
        description[3] &= !0x06;
        description[64..112].fill(0);
    }
}

/// One field, with offsets that count from its own start.
#[derive(Clone, PartialEq)]
pub(super) struct Extra {
    slot: Slot,
    /// Absent if the field needs new descriptions, one for each dimension.
    description: Option<Description>,
}

impl Extra {
    pub fn of_source(slot: &Slot, field: &Field) -> Self {
        let mut description = field.description.filter(|description| description[2] != 0);
        description.iter_mut().for_each(forget_extremes);
        Self { slot: slot.moved(slot.dimensions[0].offset, 0), description }
    }

    pub fn of_numbers(name: &str, spreads: &[Spread]) -> Self {
        let types = spreads.iter().map(|spread| match spread {
            Spread { integers: true, range, .. } => narrowest(range.map(|end| end as i128)).unwrap_or(I64),
            Spread { singles: true, .. } => F32,
            _ => F64,
        });
        Self::plain(name, types)
    }

    fn plain(name: &str, types: impl IntoIterator<Item = Stored>) -> Self {
        let mut end = 0;
        let dimensions = types.into_iter().map(|stored| {
            end += stored.bytes();
            Dimension { offset: end - stored.bytes(), stored, scaling: None }
        });
        Self { slot: Slot { name: name.to_owned(), dimensions: dimensions.collect(), twin: None }, description: None }
    }

    /// A field that holds the values of both.
    fn joined(&self, other: &Extra) -> Option<Extra> {
        let (ours, theirs) = (&self.slot.dimensions, &other.slot.dimensions);
        if ours == theirs {
            return Some(self.clone());
        }
        let types = ours.iter().zip(theirs).map(|(ours, theirs)| {
            let range =
                |dimension: &Dimension| dimension.stored.integer_range().filter(|_| dimension.scaling.is_none());
            match [ours, theirs].map(range) {
                [Some(ours), Some(theirs)] => narrowest([ours[0].min(theirs[0]), ours[1].max(theirs[1])]),
                // A double cannot hold every integer of 64 bits.
                ranges => ranges.iter().flatten().all(|range| range[1] <= u32::MAX.into()).then_some(F64),
            }
        });
        let types: Vec<Stored> = types.collect::<Option<_>>()?;
        (ours.len() == theirs.len()).then(|| Self::plain(&self.slot.name, types))
    }
}

fn narrowest([least, greatest]: [i128; 2]) -> Option<Stored> {
    let holds = |&stored: &Stored| stored.integer_range().is_some_and(|[min, max]| min <= least && greatest <= max);
    [U8, I8, U16, I16, U32, I32, I64, U64].into_iter().find(holds)
}

/// The union of the extra fields of several sources.
#[derive(Default)]
pub(super) struct Extras(Vec<Extra>);

impl Extras {
    pub fn add(&mut self, extra: Extra, source: &str, notes: &mut Vec<String>) -> Result<(), Error> {
        let name = &extra.slot.name;
        let Some(known) = self.0.iter_mut().find(|known| known.slot.name == *name) else {
            self.0.push(extra);
            return Ok(());
        };
        let joined = known.joined(&extra).ok_or_else(|| {
            Error::Refused(format!(
                "no one type holds the extra dimension {name} of {source} and of the sources before it: export one \
                 source at a time with --source, or to Parquet"
            ))
        })?;
        let note = format!("the sources store {name} in different ways, so it is written in a type that holds all");
        if known.slot.dimensions != extra.slot.dimensions && !notes.contains(&note) {
            notes.push(note);
        }
        *known = joined;
        Ok(())
    }

    /// Lays the fields out after the `blank` record, which grows by each one's value for "no data". Returns their
    /// descriptions, under names that none of `slots` has.
    pub fn append(self, slots: &mut Vec<Slot>, blank: &mut Vec<u8>) -> Result<Vec<Description>, Error> {
        let mut taken: Vec<[u8; 32]> = slots.iter().map(|slot| padded(&slot.name)).collect();
        let mut descriptions = Vec::new();
        for Extra { slot, description } in self.0 {
            slots.push(slot.moved(0, blank.len()));
            for (position, dimension) in slot.dimensions.iter().enumerate() {
                let no_data = description.filter(|description| description[3] & 1 != 0);
                let word = no_data.map_or([0; 8], |description| bytes_at(&description, 40 + 8 * position));
                match dimension.stored {
                    F32 => blank.extend((f64::from_le_bytes(word) as f32).to_le_bytes()),
                    stored => blank.extend(&word[..stored.bytes()]),
                }
            }
            let fresh = slot.dimensions.iter().enumerate().map(|(position, dimension)| {
                let name =
                    if slot.dimensions.len() > 1 { format!("{}_{position}", slot.name) } else { slot.name.clone() };
                let mut description = [0; DESCRIPTION_BYTES];
                description[2] =
                    (1..).zip(Stored::DESCRIBED).find(|&(_, stored)| stored == dimension.stored).expect("no bits").0;
                description[4..36].copy_from_slice(&padded::<32>(&name));
                description
            });
            for mut description in description.map_or_else(|| fresh.collect(), |kept| vec![kept]) {
                let given = bytes_at::<32>(&description, 4);
                let numbered = (1..).map(|number| {
                    let number = if number == 1 { String::new() } else { number.to_string() };
                    padded(&format!("Extra{number}{}", String::from_utf8_lossy(&given)))
                });
                let name = std::iter::once(given).chain(numbered).find(|name| !taken.contains(name));
                let name = name.expect("the numbers do not end");
                description[4..36].copy_from_slice(&name);
                taken.push(name);
                descriptions.push(description);
            }
            if descriptions.len() > DIMENSIONS_MAX {
                return Err(Error::Refused(format!(
                    "the points have more than the {DIMENSIONS_MAX} extra dimensions that LAS can describe: export \
                     them to Parquet"
                )));
            }
        }
        Ok(descriptions)
    }
}
