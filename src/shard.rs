//! One part of a job that is split over several processes.

use std::{ops::Range, str::FromStr};

/// Part `index` of `count`, written `I/N` with `I` from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    /// The whole job.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// Whether this shard's output comes first, and so carries any header.
    pub fn is_first(self) -> bool {
        self.index == 0
    }

    /// Whether this shard's output comes last.
    pub fn is_last(self) -> bool {
        self.index + 1 == self.count
    }

    /// This shard's run of `total` items. The runs of all shards, in order, are `0..total`.
    pub fn range(self, total: usize) -> Range<usize> {
        let bound = |index: usize| (total as u128 * index as u128 / self.count as u128) as usize;
        bound(self.index)..bound(self.index + 1)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.split_once('/')
            .and_then(|(index, count)| {
                Some(Self { index: index.parse().ok()?, count: count.parse().ok()? })
            })
            .filter(|shard| shard.index < shard.count)
            .ok_or_else(|| "expected I/N with I from 0 to N-1, such as 0/4".to_owned())
    }
}
