//! How much time a writer spends, and costs its readers, to make a segment small. Every choice gives the same format.

/// What a store does with segments that have come to rest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compression {
    /// Leaves them as they were written, with only the models that save enough to be worth decoding.
    #[default]
    Fast,
    /// Writes them once more, with any model that saves bytes.
    Best,
}

pub(super) struct Effort {
    /// Divides what a model must save. Its header still has to be paid for.
    pub leniency: usize,
    /// One block in this many is searched.
    pub search_blocks: usize,
    /// A search looks at this many of the first lanes that could predict a block, and as many of the last.
    pub end_candidates: usize,
    /// Each lane of a plane must divide the variance by this much to be worth measuring on all the rows.
    pub gain_min: f64,
}

impl Compression {
    pub(super) const fn effort(self) -> Effort {
        match self {
            Compression::Fast => Effort { leniency: 1, search_blocks: 16, end_candidates: 4, gain_min: 3.0 },
            Compression::Best => Effort { leniency: 12, search_blocks: 1, end_candidates: 10, gain_min: 1.15 },
        }
    }
}
