//! Who works at the company, and who was in charge of what.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::kind::agent::domain::pack::Pack;
use crate::kind::agent::domain::phrases::person;

/// The area of the rule that every pack has.
pub const GENERAL: &str = "Customer security";
const CLERKS: usize = 7;

pub struct Staff {
    pub client: String,
    pub heads: BTreeMap<String, Post>,
    pub clerks: Vec<String>,
}

pub struct Post {
    pub holder: String,
    /// Who had it before, and the day on which the holder took over, counted from today.
    pub former: Option<(String, i64)>,
}

impl Staff {
    pub fn draw(pack: &Pack, rng: &mut Rng) -> Self {
        let mut taken = BTreeSet::new();
        let mut hire = |rng: &mut Rng| loop {
            let name = person(rng);
            if taken.insert(name.clone()) {
                break name;
            }
        };
        let areas: BTreeSet<_> = pack
            .goals
            .values()
            .map(|goal| goal.area.clone())
            .chain([GENERAL.into()])
            .collect();
        let post = |area| {
            // Between two meetings, so that no decision falls on the day itself.
            let former = rng.bool().then(|| (hire(rng), -14 * rng.i64(8..18) - 4));
            (
                area,
                Post {
                    holder: hire(rng),
                    former,
                },
            )
        };
        let heads = areas.into_iter().map(post).collect();
        Self {
            client: hire(rng),
            heads,
            clerks: (0..CLERKS).map(|_| hire(rng)).collect(),
        }
    }

    /// Who was in charge of an area on a day, which is counted from today.
    pub fn head(&self, area: &str, day: i64) -> String {
        match &self.heads[area] {
            Post {
                former: Some((name, until)),
                ..
            } if day < *until => name.clone(),
            Post { holder, .. } => holder.clone(),
        }
    }

    pub fn clerk(&self, rng: &mut Rng) -> String {
        self.clerks[rng.usize(..CLERKS)].clone()
    }

    /// Somebody who sounds as if they could decide in the area, and cannot on that day.
    pub fn outsider(&self, area: &str, day: i64, rng: &mut Rng) -> String {
        let former = self.heads[area]
            .former
            .as_ref()
            .filter(|(_, until)| day > *until && rng.bool());
        let others: Vec<_> = self.heads.keys().filter(|other| *other != area).collect();
        match (former, rng.choice(others)) {
            (Some((name, _)), _) => name.clone(),
            (None, Some(other)) => self.head(other, day),
            (None, None) => self.clerk(rng),
        }
    }
}
