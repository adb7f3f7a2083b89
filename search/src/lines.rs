//! Judges the lines that a file shares with a body. They find a copy whatever stands before, after
//! and between its lines: the signs of a diff, comment marks, prompts, line numbers, or the columns
//! of a log.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::RUN;
use super::index::{Hit, Sought};

/// The most tokens of other text that may stand between two lines of a copy.
const MAX_GAP: usize = 64;

/// Pieces that follow each other in the file as they do in the body.
struct Chain<'a> {
    hits: Vec<&'a Hit>,
    /// The chain's tokens in the file, with the gaps.
    tokens: Range<usize>,
}

/// The bytes of the first copy of `body` in the file. A copy is a group of chains that lie near
/// each other, and together hold `body.needed` of the body's weight.
pub fn copy_among(body: &Sought, hits: &[Hit]) -> Option<Range<usize>> {
    let weight = |hit: &Hit| body.pieces[hit.position].weight;
    if hits.iter().map(weight).sum::<usize>() < body.needed {
        return None;
    }
    let chains = chains(body, hits);
    (0..chains.len()).find_map(|first| {
        let stretch: Vec<_> = near(body, &chains[first..])
            .iter()
            .flat_map(|chain| &chain.hits)
            .collect();
        let in_body: BTreeMap<_, _> = stretch
            .iter()
            .map(|hit| (hit.position, weight(hit)))
            .collect();
        let in_file: BTreeMap<_, _> = stretch.iter().map(|hit| (hit.token, weight(hit))).collect();
        // Count in the body and in the file, so that one line of the file does not match ten equal
        // lines of the body.
        let held = in_body.values().sum::<usize>().min(in_file.values().sum());
        let end = stretch.iter().map(|hit| hit.span.end).max()?;
        (held >= body.needed).then(|| stretch[0].span.start..end)
    })
}

/// Joins hits on consecutive lines, in the order of their starts. A chain that is shorter than a
/// run may be chance, and is left out.
fn chains<'a>(body: &Sought, hits: &'a [Hit]) -> Vec<Chain<'a>> {
    let mut chains: Vec<Chain> = Vec::new();
    // For each piece, the latest chain that ends just before it.
    let mut waiting = HashMap::<usize, usize>::new();
    for hit in hits {
        let end = hit.token + body.pieces[hit.position].length;
        let reaches = |&chain: &usize| {
            (0..=MAX_GAP).contains(&hit.token.wrapping_sub(chains[chain].tokens.end))
        };
        let number = match waiting.get(&hit.position).copied().filter(reaches) {
            Some(number) => {
                waiting.remove(&hit.position);
                number
            }
            None => {
                chains.push(Chain {
                    hits: Vec::new(),
                    tokens: hit.token..end,
                });
                chains.len() - 1
            }
        };
        chains[number].hits.push(hit);
        chains[number].tokens.end = end;
        waiting.insert(hit.position + 1, number);
    }
    chains.retain(|chain| {
        chain
            .hits
            .iter()
            .map(|hit| body.pieces[hit.position].length)
            .sum::<usize>()
            >= RUN
    });
    chains.sort_by_key(|chain| chain.tokens.start);
    chains
}

/// The first chain, and those after it that can belong to the same copy.
fn near<'a, 'b>(body: &Sought, chains: &'a [Chain<'b>]) -> &'a [Chain<'b>] {
    let mut foreign = 0;
    let mut end = chains[0].tokens.start;
    let belongs = |chain: &&Chain| {
        foreign += chain.tokens.start.saturating_sub(end);
        end = end.max(chain.tokens.end);
        foreign <= body.counts.len() + MAX_GAP
    };
    // Bounds the work in a file that repeats one line without end.
    let most = 2 * body.pieces.len();
    &chains[..chains.iter().take(most).take_while(belongs).count()]
}
