//! Parts a set in two, so that no source and no code lies on both sides.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use petgraph::unionfind::UnionFind;
use rayon::prelude::*;

use super::Listed;
use crate::digest::Digest;
use crate::fault::fail;
use crate::likeness::Written;
use crate::task;

const READ_AT_ONCE: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Side {
    Train,
    Test,
}

/// Tasks that share a project's name, a revision, a `content_hash` or a stretch of code stay together.
pub fn sides(tasks: &[Listed], test_share: f64, seed: u64) -> Result<Vec<Side>> {
    let (mut kin, mut first_with) = (UnionFind::new(tasks.len()), HashMap::<u64, usize>::new());
    let marks = |Listed { folder, evidence }: &Listed| -> Result<Vec<u64>> {
        let names = [evidence.project(), &evidence.source.spec, &evidence.source.revision, &evidence.content_hash];
        let code = Written::of_patch(&task::read_solution(folder)?).marks();
        Ok(names.iter().map(|name| Digest::default().with(name).number()).chain(code).collect())
    };
    for (round, some) in tasks.chunks(READ_AT_ONCE).enumerate() {
        let all = some.par_iter().map(marks).collect::<Result<Vec<_>>>()?;
        for (number, own) in (round * READ_AT_ONCE..).zip(all) {
            own.into_iter().for_each(|mark| _ = kin.union(*first_with.entry(mark).or_insert(number), number));
        }
    }
    let mut groups = BTreeMap::<usize, Vec<usize>>::new();
    (0..tasks.len()).for_each(|number| groups.entry(kin.find_mut(number)).or_default().push(number));
    let mut groups: Vec<_> = groups.into_values().collect();
    if groups.len() < 2 {
        fail!(Usage, "all tasks of the set share a source or code, so it cannot be split; mine another source");
    }
    groups.sort_by_cached_key(|it| {
        Digest::default().with(seed.to_le_bytes()).with(tasks[it[0]].evidence.project()).number()
    });

    let wanted = test_share * tasks.len() as f64;
    let miss = |taken: usize| (taken as f64 - wanted).abs();
    let (mut test, mut taken) = (Vec::new(), 0);
    for group in &groups {
        if miss(taken + group.len()) < miss(taken) && taken + group.len() < tasks.len() {
            taken += group.len();
            test.push(group);
        }
    }
    test.extend(groups.iter().min_by_key(|it| it.len()).filter(|_| taken == 0 && wanted > 0.0));
    let mut sides = vec![Side::Train; tasks.len()];
    test.into_iter().flatten().for_each(|&number| sides[number] = Side::Test);
    Ok(sides)
}
