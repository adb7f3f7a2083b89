//! Finds the mistakes in a pack that only a sample of customers shows: goals and rules that nobody
//! meets, and rules that contradict each other.

use anyhow::{Result, bail, ensure};

use super::{Effect, Pack, Rule, Step};
use crate::kind::agent::domain::policy::{Policy, RuleVersion};
use crate::kind::agent::domain::world::{Case, Pool};

/// The values of a rule that are tried, in halves of their lists: the middle, the first and the
/// last.
const POSITIONS: [usize; 3] = [MIDDLE, 0, 2];
const MIDDLE: usize = 1;

pub fn check_with_customers(pack: &Pack) -> Result<()> {
    let pool = Pool::draw(pack, &mut fastrand::Rng::with_seed(0));
    for goal in pack.goals.keys() {
        let is_reachable = pool.of(std::slice::from_ref(goal)).next().is_some();
        ensure!(
            is_reachable,
            "[goals.{goal}] is unreachable: it suits nobody"
        );
    }
    for (name, rule) in &pack.rules {
        for (other_name, other) in &pack.rules {
            if other_name > name
                && set_the_same_amount(rule, other)
                && let Some(case) = case_under_both(pack, &pool, name, other_name)
            {
                bail!(
                    "[rules.{name}] contradicts [rules.{other_name}]: \
                     both set the amount of one `{}`",
                    case.goal
                );
            }
        }
    }
    for name in pack.rules.keys() {
        ensure!(
            decides_something(pack, &pool, name),
            "[rules.{name}] is unreachable: it changes no customer's answer"
        );
    }
    Ok(())
}

fn case_under_both<'first>(
    pack: &Pack,
    pool: &'first Pool,
    one: &str,
    other: &str,
) -> Option<&'first Case> {
    let mut pairs = POSITIONS
        .into_iter()
        .flat_map(|first| POSITIONS.map(|second| (first, second)));
    pairs.find_map(|(first, second)| {
        let rules = [version(pack, one, first), version(pack, other, second)];
        let both_apply = |case: &&Case| {
            rules
                .iter()
                .all(|rule| rule.applies(case, &case.names()) == Some(true))
        };
        pool.of(&pack.rules[one].goals).find(both_apply)
    })
}

fn decides_something(pack: &Pack, pool: &Pool, name: &str) -> bool {
    let rule = &pack.rules[name];
    let needed = pack
        .rules
        .iter()
        .filter(|(other_name, other)| *other_name != name && is_needed(rule, other_name, other));
    let without = Policy::of(needed.map(|(other_name, _)| version(pack, other_name, MIDDLE)));
    POSITIONS.into_iter().any(|position| {
        let with = without.with(name, Some(version(pack, name, position)));
        with.differs_from(&without, pack, pool.of(&rule.goals))
    })
}

fn version(pack: &Pack, name: &str, position: usize) -> RuleVersion {
    let values = &pack.rules[name].values;
    RuleVersion::of(
        pack,
        name,
        values
            .values()
            .map(|values| (values.len() - 1) * position / 2)
            .collect(),
    )
}

fn set_the_same_amount(one: &Rule, other: &Rule) -> bool {
    matches!((&one.effect, &other.effect), (Effect::Amount(Step::Sets, first, _), Effect::Amount(Step::Sets, second, _)) if first == second)
}

/// Whether the other rule is always there, or gives this one something to act on.
fn is_needed(rule: &Rule, name: &String, other: &Rule) -> bool {
    other.always
        || matches!(other.effect, Effect::Amount(Step::Sets | Step::Adds, ..))
        || matches!(&rule.effect, Effect::Lifts(lifted) if lifted.contains(name))
}
