//! `--shard I/N`: one part of the sources, for one job of an array.

use serde::{Deserialize, Serialize};

/// `index` counts from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

impl Shard {
    /// 0/N is N/N, so that arrays may count from 0 or from 1.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        match text
            .split_once('/')
            .map(|(index, count)| (index.trim().parse(), count.trim().parse()))
        {
            Some((Ok(index), Ok(count @ 1..=1_000_000))) if index <= count => Ok(Self {
                index: if index == 0 { count } else { index },
                count,
            }),
            _ => Err(
                "give the job's number and the number of jobs, such as 3/10; \
                 jobs may count from 0 or from 1",
            ),
        }
    }

    /// The sources are dealt out in turn, since neighbours in a list tend to be alike in size.
    pub fn pick<T>(self, all: Vec<T>) -> Vec<T> {
        all.into_iter()
            .skip(self.index as usize - 1)
            .step_by(self.count as usize)
            .collect()
    }
}

#[test]
fn shards_that_count_from_zero_or_from_one_hold_each_source_once() {
    for first in [0, 1] {
        let pick = |index| {
            Shard::parse(&format!(" {index} / 3"))
                .unwrap()
                .pick((0..8).collect())
        };
        let mut all: Vec<_> = (first..first + 3).flat_map(pick).collect();
        all.sort_unstable();
        assert_eq!(all, Vec::from_iter(0..8));
    }
    for wrong in ["", "1", "4/3", "0/0", "-1/3", "a/b", "1/2/3"] {
        assert!(Shard::parse(wrong).is_err(), "{wrong}");
    }
}
