//! Confidence intervals for means over tasks, where the tasks of one source tend to stand or fall
//! together.

use std::collections::BTreeMap;

use serde::Serialize;
use statrs::distribution::{ContinuousCDF as _, StudentsT};

/// A task's value, and its source.
pub type Sample<'a> = (f64, &'a str);

/// A mean with its 95% interval.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Estimate {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

struct Spread {
    mean: f64,
    /// The variance of the mean: the larger of that by sources and that by tasks.
    variance: f64,
    groups: f64,
    /// `None` for a single task.
    student: Option<StudentsT>,
}

/// Wilson's interval, for as many independent tasks as would give the same variance. Values lie
/// from 0 to 1.
pub fn share(samples: &[Sample]) -> Estimate {
    let Spread {
        mean,
        variance,
        groups,
        student,
    } = spread(samples);
    let Some(t) = student.map(|distribution| distribution.inverse_cdf(0.975)) else {
        return Estimate {
            mean,
            low: 0.0,
            high: 1.0,
        };
    };
    let effective_size = if variance > 1e-15 {
        (mean * (1.0 - mean) / variance).min(samples.len() as f64)
    } else {
        groups
    };
    let shrinkage = t * t / effective_size;
    let half_width = (shrinkage * mean * (1.0 - mean) + shrinkage * shrinkage / 4.0).sqrt();
    let bound = |sign: f64| {
        ((mean + shrinkage / 2.0 + sign * half_width) / (1.0 + shrinkage)).clamp(0.0, 1.0)
    };
    Estimate {
        mean,
        low: bound(-1.0),
        high: bound(1.0),
    }
}

/// One share less another that was measured on other tasks, with Newcombe's interval.
pub fn gap(one: Estimate, other: Estimate) -> Estimate {
    let mean = one.mean - other.mean;
    Estimate {
        mean,
        low: mean - (one.mean - one.low).hypot(other.high - other.mean),
        high: mean + (one.high - one.mean).hypot(other.mean - other.low),
    }
}

/// The mean of paired differences, from -1 to 1, and the two-sided p-value of its being 0.
pub fn difference(samples: &[Sample]) -> (Estimate, f64) {
    let Spread {
        mean,
        variance,
        groups,
        student,
    } = spread(samples);
    let around = |half_width: f64| Estimate {
        mean,
        low: (mean - half_width).max(-1.0),
        high: (mean + half_width).min(1.0),
    };
    match student.filter(|_| variance > 1e-15) {
        Some(distribution) => (
            around(distribution.inverse_cdf(0.975) * variance.sqrt()),
            2.0 * distribution.sf(mean.abs() / variance.sqrt()),
        ),
        // All differences are equal, and chance could still have hidden some sources that go the
        // other way.
        None => {
            let unseen = 1.0 - 0.025_f64.powf(1.0 / groups.max(1.0));
            let estimate = Estimate {
                mean,
                low: mean - unseen * (1.0 + mean),
                high: mean + unseen * (1.0 - mean),
            };
            (
                estimate,
                if mean == 0.0 {
                    1.0
                } else {
                    (2.0 * 0.5_f64.powf(groups)).min(1.0)
                },
            )
        }
    }
}

/// With one source the tasks are the groups, and the result speaks of that source alone.
fn spread(samples: &[Sample]) -> Spread {
    let number = samples.len().max(1) as f64;
    let mean = samples.iter().map(|(value, _)| value).sum::<f64>() / number;
    let mut sums = BTreeMap::<&str, f64>::new();
    for (value, source) in samples.iter() {
        *sums.entry(source).or_default() += value - mean;
    }
    let variance = |residuals: Vec<f64>| {
        let groups = residuals.len() as f64;
        groups / (groups - 1.0).max(1.0)
            * residuals
                .iter()
                .map(|residual| residual * residual)
                .sum::<f64>()
            / (number * number)
    };
    let groups = if sums.len() > 1 {
        sums.len() as f64
    } else {
        number
    };
    let by_task = variance(samples.iter().map(|(value, _)| value - mean).collect());
    let variance = variance(sums.into_values().collect()).max(by_task);
    Spread {
        mean,
        variance,
        groups,
        student: StudentsT::new(0.0, 1.0, groups - 1.0).ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Newcombe's own example (1998, table II): 56 of 70 against 48 of 80, from their Wilson intervals.
    #[test]
    fn a_gap_has_the_published_interval() {
        let one = Estimate {
            mean: 0.8,
            low: 0.6918,
            high: 0.8770,
        };
        let other = Estimate {
            mean: 0.6,
            low: 0.4905,
            high: 0.7004,
        };
        let Estimate { mean, low, high } = gap(one, other);
        for (found, expected) in [(mean, 0.2), (low, 0.0524), (high, 0.3339)] {
            assert!((found - expected).abs() < 2e-4, "{found} for {expected}");
        }
    }
}
