//! Where one source stands, in words: its step, how far that has come, and how long it may still
//! take.

use std::time::{Duration, Instant};

use crate::base::meter::Count;
use crate::pipeline::Event;
use crate::task::Stage;

/// A log hears of a silent source after a quarter of the time that its stage has taken, within
/// these bounds.
const SHORTEST_SILENCE: Duration = Duration::from_secs(10);
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

pub struct Status {
    stage: Stage,
    stage_began: Instant,
    /// A step within the stage that counts its own work.
    step: Option<Tally>,
    /// The tasks of this stage. Its count includes those of earlier kinds.
    tasks: Tally,
    dropped: usize,
    pub last_printed: Instant,
}

/// A count, and where and when it started.
struct Tally {
    count: Count,
    first_done: u64,
    began: Instant,
}

impl Status {
    pub fn new(now: Instant) -> Self {
        let tasks = Count {
            activity: activity(Stage::Gates).into(),
            done: 0,
            total: 0,
            unit: "tasks".into(),
        };
        let tasks = Tally::new(tasks, now);
        Self {
            stage: Stage::Source,
            stage_began: now,
            step: None,
            tasks,
            dropped: 0,
            last_printed: now,
        }
    }

    pub fn update(&mut self, event: &Event, now: Instant) {
        match event {
            // A cluster begins again with a source whose worker was lost.
            Event::Reached(Stage::Source) => *self = Self::new(now),
            Event::Reached(stage) => {
                self.stage = *stage;
                self.stage_began = now;
                self.step = None;
                self.tasks = Tally::new(self.tasks.count.clone(), now);
            }
            Event::Counted(None) => self.step = None,
            Event::Counted(Some(count)) => match &mut self.step {
                Some(step) if step.goes_on_with(count) => step.count = count.clone(),
                _ => self.step = Some(Tally::new(count.clone(), now)),
            },
            Event::Planned(total) => self.tasks.count.total = *total as u64,
            Event::Kept { is_new, .. } => {
                self.tasks.count.done += 1;
                // A task that the set already had took no time, and must not speed up the estimate.
                self.tasks.first_done += u64::from(!is_new);
            }
            Event::Dropped { .. } => self.dropped += 1,
            _ => {}
        }
    }

    pub fn describe(&self, now: Instant) -> String {
        if self.stage == Stage::Gates && self.tasks.count.total > 0 {
            let dropped = if self.dropped > 0 {
                format!("; {} dropped", self.dropped)
            } else {
                String::new()
            };
            return self.tasks.describe(now) + &dropped;
        }
        match &self.step {
            Some(step) => step.describe(now),
            None => format!(
                "{}, for {}",
                activity(self.stage),
                rounded(now - self.stage_began)
            ),
        }
    }

    /// Whether a log is owed a sign of life.
    pub fn is_overdue(&self, now: Instant) -> bool {
        let allowed = ((now - self.stage_began) / 4).clamp(SHORTEST_SILENCE, LONGEST_SILENCE);
        now - self.last_printed >= allowed
    }
}

impl Tally {
    fn new(count: Count, now: Instant) -> Self {
        Self {
            first_done: count.done,
            count,
            began: now,
        }
    }

    fn goes_on_with(&self, next: &Count) -> bool {
        next.activity == self.count.activity
            && next.total == self.count.total
            && next.done >= self.count.done
    }

    fn describe(&self, now: Instant) -> String {
        let Count {
            activity,
            done,
            total,
            unit,
        } = &self.count;
        let elapsed = now - self.began;
        let mut text = format!(
            "{activity}, for {}: {done} of {total} {unit}",
            rounded(elapsed)
        );
        if *done > self.first_done && done < total {
            let seconds_each = elapsed.as_secs_f64() / (done - self.first_done) as f64;
            let left = Duration::from_secs_f64((seconds_each * (total - done) as f64).max(1.0));
            text += &format!(", about {} left", rounded(left));
        }
        text
    }
}

pub fn activity(stage: Stage) -> &'static str {
    match stage {
        Stage::Source => "fetching",
        Stage::License => "reading its licence",
        Stage::Environment => "building its environment",
        Stage::Baseline => "tracing its tests",
        Stage::Cut => "planning cuts",
        Stage::Gates => "proving tasks",
    }
}

fn rounded(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", (seconds + 30) / 60),
        seconds => format!("{:.1} h", seconds as f64 / 3600.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tests_done(activity: &str, done: u64) -> Event {
        Event::Counted(Some(Count {
            activity: activity.into(),
            done,
            total: 1000,
            unit: "tests".into(),
        }))
    }

    /// The description at the time of the last event. Each event has its second.
    fn after(events: &[(u64, Event)]) -> String {
        let start = Instant::now();
        let mut status = Status::new(start);
        let mut now = start;
        for (second, event) in events {
            now = start + Duration::from_secs(*second);
            status.update(event, now);
        }
        status.describe(now)
    }

    #[test]
    fn a_step_is_estimated_from_its_own_pace() {
        let mut events = vec![
            (0, Event::Reached(Stage::Baseline)),
            (30, tests_done("tracing its tests", 0)),
        ];
        assert_eq!(
            after(&events),
            "tracing its tests, for 0 s: 0 of 1000 tests"
        );
        events.push((90, tests_done("tracing its tests", 100)));
        assert_eq!(
            after(&events),
            "tracing its tests, for 60 s: 100 of 1000 tests, about 9 min left"
        );
        events.push((600, tests_done("repeating its tests", 200)));
        events.push((610, tests_done("repeating its tests", 600)));
        assert_eq!(
            after(&events),
            "repeating its tests, for 10 s: 600 of 1000 tests, about 10 s left"
        );
    }

    #[test]
    fn a_stage_without_a_count_gives_its_time() {
        let events = [
            (5, Event::Reached(Stage::Environment)),
            (305, Event::Counted(None)),
        ];
        assert_eq!(after(&events), "building its environment, for 5 min");
    }

    #[test]
    fn proving_is_estimated_from_the_new_tasks_alone() {
        let kept = |is_new| Event::Kept {
            id: String::new(),
            is_new,
        };
        let events = [
            (0, Event::Reached(Stage::Gates)),
            (0, Event::Planned(5)),
            (0, kept(false)),
            (20, kept(true)),
        ];
        assert_eq!(
            after(&events),
            "proving tasks, for 20 s: 2 of 5 tasks, about 60 s left"
        );
    }

    #[test]
    fn a_log_gets_a_line_a_minute_at_least_and_few_more() {
        let start = Instant::now();
        let mut status = Status::new(start);
        let mut printed = Vec::new();
        for second in 1..=14 * 60 {
            let now = start + Duration::from_secs(second);
            if status.is_overdue(now) {
                status.last_printed = now;
                printed.push(second);
            }
        }
        assert_eq!(printed[0], 10);
        assert!(printed.windows(2).all(|pair| pair[1] - pair[0] <= 60));
        assert!(printed.len() < 25, "{printed:?}");
    }
}
