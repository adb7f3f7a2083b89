//! How long a submission may take, by what the reference solution takes on this machine.

use std::time::Duration;

use anyhow::Result;

use crate::task::{Grader, Task};

/// Leaves room for a solution that is slower than the reference, on a machine that has become
/// busier.
const FULL: Allowance = Allowance {
    spare_seconds: 30,
    times: 10,
};
/// A run that is out of time is repeated anyway, so the first need not wait as long.
const FIRST: Allowance = Allowance {
    spare_seconds: 10,
    times: 3,
};
/// The limit of a first run, where the reference has not been timed.
const UNTIMED_SECONDS: u32 = 20;

#[derive(Clone, Copy)]
pub struct Patience {
    /// The limit in the task's plan.
    own_seconds: u32,
    is_fixed: bool,
}

struct Allowance {
    spare_seconds: u32,
    times: u32,
}

impl Patience {
    pub fn of(task: &Task) -> Result<Self> {
        // The statement of an `agent` task promises each conversation its time.
        let is_fixed = task.has_given_timeout()? || task.evidence.grader == Grader::Conversations;
        Ok(Self {
            own_seconds: task.plan()?.timeout_seconds,
            is_fixed,
        })
    }

    pub fn for_first_run(self, reference: Option<Duration>) -> u32 {
        if self.is_fixed {
            return self.own_seconds;
        }
        reference
            .map_or(UNTIMED_SECONDS, |took| FIRST.beyond(took))
            .min(self.own_seconds)
    }

    /// The task's own limit is the most, unless it would leave the reference itself little room on
    /// this machine.
    pub fn in_full(self, reference: Duration) -> u32 {
        if self.is_fixed {
            return self.own_seconds;
        }
        let most = self.own_seconds.max(whole_seconds(reference * FIRST.times));
        FULL.beyond(reference).min(most)
    }
}

impl Allowance {
    fn beyond(&self, reference: Duration) -> u32 {
        whole_seconds(reference * self.times).saturating_add(self.spare_seconds)
    }
}

fn whole_seconds(time: Duration) -> u32 {
    time.as_secs_f64().ceil() as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_follows_the_reference_up_to_the_tasks_own() {
        let patience = Patience {
            own_seconds: 300,
            is_fixed: false,
        };
        let limits = |seconds| {
            let reference = Duration::from_secs(seconds);
            (
                patience.for_first_run(Some(reference)),
                patience.in_full(reference),
            )
        };
        assert_eq!(
            [limits(3), limits(60), limits(200)],
            [(19, 60), (190, 300), (300, 600)]
        );
        assert_eq!(patience.for_first_run(None), 20);
    }

    #[test]
    fn a_given_limit_is_neither_lowered_nor_raised() {
        let patience = Patience {
            own_seconds: 100,
            is_fixed: true,
        };
        for reference in [1, 90].map(Duration::from_secs) {
            assert_eq!(
                (
                    patience.for_first_run(Some(reference)),
                    patience.in_full(reference)
                ),
                (100, 100)
            );
        }
    }
}
