//! Picks the customers' requests: one at least for each way of being wrong, and then a spread of others.

use fastrand::Rng;

use super::Business;
use super::policy::Policy;
use super::world::{Case, Pool};

const GRADED: usize = 48;
const PRACTICE: usize = 14;
/// Of so many cases that show a mistake, the one that shows the most others is taken.
const RIVALS: usize = 4;
/// So many more meet each rule that the client holds, or a lucky guess would cost little.
const HELD: usize = 2;
/// At most one request in so many is answered well by granting it for nothing.
const PLAIN: usize = 4;

/// The goals in which a mistake can show, and whether a case shows it.
type Mistake<'a> = (Vec<String>, Box<dyn Fn(&Case) -> bool + 'a>);

impl Business<'_> {
    pub fn graded_cases(&self, pool: &Pool, rng: &mut Rng) -> Vec<Case> {
        let pack = self.pack;
        let policy = &self.drawn.policy;
        let mut mistakes: Vec<Mistake> = Vec::new();
        for change in &self.drawn.changes {
            let goals = &pack.rules[&change.rule].goals;
            let shows =
                |case: &Case| goals.contains(&case.goal) && policy.mistake(&change.policy, pack, case).is_some();
            mistakes.push((goals.clone(), Box::new(shows)));
        }
        mistakes.extend(self.defect_mistakes());
        let mut cases = cover(&mistakes, pool, |_| true, rng);

        for change in
            self.drawn.changes.iter().filter(|change| change.ruling.is_none() && self.drawn.held.contains(&change.rule))
        {
            let others = pool.mixed(&pack.rules[&change.rule].goals, rng.usize(..1000));
            cases.extend(
                others.filter(|other| policy.mistake(&change.policy, pack, other).is_some()).take(HELD).cloned(),
            );
        }

        let is_telling = |case: &&Case| policy.mistake(&Policy::default(), pack, case).is_some();
        let plain = cases.len() - cases.iter().filter(is_telling).count();
        let more = GRADED.max(PLAIN * plain).saturating_sub(cases.len());
        cases.extend(pool.mixed(&self.goals(), rng.usize(..1000)).filter(is_telling).take(more).cloned());
        cases
    }

    pub fn practice_cases(&self, pool: &Pool, rng: &mut Rng) -> Vec<Case> {
        let mut cases = cover(&self.defect_mistakes(), pool, |case| self.is_on_paper(case), rng);
        let others = pool.mixed(&self.goals(), rng.usize(..1000)).filter(|other| self.is_on_paper(other));
        cases.extend(others.take(PRACTICE.saturating_sub(cases.len()).max(self.pack.goals.len())).cloned());
        cases
    }

    /// Whether its answer gives away nothing that only the client knows.
    pub fn is_on_paper(&self, case: &Case) -> bool {
        let right = self.drawn.policy.decide(self.pack, case);
        right.is_some() && right == self.drawn.on_paper().decide(self.pack, case)
    }

    pub fn goals(&self) -> Vec<String> {
        self.pack.goals.keys().cloned().collect()
    }

    fn defect_mistakes(&self) -> Vec<Mistake<'_>> {
        let policy = &self.drawn.policy;
        let all = self.defects.iter();
        all.map(|defect| (defect.goals(policy), Box::new(|case: &Case| defect.misleads(self.pack, policy, case)) as _))
            .collect()
    }
}

fn cover(mistakes: &[Mistake], pool: &Pool, is_fit: impl Fn(&Case) -> bool, rng: &mut Rng) -> Vec<Case> {
    let mut open = Vec::from_iter(mistakes);
    let mut cases = Vec::new();
    while let Some((goals, shows)) = open.pop() {
        let rivals = pool.mixed(goals, rng.usize(..1000)).filter(|rival| shows(rival) && is_fit(rival)).take(RIVALS);
        if let Some(case) = rivals.max_by_key(|case| open.iter().filter(|wanted| wanted.1(case)).count()) {
            open.retain(|wanted| !wanted.1(case));
            cases.push(case.clone());
        }
    }
    cases
}
