//! The company's records: which of them says what about each rule, and who had the right to.

mod contact_log;
mod formats;
mod pdf;
mod screenshot;
mod staff;

use std::collections::BTreeMap;

use anyhow::Result;
use fastrand::Rng;
use serde::Serialize;

pub use self::staff::{GENERAL, Staff};
use super::Business;
use super::phrases::{dollars, fill, pick, say, written};
use crate::base::digest::Digest;
use crate::base::tree::Tree;

/// The company meets every fortnight. The handbook dates from meeting 0, and today is meeting
/// `MEETINGS`.
const MEETINGS: i64 = 30;
const HANDBOOK: &str = "records/handbook.pdf";

/// A rule as the records treat it.
pub struct DocumentedRule {
    pub name: String,
    pub area: String,
    pub topic: String,
    /// The version in force, or `None` if the rule was withdrawn.
    pub truth: Option<RuleText>,
    /// Wrong versions, which outdated or mistaken records give.
    pub others: Vec<RuleText>,
    /// Whether only the client knows it.
    pub is_held: bool,
}

/// One version of a rule, as a line of the reference agent and as sentences that each say the same.
pub struct RuleText {
    pub line: String,
    pub sentences: Vec<String>,
}

/// What the ledger knows of one statement in the records.
#[derive(Serialize)]
pub struct Claim {
    rule: String,
    area: String,
    /// `None` if it says that the rule is withdrawn.
    pub line: Option<String>,
    /// The record's author. The handbook has none.
    pub author: String,
    date: String,
    /// The day from which it holds. `None` for a remark, or a proposal that was turned down.
    effective: Option<String>,
    /// Pairs of a record's path and a passage in it. Together they say all of the above.
    quotes: Vec<(String, String)>,
}

pub struct Records<'a> {
    business: &'a Business<'a>,
    rng: Rng,
    pub files: Tree,
    pub claims: Vec<Claim>,
    /// For each rule that the client holds, a record that points to it.
    pub leads: BTreeMap<String, (String, String)>,
    /// Paragraphs by area.
    handbook: BTreeMap<String, Vec<String>>,
    /// The items of each meeting's notes.
    meetings: BTreeMap<i64, Vec<String>>,
}

/// The day of a meeting, counted from today.
fn day_of_meeting(meeting: i64) -> i64 {
    14 * (meeting - MEETINGS)
}

impl<'a> Records<'a> {
    pub fn write(
        business: &'a Business,
        rules: &[DocumentedRule],
        noise: usize,
        rng: Rng,
    ) -> Result<Self> {
        let mut records = Self {
            business,
            rng,
            files: Tree::default(),
            claims: Vec::new(),
            leads: BTreeMap::new(),
            handbook: BTreeMap::new(),
            meetings: BTreeMap::new(),
        };
        for rule in rules {
            if rule.is_held {
                records.write_lead(rule);
            } else {
                records.write_rule(rule, noise)?;
            }
        }
        records.write_clutter(noise)?;
        records.finish();
        Ok(records)
    }

    fn write_rule(&mut self, rule: &DocumentedRule, noise: usize) -> Result<()> {
        let settled_at = self.write_history(rule, noise);
        for _ in 0..self.rng.usize(..=noise) {
            self.write_decoy(rule, settled_at)?;
        }
        // Some remarks are right, so that a builder cannot just assume the opposite of each.
        if let Some(truth) = &rule.truth
            && noise > 0
            && self.rng.u8(..4) == 0
        {
            let meeting = self.rng.i64(settled_at + 1..MEETINGS);
            self.write_remark(rule, truth, meeting)?;
        }
        Ok(())
    }

    /// Writes the handbook's version of a rule, and the decisions that changed it. Returns the
    /// meeting of the last.
    fn write_history(&mut self, rule: &DocumentedRule, noise: usize) -> i64 {
        let truth = rule.truth.as_ref();
        let first = match self.rng.u8(..10) {
            0..3 if truth.is_some() => truth,
            3..5 if truth.is_some() && rule.area != GENERAL => None,
            _ if noise == 0 => truth.filter(|_| rule.area == GENERAL),
            _ => self.rng.choice(&rule.others),
        };
        if let Some(version) = first {
            let sentence = self.sentence(rule, Some(version));
            self.handbook
                .entry(rule.area.clone())
                .or_default()
                .push(sentence.clone());
            self.add_claim(
                rule,
                first,
                "",
                (day_of_meeting(0), Some(day_of_meeting(0))),
                vec![(HANDBOOK.into(), sentence)],
            );
        }
        let line = |version: Option<&RuleText>| version.map(|version| version.line.clone());
        if line(first) == line(truth) {
            return 0;
        }
        let meeting = self.rng.i64(4..MEETINGS - 4);
        let between = rule
            .others
            .iter()
            .find(|other| line(Some(other)) != line(first));
        if between.is_some() && self.rng.usize(..4) < noise.saturating_sub(1) {
            let earlier = self.rng.i64(2..meeting - 1);
            self.write_decision(
                rule,
                between,
                &self
                    .business
                    .staff
                    .head(&rule.area, day_of_meeting(earlier)),
                earlier,
                0,
            );
        }
        let delay = 7 * self.rng.i64(0..=1);
        self.write_decision(
            rule,
            truth,
            &self
                .business
                .staff
                .head(&rule.area, day_of_meeting(meeting)),
            meeting,
            delay,
        );
        meeting
    }

    /// Writes a newer statement that does not count: a remark, a rejected proposal, a decision that
    /// is not yet in force, or one by the wrong person.
    fn write_decoy(&mut self, rule: &DocumentedRule, since: i64) -> Result<()> {
        let staff = &self.business.staff;
        let meeting = self.rng.i64(since + 2..MEETINGS);
        let wrong = self.rng.choice(&rule.others);
        let head = staff.head(&rule.area, day_of_meeting(meeting));
        match (self.rng.u8(..6), wrong) {
            (0..2, Some(wrong)) => self.write_remark(rule, wrong, meeting)?,
            (2, Some(_)) => self.write_ticket(rule, wrong, &head, meeting, None),
            (3, _) => {
                let meeting = MEETINGS - self.rng.i64(1..3);
                let beyond = self.rng.i64(10..60);
                self.write_decision(
                    rule,
                    wrong,
                    &staff.head(&rule.area, day_of_meeting(meeting)),
                    meeting,
                    beyond - day_of_meeting(meeting),
                );
            }
            _ => {
                let outsider = staff.outsider(&rule.area, day_of_meeting(meeting), &mut self.rng);
                self.write_announcement(rule, wrong, &outsider, meeting, 0);
            }
        }
        Ok(())
    }

    /// Writes a valid decision, which takes effect `delay` days after the meeting.
    fn write_decision(
        &mut self,
        rule: &DocumentedRule,
        version: Option<&RuleText>,
        author: &str,
        meeting: i64,
        delay: i64,
    ) {
        let effective = day_of_meeting(meeting) + delay;
        match self.rng.u8(..3) {
            0 => self.write_announcement(rule, version, author, meeting, delay),
            1 => self.write_ticket(rule, version, author, meeting, Some(effective)),
            _ => {
                let wording = self.sentence(rule, version);
                let day = self.day(effective);
                let item = say(
                    "minutes",
                    &[("person", author), ("day", &day), ("rule", &wording)],
                    &mut self.rng,
                );
                let quote = self.add_to_minutes(meeting, item);
                self.add_claim(
                    rule,
                    version,
                    author,
                    (day_of_meeting(meeting), Some(effective)),
                    vec![quote],
                );
            }
        }
    }

    fn write_announcement(
        &mut self,
        rule: &DocumentedRule,
        version: Option<&RuleText>,
        author: &str,
        meeting: i64,
        delay: i64,
    ) {
        let wording = self.sentence(rule, version);
        let day = self.day(day_of_meeting(meeting) + delay);
        let text = say(
            "decisions",
            &[("day", &day), ("rule", &wording)],
            &mut self.rng,
        );
        let question = say("questions", &[("topic", &rule.topic)], &mut self.rng);
        let path = self.write_mail(author, day_of_meeting(meeting), &text, Some(&question));
        self.add_claim(
            rule,
            version,
            author,
            (
                day_of_meeting(meeting),
                Some(day_of_meeting(meeting) + delay),
            ),
            vec![(path, text)],
        );
    }

    /// Writes a change request. Its wording stands in one record, and the decision on it in
    /// another.
    fn write_ticket(
        &mut self,
        rule: &DocumentedRule,
        version: Option<&RuleText>,
        head: &str,
        meeting: i64,
        effective: Option<i64>,
    ) {
        let text = say(
            "proposals",
            &[("rule", &self.sentence(rule, version))],
            &mut self.rng,
        );
        let (ticket, path) =
            self.write_change_request(&rule.area, day_of_meeting(meeting) - 6, &text);
        let kind = if effective.is_some() {
            "approvals"
        } else {
            "rejections"
        };
        let day = self.day(effective.unwrap_or(day_of_meeting(meeting)));
        let answer = say(kind, &[("ticket", &ticket), ("day", &day)], &mut self.rng);
        let quote = if self.rng.bool() {
            self.add_to_minutes(meeting, format!("{head}: {answer}"))
        } else {
            (
                self.write_mail(head, day_of_meeting(meeting), &answer, None),
                answer,
            )
        };
        self.add_claim(
            rule,
            version,
            head,
            (day_of_meeting(meeting), effective),
            vec![(path, text), quote],
        );
    }

    /// Writes what a clerk says. Clerks decide nothing, so it may be right or wrong.
    fn write_remark(
        &mut self,
        rule: &DocumentedRule,
        version: &RuleText,
        meeting: i64,
    ) -> Result<()> {
        let wording = self.sentence(rule, Some(version));
        let day = day_of_meeting(meeting) + 1;
        let author = self.business.staff.clerk(&mut self.rng);
        let text = say("remarks", &[("rule", &wording)], &mut self.rng);
        let path = if self.rng.bool() {
            self.write_call(&author, day, &rule.topic, &text)
        } else {
            self.write_page(&author, day, &rule.area, &wording)
        };
        if self.rng.u8(..4) == 0 {
            self.write_chat(&author, day, &text)?;
        }
        self.add_claim(
            rule,
            Some(version),
            &author,
            (day, None),
            vec![(path, wording)],
        );
        Ok(())
    }

    /// Writes a meeting note that tells the builder to ask the client about a rule.
    fn write_lead(&mut self, rule: &DocumentedRule) {
        let staff = &self.business.staff;
        let meeting = self.rng.i64(MEETINGS / 2..MEETINGS);
        let person = staff.head(&rule.area, day_of_meeting(meeting));
        let item = say(
            "leads",
            &[
                ("person", &person),
                ("client", &staff.client),
                ("topic", &rule.topic),
            ],
            &mut self.rng,
        );
        let (path, _) = self.add_to_minutes(meeting, item);
        self.leads
            .insert(rule.name.clone(), (path, rule.topic.clone()));
    }

    fn sentence(&mut self, rule: &DocumentedRule, version: Option<&RuleText>) -> String {
        match version {
            Some(version) => self
                .rng
                .choice(&version.sentences)
                .cloned()
                .unwrap_or_default(),
            None => {
                // Quoted, since a topic alone could be taken for a neighbouring rule's.
                let old = rule
                    .truth
                    .iter()
                    .chain(&rule.others)
                    .next()
                    .map_or("", |version| &version.sentences[0]);
                say(
                    "withdrawals",
                    &[("topic", &rule.topic), ("rule", old)],
                    &mut self.rng,
                )
            }
        }
    }

    fn add_claim(
        &mut self,
        rule: &DocumentedRule,
        version: Option<&RuleText>,
        author: &str,
        (date, effective): (i64, Option<i64>),
        quotes: Vec<(String, String)>,
    ) {
        let day = |offset| self.business.day(offset).to_string();
        self.claims.push(Claim {
            rule: rule.name.clone(),
            area: rule.area.clone(),
            line: version.map(|version| version.line.clone()),
            author: author.into(),
            date: day(date),
            effective: effective.map(day),
            quotes,
        });
    }

    fn day(&self, offset: i64) -> String {
        written(self.business.day(offset))
    }

    /// A sentence that sounds like a rule, with sums and days of its own, and decides nothing.
    fn filler(&mut self) -> String {
        let own = self
            .rng
            .choice(&self.business.pack.filler)
            .filter(|_| self.rng.u8(..3) > 0);
        let text = own.map_or_else(|| pick("office", &mut self.rng), String::as_str);
        // The same figures wherever the company says it.
        let mut own = Rng::with_seed(
            Digest::default()
                .with(&self.business.staff.client)
                .with(text)
                .number(),
        );
        let money = dollars(own.i64(4..60) * 500);
        let number = own.u8(3..46).to_string();
        fill(text, &[("money", &money), ("number", &number)])
    }
}
