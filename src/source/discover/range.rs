//! A part of a search, by stars and time of creation. Halving it gets past the cap on results.

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::{Date, date};
use jiff::tz::Offset;

use super::Filters;

const DAY_SECONDS: i64 = 86_400;
const BEFORE_GITHUB: Date = date(2007, 1, 1);

/// A range of a search. All its bounds are inclusive.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Range {
    fewest_stars: u64,
    most_stars: Option<u64>,
    /// The first and the last second of creation.
    created: (i64, i64),
}

impl Range {
    pub fn of(filters: &Filters) -> Result<Self> {
        let start = |day: Date| {
            Offset::UTC
                .to_timestamp(day.into())
                .map(Timestamp::as_second)
        };
        let end = filters
            .created_before
            .map_or(Ok(Timestamp::now().as_second() + DAY_SECONDS), start)?;
        let created = (
            start(filters.created_since.unwrap_or(BEFORE_GITHUB))?,
            end - 1,
        );
        Ok(Self {
            fewest_stars: filters.min_stars,
            most_stars: filters.max_stars,
            created,
        })
    }

    /// The half to search first comes last. `top` is the most stars that were seen in the range.
    pub fn halves(self, top: Option<u64>) -> Option<[Self; 2]> {
        let fewest = self.fewest_stars;
        let (first, last) = self.created;
        if let Some(top) =
            top.filter(|&top| top > fewest && self.most_stars.is_none_or(|most| top <= most))
        {
            // Stars follow a power law, so the geometric mean divides them better than the plain
            // one.
            let middle = (fewest + 1)
                .saturating_mul(top)
                .isqrt()
                .clamp(fewest, top - 1);
            return Some([
                Self {
                    most_stars: Some(middle),
                    ..self
                },
                Self {
                    fewest_stars: middle + 1,
                    ..self
                },
            ]);
        }
        let middle = first + (last - first) / 2;
        (first < last).then_some(
            [(first, middle), (middle + 1, last)].map(|created| Self { created, ..self }),
        )
    }
}

impl std::fmt::Display for Range {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let time = |second| Timestamp::from_second(second).map_err(|_| std::fmt::Error);
        match self.most_stars {
            Some(most) => write!(out, "stars:{}..{most}", self.fewest_stars)?,
            None => write!(out, "stars:>={}", self.fewest_stars)?,
        }
        let (first, last) = self.created;
        write!(out, " created:{}..{}", time(first)?, time(last)?)
    }
}

#[test]
fn halves_leave_no_gap_and_end() {
    let range = Range {
        fewest_stars: 3,
        most_stars: None,
        created: (0, 1),
    };
    let texts = |top| {
        range
            .halves(top)
            .unwrap()
            .map(|half| half.to_string().replace("1970-01-01T00:00:", ""))
    };
    assert_eq!(
        texts(Some(100)),
        [
            "stars:3..20 created:00Z..01Z",
            "stars:>=21 created:00Z..01Z"
        ]
    );
    assert_eq!(
        texts(Some(3)),
        ["stars:>=3 created:00Z..00Z", "stars:>=3 created:01Z..01Z"]
    );
    assert_eq!(
        Range {
            created: (1, 1),
            ..range
        }
        .halves(Some(3)),
        None
    );
}
