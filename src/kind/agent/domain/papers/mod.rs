//! The company's records: which of them says what about each rule, and who had the right to.

mod genres;
mod log;
mod pdf;
mod screenshot;
mod staff;

use std::collections::BTreeMap;

use anyhow::Result;
use fastrand::Rng;
use serde::Serialize;

pub use self::staff::{GENERAL, Post, Staff};
use super::Business;
use super::phrases::{dollars, fill, pick, say, written};
use crate::base::digest::Digest;
use crate::base::tree::Tree;

/// The company meets every fortnight. The handbook is of slot 0, and today is slot `SLOTS`.
const SLOTS: i64 = 30;
const HANDBOOK: &str = "records/handbook.pdf";

/// A rule as the records treat it.
pub struct Matter {
    pub name: String,
    pub area: String,
    pub topic: String,
    /// Nothing if it was withdrawn.
    pub truth: Option<Reading>,
    pub others: Vec<Reading>,
    pub is_held: bool,
}

pub struct Reading {
    pub line: String,
    pub sentences: Vec<String>,
}

/// What the ledger knows of one statement in the records.
#[derive(Serialize)]
pub struct Claim {
    rule: String,
    area: String,
    /// Nothing if it says that the rule is withdrawn.
    pub line: Option<String>,
    /// Empty for the handbook.
    pub author: String,
    date: String,
    /// Nothing if it is a remark, or a proposal that was turned down.
    effective: Option<String>,
    /// Each a record and a passage of it. Together they say all of the above.
    quotes: Vec<(String, String)>,
}

pub struct Papers<'a> {
    business: &'a Business<'a>,
    rng: Rng,
    pub files: Tree,
    pub claims: Vec<Claim>,
    /// For each rule that the client holds, a record that points to it.
    pub leads: BTreeMap<String, (String, String)>,
    /// Paragraphs by area.
    handbook: BTreeMap<String, Vec<String>>,
    /// Items by slot.
    meetings: BTreeMap<i64, Vec<String>>,
}

fn offset(slot: i64) -> i64 {
    14 * (slot - SLOTS)
}

impl<'a> Papers<'a> {
    pub fn write(business: &'a Business, matters: &[Matter], noise: usize, rng: Rng) -> Result<Self> {
        let files = Tree::default();
        let claims = Vec::new();
        let (leads, handbook, meetings) = Default::default();
        let mut papers = Self { business, rng, files, claims, leads, handbook, meetings };
        for matter in matters {
            if matter.is_held {
                papers.lead(matter);
                continue;
            }
            let slot = papers.history(matter, noise);
            for _ in 0..papers.rng.usize(..=noise) {
                papers.decoy(matter, slot)?;
            }
            if let Some(truth) = matter.truth.as_ref().filter(|_| noise > 0 && papers.rng.u8(..4) == 0) {
                let slot = papers.rng.i64(slot + 1..SLOTS);
                papers.remark(matter, truth, slot)?;
            }
        }
        papers.clutter(noise)?;
        papers.finish();
        Ok(papers)
    }

    /// Writes how the rule came to be what it is, and gives the slot since which it has been.
    fn history(&mut self, matter: &Matter, noise: usize) -> i64 {
        let truth = matter.truth.as_ref();
        let first = match self.rng.u8(..10) {
            0..3 if truth.is_some() => truth,
            3..5 if truth.is_some() && matter.area != GENERAL => None,
            _ if noise == 0 => truth.filter(|_| matter.area == GENERAL),
            _ => self.rng.choice(&matter.others),
        };
        if let Some(reading) = first {
            let sentence = self.sentence(matter, Some(reading));
            self.handbook.entry(matter.area.clone()).or_default().push(sentence.clone());
            self.claim(matter, first, "", (offset(0), Some(offset(0))), vec![(HANDBOOK.into(), sentence)]);
        }
        let line = |reading: Option<&Reading>| reading.map(|reading| reading.line.clone());
        if line(first) == line(truth) {
            return 0;
        }
        let slot = self.rng.i64(4..SLOTS - 4);
        let between = matter.others.iter().find(|other| line(Some(other)) != line(first));
        if between.is_some() && self.rng.usize(..4) < noise.saturating_sub(1) {
            let earlier = self.rng.i64(2..slot - 1);
            self.decision(matter, between, &self.business.staff.head(&matter.area, offset(earlier)), earlier, 0);
        }
        let delay = 7 * self.rng.i64(0..=1);
        self.decision(matter, truth, &self.business.staff.head(&matter.area, offset(slot)), slot, delay);
        slot
    }

    /// A newer statement that does not count.
    fn decoy(&mut self, matter: &Matter, since: i64) -> Result<()> {
        let staff = &self.business.staff;
        let slot = self.rng.i64(since + 2..SLOTS);
        let wrong = self.rng.choice(&matter.others);
        let head = staff.head(&matter.area, offset(slot));
        match (self.rng.u8(..6), wrong) {
            (0..2, Some(wrong)) => self.remark(matter, wrong, slot)?,
            (2, Some(_)) => self.ticket(matter, wrong, &head, slot, None),
            (3, _) => {
                let slot = SLOTS - self.rng.i64(1..3);
                let beyond = self.rng.i64(10..60);
                self.decision(matter, wrong, &staff.head(&matter.area, offset(slot)), slot, beyond - offset(slot));
            }
            _ => {
                let outsider = staff.outsider(&matter.area, offset(slot), &mut self.rng);
                self.announcement(matter, wrong, &outsider, slot, 0);
            }
        }
        Ok(())
    }

    fn decision(&mut self, matter: &Matter, reading: Option<&Reading>, author: &str, slot: i64, delay: i64) {
        let effective = offset(slot) + delay;
        match self.rng.u8(..3) {
            0 => self.announcement(matter, reading, author, slot, delay),
            1 => self.ticket(matter, reading, author, slot, Some(effective)),
            _ => {
                let rule = self.sentence(matter, reading);
                let day = self.day(effective);
                let item = say("minutes", &[("person", author), ("day", &day), ("rule", &rule)], &mut self.rng);
                let quote = self.minute(slot, item);
                self.claim(matter, reading, author, (offset(slot), Some(effective)), vec![quote]);
            }
        }
    }

    fn announcement(&mut self, matter: &Matter, reading: Option<&Reading>, author: &str, slot: i64, delay: i64) {
        let rule = self.sentence(matter, reading);
        let day = self.day(offset(slot) + delay);
        let text = say("decisions", &[("day", &day), ("rule", &rule)], &mut self.rng);
        let question = say("questions", &[("topic", &matter.topic)], &mut self.rng);
        let path = self.thread(author, offset(slot), &text, Some(&question));
        self.claim(matter, reading, author, (offset(slot), Some(offset(slot) + delay)), vec![(path, text)]);
    }

    /// The wording stands in one record, and the decision on it in another.
    fn ticket(&mut self, matter: &Matter, reading: Option<&Reading>, head: &str, slot: i64, effective: Option<i64>) {
        let text = say("proposals", &[("rule", &self.sentence(matter, reading))], &mut self.rng);
        let (ticket, path) = self.change_request(&matter.area, offset(slot) - 6, &text);
        let kind = if effective.is_some() { "approvals" } else { "rejections" };
        let day = self.day(effective.unwrap_or(offset(slot)));
        let answer = say(kind, &[("ticket", &ticket), ("day", &day)], &mut self.rng);
        let quote = if self.rng.bool() {
            self.minute(slot, format!("{head}: {answer}"))
        } else {
            (self.thread(head, offset(slot), &answer, None), answer)
        };
        self.claim(matter, reading, head, (offset(slot), effective), vec![(path, text), quote]);
    }

    /// By somebody who decides nothing, so it may be right or wrong.
    fn remark(&mut self, matter: &Matter, reading: &Reading, slot: i64) -> Result<()> {
        let rule = self.sentence(matter, Some(reading));
        let day = offset(slot) + 1;
        let author = self.business.staff.clerk(&mut self.rng);
        let text = say("remarks", &[("rule", &rule)], &mut self.rng);
        let path = if self.rng.bool() {
            self.call(&author, day, &matter.topic, &text)
        } else {
            self.page(&author, day, &matter.area, &rule)
        };
        if self.rng.u8(..4) == 0 {
            self.chat(&author, day, &text)?;
        }
        self.claim(matter, Some(reading), &author, (day, None), vec![(path, rule)]);
        Ok(())
    }

    fn lead(&mut self, matter: &Matter) {
        let staff = &self.business.staff;
        let slot = self.rng.i64(SLOTS / 2..SLOTS);
        let person = staff.head(&matter.area, offset(slot));
        let item =
            say("leads", &[("person", &person), ("client", &staff.client), ("topic", &matter.topic)], &mut self.rng);
        let (path, _) = self.minute(slot, item);
        self.leads.insert(matter.name.clone(), (path, matter.topic.clone()));
    }

    fn sentence(&mut self, matter: &Matter, reading: Option<&Reading>) -> String {
        match reading {
            Some(reading) => self.rng.choice(&reading.sentences).cloned().unwrap_or_default(),
            None => {
                // Quoted, since a topic alone could be taken for a neighbouring rule's.
                let old = matter.truth.iter().chain(&matter.others).next().map_or("", |reading| &reading.sentences[0]);
                say("withdrawals", &[("topic", &matter.topic), ("rule", old)], &mut self.rng)
            }
        }
    }

    fn claim(
        &mut self,
        matter: &Matter,
        reading: Option<&Reading>,
        author: &str,
        (date, effective): (i64, Option<i64>),
        quotes: Vec<(String, String)>,
    ) {
        let day = |offset| self.business.day(offset).to_string();
        let rule = matter.name.clone();
        let area = matter.area.clone();
        let line = reading.map(|reading| reading.line.clone());
        let date = day(date);
        let effective = effective.map(day);
        self.claims.push(Claim { rule, area, line, author: author.into(), date, effective, quotes });
    }

    fn day(&self, offset: i64) -> String {
        written(self.business.day(offset))
    }

    /// Sounds like a rule, with sums and days of its own, and decides nothing.
    fn filler(&mut self) -> String {
        let own = self.rng.choice(&self.business.pack.filler).filter(|_| self.rng.u8(..3) > 0);
        let text = own.map_or_else(|| pick("office", &mut self.rng), String::as_str);
        // The same figures wherever the company says it.
        let mut own = Rng::with_seed(Digest::default().with(&self.business.staff.client).with(text).number());
        let money = dollars(own.i64(4..60) * 500);
        let number = own.u8(3..46).to_string();
        fill(text, &[("money", &money), ("number", &number)])
    }
}
