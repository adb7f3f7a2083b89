//! Judges the runs of tokens that a file shares with a body. They find a copy whatever its layout.

use std::collections::HashMap;
use std::ops::Range;

use super::index::{Hit, Sought};

/// The first stretch, at most twice as long as the body, that holds enough of it. Each hit has
/// `length` tokens.
pub fn copy_among(body: &Sought, hits: &[Hit], length: usize) -> Option<Range<usize>> {
    if hits.len() * length < body.needed {
        return None;
    }
    let mut in_body = HashMap::<usize, usize>::new();
    let mut in_file = HashMap::<usize, usize>::new();
    let mut first = 0;
    for hit in hits {
        let mut tally = |hit: &Hit, change: isize| {
            for offset in (0..length).filter(|offset| body.counts[hit.position + offset]) {
                for (map, key) in [
                    (&mut in_body, hit.position + offset),
                    (&mut in_file, hit.token + offset),
                ] {
                    match map
                        .remove(&key)
                        .unwrap_or_default()
                        .saturating_add_signed(change)
                    {
                        0 => {}
                        number => {
                            map.insert(key, number);
                        }
                    }
                }
            }
        };
        tally(hit, 1);
        while hits[first].token + 2 * body.counts.len() < hit.token {
            tally(&hits[first], -1);
            first += 1;
        }
        // Count in the body and in the file, so that one line of the file does not match ten equal
        // lines of the body.
        if in_body.len().min(in_file.len()) >= body.needed {
            let end = hits[first].token + 2 * body.counts.len();
            let last = hits.iter().take_while(|hit| hit.token <= end).last()?;
            return Some(hits[first].span.start..last.span.end);
        }
    }
    None
}
