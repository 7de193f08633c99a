//! A tree over boxes that never change. Each level is one array, so it has no pointers.

use stipple_geo::Rect;

const FANOUT: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct BoxTree {
    /// The position that each box of the lowest level was given in.
    items: Vec<u32>,
    /// A box holds the next [`FANOUT`] of the level before.
    levels: Vec<Vec<Rect>>,
}

impl BoxTree {
    /// Roughly what it holds for each box.
    pub const ITEM_BYTES: usize = 42;

    pub fn new(boxes: &[Rect]) -> BoxTree {
        let center = |(rect, item): (&Rect, u32)| ([rect.min.x + rect.max.x, rect.min.y + rect.max.y], item);
        let mut centers: Vec<_> = boxes.iter().zip(0..).map(center).collect();
        arrange(&mut centers);
        let items: Vec<u32> = centers.into_iter().map(|(_, item)| item).collect();
        let mut levels = vec![Vec::from_iter(items.iter().map(|&item| boxes[item as usize]))];
        while let Some(last) = levels.last().filter(|last| last.len() > FANOUT) {
            levels.push(last.chunks(FANOUT).map(|some| some.iter().copied().fold(Rect::EMPTY, Rect::union)).collect());
        }
        BoxTree { items, levels }
    }

    /// Visits the boxes that `meets` accepts, by position, until `visit` returns true. Says whether it did.
    #[inline]
    pub fn any(&self, meets: impl Fn(&Rect) -> bool, mut visit: impl FnMut(usize) -> bool) -> bool {
        !self.items.is_empty() && self.any_below(self.levels.len() - 1, 0, &meets, &mut visit)
    }

    fn any_below(
        &self,
        level: usize,
        first: usize,
        meets: &impl Fn(&Rect) -> bool,
        visit: &mut impl FnMut(usize) -> bool,
    ) -> bool {
        let boxes = self.levels[level][first..].iter().take(FANOUT).enumerate();
        let mut met = boxes.fold(0u32, |met, (at, rect)| met | u32::from(meets(rect)) << at);
        while met != 0 {
            let at = first + met.trailing_zeros() as usize;
            let is_found = match level {
                0 => visit(self.items[at] as usize),
                _ => self.any_below(level - 1, at * FANOUT, meets, visit),
            };
            if is_found {
                return true;
            }
            met &= met - 1;
        }
        false
    }
}

/// Cuts at powers of two, so that the items under any node lie together.
fn arrange(centers: &mut [([f64; 2], u32)]) {
    if centers.len() > FANOUT {
        let axis = wider_axis(centers.iter().step_by(centers.len().div_ceil(32)).map(|(center, _)| *center));
        let cut = centers.len().next_power_of_two() / 2;
        centers.select_nth_unstable_by(cut, |left, right| left.0[axis].total_cmp(&right.0[axis]));
        let (lower, upper) = centers.split_at_mut(cut);
        arrange(lower);
        arrange(upper);
    }
}

pub(crate) fn wider_axis(points: impl Iterator<Item = [f64; 2]>) -> usize {
    let Rect { min, max } = Rect::around(points.map(|[x, y]| stipple_geo::Point { x, y }));
    usize::from(max.y - min.y > max.x - min.x)
}
