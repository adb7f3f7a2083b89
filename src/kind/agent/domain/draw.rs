//! Draws a company's policy. Only rules that decide something are kept, and only versions that can be told apart.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::pack::Pack;
use super::policy::{Policy, Ruling};
use super::world::Pool;
use crate::config;

pub const DETAILS: [&str; 2] = ["email", "postcode"];

pub struct Drawn {
    pub policy: Policy,
    /// The detail by which customers prove who they are.
    pub identity: &'static str,
    /// Known to the client alone.
    pub held: BTreeSet<String>,
    /// Ways to get one rule wrong, each of which some customer shows.
    pub changes: Vec<Change>,
}

/// The policy without a rule, with another version of it, or with one that was withdrawn.
pub struct Change {
    pub rule: String,
    pub ruling: Option<Ruling>,
    pub policy: Policy,
}

impl Drawn {
    pub fn of(pack: &Pack, pool: &Pool, settings: &config::Agent, rng: &mut Rng) -> Self {
        let mut version = |name: &String| {
            Ruling::of(pack, name, pack.rules[name].values.values().map(|all| rng.usize(..all.len())).collect())
        };
        let mut reserve: Vec<_> = pack.rules.keys().map(&mut version).collect();
        rng.shuffle(&mut reserve);
        reserve.sort_by_key(|ruling| pack.rules[&ruling.name].always);
        let mut policy = Policy::default();
        let mut changes = loop {
            while let Some(ruling) = reserve.pop_if(|_| policy.0.len() < settings.rules) {
                policy = policy.with(&ruling.name.clone(), Some(ruling));
            }
            let all = policy
                .0
                .values()
                .map(|ruling| changes_of(pack, pool, &policy, ruling).ok_or_else(|| ruling.name.clone()));
            match all.collect::<Result<Vec<_>, _>>() {
                Ok(all) => break Vec::from_iter(all.into_iter().flatten()),
                Err(idle) => policy = policy.with(&idle, None),
            }
        };
        let withdrawn =
            reserve.into_iter().filter_map(|ruling| shown(pack, pool, &policy, &ruling.name.clone(), Some(ruling)));
        changes.extend(withdrawn.take(settings.noise));
        let mut optional: Vec<_> = policy.0.keys().cloned().collect();
        rng.shuffle(&mut optional);
        optional.sort_by_key(|name| pack.rules[name].always);
        let held = optional.into_iter().take(settings.held).collect();
        Self { policy, identity: DETAILS[rng.usize(..2)], held, changes }
    }

    /// The policy as the records alone give it.
    pub fn on_paper(&self) -> Policy {
        self.held.iter().fold(self.policy.clone(), |policy, name| policy.with(name, None))
    }
}

/// Nothing if the rule, or one of its values, makes no difference.
fn changes_of(pack: &Pack, pool: &Pool, policy: &Policy, ruling: &Ruling) -> Option<Vec<Change>> {
    let mut changes = vec![shown(pack, pool, policy, &ruling.name, None)?];
    for (parameter, all) in pack.rules[&ruling.name].values.values().enumerate() {
        let own = ruling.places[parameter];
        let neighbours = own.checked_sub(1).into_iter().chain(Some(own + 1).filter(|next| *next < all.len()));
        let before = changes.len();
        changes.extend(neighbours.filter_map(|place| {
            let mut places = ruling.places.clone();
            places[parameter] = place;
            shown(pack, pool, policy, &ruling.name, Some(Ruling::of(pack, &ruling.name, places)))
        }));
        if changes.len() == before {
            return None;
        }
    }
    Some(changes)
}

fn shown(pack: &Pack, pool: &Pool, policy: &Policy, rule: &str, ruling: Option<Ruling>) -> Option<Change> {
    let changed = policy.with(rule, ruling.clone());
    policy.witness(&changed, pack, pool.of(&pack.rules[rule].goals))?;
    Some(Change { rule: rule.into(), ruling, policy: changed })
}
