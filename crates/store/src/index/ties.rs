//! The order of `_id` among an index's positions, for a sort that names only its first paths.
//!
//! Each run of positions remembers its leaders, the few that come first by `_id`, once it has been asked for them. So
//! the first of many tied rows are found among the leaders of their runs.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use stipple_document::Key;

use super::Index;
use crate::fault::Result;

/// Each is a byte of a word: an offset in its run.
const LEADERS: usize = size_of::<u64>();

/// By run, for rising and for falling ids. The offsets in a word differ, so zero can stand for one that is not known.
pub(super) type Leaders = OnceLock<Box<[[AtomicU64; 2]]>>;

/// All but the first method are only for an index that has an [`Index::id_level`].
impl<'a> Index<'a> {
    /// A run starts at each multiple of this.
    pub const RUN_POSITIONS: usize = 1 << u8::BITS;

    /// The place of `_id` among [`Index::paths`].
    #[inline]
    pub fn id_level(self) -> Option<usize> {
        self.paths().iter().rposition(|path| path.as_str() == "_id")
    }

    /// The `count` of these sorted positions that come first by `_id`, in that order. Equal ids go by position.
    pub fn first_by_id(self, positions: Range<usize>, descending: bool, count: usize) -> Result<Vec<u32>> {
        let mut keyed = self.id_keys(&Vec::from_iter(positions.start as u32..positions.end as u32), descending)?;
        if count < keyed.len() {
            keyed.select_nth_unstable(count);
            keyed.truncate(count);
        }
        keyed.sort_unstable();
        Ok(keyed.iter().map(|&(_, position)| position).collect())
    }

    /// Each position with the key of its `_id`, in any order.
    pub fn id_keys(self, positions: &[u32], descending: bool) -> Result<Vec<(Key, u32)>> {
        let mut keyed = Vec::with_capacity(positions.len());
        self.visit_values(self.id_level().expect("the index orders by `_id`"), positions, |place, id| {
            let mut key = Key::MIN;
            key.push_directed(id, descending);
            keyed.push((key, positions[place]));
        })?;
        Ok(keyed)
    }

    /// Whether [`Index::leaders`] would have to read the run.
    #[inline]
    pub fn lacks_leaders(self, run: usize, descending: bool) -> bool {
        self.leaders_word(run, descending).is_some_and(|word| word.load(Relaxed) == 0)
    }

    /// The first few of [`Index::first_by_id`] for a whole run. A run that is cut short has none.
    #[inline]
    pub fn leaders(self, run: usize, descending: bool) -> Result<Option<[u32; LEADERS]>> {
        let Some(word) = self.leaders_word(run, descending) else { return Ok(None) };
        let start = run * Index::RUN_POSITIONS;
        if word.load(Relaxed) == 0 {
            let first = self.first_by_id(start..start + Index::RUN_POSITIONS, descending, LEADERS)?;
            word.store(u64::from_le_bytes(std::array::from_fn(|rank| first[rank] as u8)), Relaxed);
        }
        Ok(Some(word.load(Relaxed).to_le_bytes().map(|offset| start as u32 + u32::from(offset))))
    }

    #[inline]
    fn leaders_word(self, run: usize, descending: bool) -> Option<&'a AtomicU64> {
        let unknown = || (0..self.sorted().len() / Index::RUN_POSITIONS).map(|_| Default::default()).collect();
        self.permutation.leaders.get_or_init(unknown).get(run).map(|words| &words[usize::from(descending)])
    }
}
