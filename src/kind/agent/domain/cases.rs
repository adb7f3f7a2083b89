//! Picks the customers' requests: at least one that exposes each possible mistake, and then a
//! spread of others.

use fastrand::Rng;

use super::Business;
use super::policy::Policy;
use super::world::{Case, Pool};

const GRADED_CASES: usize = 48;
const PRACTICE_CASES: usize = 14;
/// How many cases that expose a mistake are compared. The one that exposes the most other mistakes
/// is taken.
const CASES_COMPARED: usize = 4;
/// Extra cases for each rule that only the client knows. With fewer, a lucky guess would cost
/// little.
const CASES_PER_HELD_RULE: usize = 2;
/// An agent that knows no rule may answer at most one in this many cases correctly.
const CASES_PER_TRIVIAL_ONE: usize = 4;

/// One way in which an agent can be wrong.
struct Mistake<'a> {
    /// The goals whose cases can expose it.
    goals: Vec<String>,
    is_exposed_by: Box<dyn Fn(&Case) -> bool + 'a>,
}

impl Business<'_> {
    pub fn graded_cases(&self, pool: &Pool, rng: &mut Rng) -> Vec<Case> {
        let mut mistakes = self.policy_mistakes();
        mistakes.extend(self.api_mistakes());
        let mut cases = cover(&mistakes, pool, |_| true, rng);
        cases.extend(self.cases_of_held_rules(pool, rng));

        let needs_a_rule = |case: &&Case| self.exposes(case, &Policy::default());
        let trivial = cases.len() - cases.iter().filter(needs_a_rule).count();
        let wanted = GRADED_CASES.max(CASES_PER_TRIVIAL_ONE * trivial);
        let missing = wanted.saturating_sub(cases.len());
        let others = pool.shuffled(&self.goals(), rng).filter(needs_a_rule);
        cases.extend(others.take(missing).cloned());
        cases
    }

    pub fn practice_cases(&self, pool: &Pool, rng: &mut Rng) -> Vec<Case> {
        let is_public = |case: &Case| self.is_decided_by_records(case);
        let mut cases = cover(&self.api_mistakes(), pool, is_public, rng);
        let missing = PRACTICE_CASES
            .saturating_sub(cases.len())
            .max(self.pack.goals.len());
        let others = pool
            .shuffled(&self.goals(), rng)
            .filter(|case| is_public(case));
        cases.extend(others.take(missing).cloned());
        cases
    }

    /// Whether the right answer to a case gives away nothing that only the client knows.
    pub fn is_decided_by_records(&self, case: &Case) -> bool {
        let right = self.drawn.policy.decide(self.pack, case);
        right.is_some() && right == self.drawn.as_recorded().decide(self.pack, case)
    }

    pub fn goals(&self) -> Vec<String> {
        self.pack.goals.keys().cloned().collect()
    }

    /// Whether an agent that follows `policy` answers this case wrongly.
    fn exposes(&self, case: &Case, policy: &Policy) -> bool {
        self.drawn.policy.mistake(policy, self.pack, case).is_some()
    }

    fn cases_of_held_rules(&self, pool: &Pool, rng: &mut Rng) -> Vec<Case> {
        let mut cases = Vec::new();
        for wrong in &self.drawn.wrong_policies {
            let lacks_held_rule = wrong.version.is_none() && self.drawn.held.contains(&wrong.rule);
            if lacks_held_rule {
                let goals = &self.pack.rules[&wrong.rule].goals;
                let exposing = pool
                    .shuffled(goals, rng)
                    .filter(|case| self.exposes(case, &wrong.policy));
                cases.extend(exposing.take(CASES_PER_HELD_RULE).cloned());
            }
        }
        cases
    }

    fn policy_mistakes(&self) -> Vec<Mistake<'_>> {
        let mut mistakes = Vec::new();
        for wrong in &self.drawn.wrong_policies {
            let goals = &self.pack.rules[&wrong.rule].goals;
            let is_exposed_by =
                move |case: &Case| goals.contains(&case.goal) && self.exposes(case, &wrong.policy);
            mistakes.push(Mistake {
                goals: goals.clone(),
                is_exposed_by: Box::new(is_exposed_by),
            });
        }
        mistakes
    }

    fn api_mistakes(&self) -> Vec<Mistake<'_>> {
        let policy = &self.drawn.policy;
        let mut mistakes = Vec::new();
        for fault in &self.faults {
            let is_exposed_by = move |case: &Case| fault.misleads(self.pack, policy, case);
            mistakes.push(Mistake {
                goals: fault.goals(policy),
                is_exposed_by: Box::new(is_exposed_by),
            });
        }
        mistakes
    }
}

/// Greedily picks a few allowed cases that together expose all `mistakes`.
fn cover(
    mistakes: &[Mistake],
    pool: &Pool,
    is_allowed: impl Fn(&Case) -> bool,
    rng: &mut Rng,
) -> Vec<Case> {
    let mut unexposed = Vec::from_iter(mistakes);
    let mut cases = Vec::new();
    while let Some(mistake) = unexposed.pop() {
        let is_candidate = |case: &&Case| (mistake.is_exposed_by)(case) && is_allowed(case);
        let candidates = pool
            .shuffled(&mistake.goals, rng)
            .filter(is_candidate)
            .take(CASES_COMPARED);
        let others_exposed = |case: &&Case| {
            unexposed
                .iter()
                .filter(|other| (other.is_exposed_by)(case))
                .count()
        };
        if let Some(case) = candidates.max_by_key(others_exposed) {
            unexposed.retain(|other| !(other.is_exposed_by)(case));
            cases.push(case.clone());
        }
    }
    cases
}
