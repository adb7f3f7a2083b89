//! Draws a company's policy. Only rules that decide something are kept, and only versions that can
//! be told apart.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::pack::Pack;
use super::policy::{Policy, RuleVersion};
use super::world::Pool;
use crate::config;

/// The details by which a customer can be asked to prove who they are.
pub const DETAILS: [&str; 2] = ["email", "postcode"];

pub struct DrawnPolicy {
    pub policy: Policy,
    /// Which of [`DETAILS`] this company asks for.
    pub identity: &'static str,
    /// The rules that only the client knows.
    pub held: BTreeSet<String>,
    /// Ways to get one rule wrong. Some customer in the pool exposes each.
    pub wrong_policies: Vec<WrongPolicy>,
}

/// The policy without one rule, with another version of it, or with a rule that was withdrawn.
pub struct WrongPolicy {
    pub rule: String,
    /// The version of the rule that this policy has, if any.
    pub version: Option<RuleVersion>,
    pub policy: Policy,
}

impl DrawnPolicy {
    pub fn of(pack: &Pack, pool: &Pool, settings: &config::Agent, rng: &mut Rng) -> Self {
        // Rules are taken from the end, so those that a pack always wants come first.
        let mut unused: Vec<_> = pack
            .rules
            .keys()
            .map(|name| RuleVersion::draw(pack, name, rng))
            .collect();
        rng.shuffle(&mut unused);
        unused.sort_by_key(|version| pack.rules[&version.name].always);

        let (policy, mut wrong_policies) = fill_policy(pack, pool, &mut unused, settings.rules);
        let with_withdrawn_rule = |version: RuleVersion| {
            WrongPolicy::if_exposed(pack, pool, &policy, &version.name.clone(), Some(version))
        };
        wrong_policies.extend(
            unused
                .into_iter()
                .filter_map(with_withdrawn_rule)
                .take(settings.noise),
        );

        let mut names: Vec<_> = policy.rules.keys().cloned().collect();
        rng.shuffle(&mut names);
        names.sort_by_key(|name| pack.rules[name].always);
        let held = names.into_iter().take(settings.held).collect();
        Self {
            policy,
            identity: DETAILS[rng.usize(..2)],
            held,
            wrong_policies,
        }
    }

    /// The policy as the records alone give it.
    pub fn as_recorded(&self) -> Policy {
        self.held
            .iter()
            .fold(self.policy.clone(), |policy, name| policy.with(name, None))
    }
}

impl WrongPolicy {
    /// `right` with another version of one rule, if some customer gets another answer from that.
    fn if_exposed(
        pack: &Pack,
        pool: &Pool,
        right: &Policy,
        rule: &str,
        version: Option<RuleVersion>,
    ) -> Option<Self> {
        let policy = right.with(rule, version.clone());
        let is_exposed = right.differs_from(&policy, pack, pool.of(&pack.rules[rule].goals));
        is_exposed.then(|| Self {
            rule: rule.into(),
            version,
            policy,
        })
    }
}

/// Takes `size` rules from `unused`, and replaces each that decides nothing by the next.
fn fill_policy(
    pack: &Pack,
    pool: &Pool,
    unused: &mut Vec<RuleVersion>,
    size: usize,
) -> (Policy, Vec<WrongPolicy>) {
    let mut policy = Policy::default();
    'fill: loop {
        while let Some(version) = unused.pop_if(|_| policy.rules.len() < size) {
            policy = policy.with(&version.name.clone(), Some(version));
        }
        let mut wrong_policies = Vec::new();
        for version in policy.rules.values() {
            let Some(own) = ways_to_get_wrong(pack, pool, &policy, version) else {
                policy = policy.with(&version.name, None);
                continue 'fill;
            };
            wrong_policies.extend(own);
        }
        return (policy, wrong_policies);
    }
}

/// The policy without this rule, and with each neighbour of its values.
/// Returns `None` if the rule, or one of its values, makes no difference to any customer.
fn ways_to_get_wrong(
    pack: &Pack,
    pool: &Pool,
    policy: &Policy,
    rule: &RuleVersion,
) -> Option<Vec<WrongPolicy>> {
    let with_version = |version| WrongPolicy::if_exposed(pack, pool, policy, &rule.name, version);
    let mut wrong_policies = vec![with_version(None)?];
    for (parameter, values) in pack.rules[&rule.name].values.values().enumerate() {
        let own_index = rule.value_indexes[parameter];
        let count_before = wrong_policies.len();
        for neighbour in (0..values.len()).filter(|index| index.abs_diff(own_index) == 1) {
            let mut indexes = rule.value_indexes.clone();
            indexes[parameter] = neighbour;
            wrong_policies.extend(with_version(Some(RuleVersion::of(
                pack, &rule.name, indexes,
            ))));
        }
        if wrong_policies.len() == count_before {
            return None;
        }
    }
    Some(wrong_policies)
}
