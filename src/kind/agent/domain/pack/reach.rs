//! What only a sample of customers shows: goals and rules that nobody meets, and rules that contradict each other.

use anyhow::{Result, bail, ensure};

use super::{Effect, Pack, Rule, Step};
use crate::kind::agent::domain::policy::{Policy, Ruling};
use crate::kind::agent::domain::world::{Case, Pool};

/// How far along its list each value is taken.
const SPREAD: [usize; 3] = [1, 0, 2];

pub fn all(pack: &Pack) -> Result<()> {
    let pool = Pool::draw(pack, &mut fastrand::Rng::with_seed(0));
    for goal in pack.goals.keys() {
        ensure!(pool.of(std::slice::from_ref(goal)).next().is_some(), "[goals.{goal}] is unreachable: it suits nobody");
    }
    for (name, rule) in &pack.rules {
        for (other, _) in
            pack.rules.iter().filter(|(other, other_rule)| *other > name && sets_the_same(rule, other_rule))
        {
            for (one, two) in SPREAD.iter().flat_map(|one| SPREAD.map(|two| (*one, two))) {
                let pair = [version(pack, name, one), version(pack, other, two)];
                let both = |case: &&Case| pair.iter().all(|ruling| ruling.applies(case, &case.names()) == Some(true));
                if let Some(case) = pool.of(&rule.goals).find(both) {
                    bail!("[rules.{name}] contradicts [rules.{other}]: both set the amount of one `{}`", case.goal);
                }
            }
        }
    }
    for (name, rule) in &pack.rules {
        let decides = |place| {
            let company =
                pack.rules.iter().filter(|(other, other_rule)| *other != name && is_needed(rule, other, other_rule));
            let without = Policy::of(company.map(|(other, _)| version(pack, other, 1)));
            without.with(name, Some(version(pack, name, place))).witness(&without, pack, pool.of(&rule.goals)).is_some()
        };
        ensure!(SPREAD.into_iter().any(decides), "[rules.{name}] is unreachable: it changes no customer's answer");
    }
    Ok(())
}

fn version(pack: &Pack, name: &str, place: usize) -> Ruling {
    let values = &pack.rules[name].values;
    Ruling::of(pack, name, values.values().map(|all| (all.len() - 1) * place / 2).collect())
}

fn sets_the_same(one: &Rule, other: &Rule) -> bool {
    matches!((&one.effect, &other.effect), (Effect::Amount(Step::Sets, a, _), Effect::Amount(Step::Sets, b, _)) if a == b)
}

/// Whether the other rule is always there, or gives this one something to act on.
fn is_needed(rule: &Rule, name: &String, other: &Rule) -> bool {
    other.always
        || matches!(other.effect, Effect::Amount(Step::Sets | Step::Adds, ..))
        || matches!(&rule.effect, Effect::Lifts(lifted) if lifted.contains(name))
}
