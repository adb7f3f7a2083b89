//! All the files that one business gives a task.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::api_fault::FaultKind;
use super::database::Database;
use super::draw::{DETAILS, DrawnPolicy};
use super::phrases::fill;
use super::policy::RuleVersion;
use super::records::{DocumentedRule, GENERAL, Records, RuleText};
use super::script::ScriptWriter;
use super::world::Pool;
use super::{Business, Pack, grader_code, phrases, rng_for, schema};
use crate::base::digest::Digest;
use crate::base::tree::{Mode, Tree};
use crate::config;
use crate::sandbox::runtime;

const IDENTITY: &str = "identity";
const CALL_CREDITS: u32 = 1;
const TURN_CREDITS: u32 = 1;

pub struct TaskFiles {
    pub company: String,
    pub workspace: Tree,
    /// The files that the reference solution adds or replaces.
    pub solution: Tree,
    /// What goes to `/tests`.
    pub grader: Tree,
    /// The service beside the workspace, with the client's knowledge and the practice customers.
    pub sidecar: Tree,
    pub conversations: Vec<String>,
    /// Each rule in force, with the goals that it bears on.
    pub rules: BTreeMap<String, Vec<String>>,
    /// How many rules only the client knows.
    pub held: usize,
    pub faults: Vec<String>,
    /// The values for the statement's template.
    pub facts: Value,
}

impl TaskFiles {
    pub fn of(pack: &Pack, settings: &config::Agent, seed: u64) -> Result<Self> {
        let pool = Pool::draw(pack, &mut rng_for(seed, "customers"));
        let business = &Business::invent(pack, &pool, settings, seed);
        let rules = business.documented_rules(&business.drawn);
        let records = Records::write(business, &rules, settings.noise, rng_for(seed, "records"))?;

        let graded_cases = business.graded_cases(&pool, &mut rng_for(seed, "cases"));
        let graded = ScriptWriter::new(
            business,
            Database::default(),
            rng_for(seed, "graded"),
            false,
        )
        .write(&graded_cases);
        let practice_cases = business.practice_cases(&pool, &mut rng_for(seed, "practice cases"));
        let practice_database = graded.database.empty_with_other_ids();
        let practice =
            ScriptWriter::new(business, practice_database, rng_for(seed, "practice"), true)
                .write(&practice_cases);

        let graded_json = json!(graded).to_string();
        let description = business.description(settings, &graded_json);
        let mut sidecar = runtime::packages(&["taskmine_business"]);
        sidecar.put("business.json", pretty(&description)?);
        sidecar.put("client.json", pretty(&business.client(&rules))?);
        sidecar.put("customers.json", json!(practice).to_string());

        // The gate `strong` checks that the rules of another seed do not pass.
        let other_draw = DrawnPolicy::of(
            pack,
            &pool,
            settings,
            &mut rng_for(seed.wrapping_add(1), "rules"),
        );
        let ledger = business.ledger(&rules, &records, &business.documented_rules(&other_draw));
        let mut grader = grader_code();
        grader.insert("test.sh", Mode::Executable, runtime::TEST_CONVERSATIONS);
        grader.put("business.json", pretty(&description)?);
        grader.put("customers.json", graded_json);
        grader.put("ledger.json", pretty(&ledger)?);

        let facts = json!({
            "company": business.company,
            "trade": pack.trade,
            "today": phrases::written(business.today),
            "client": business.staff.client,
            "goals": schema::goals(pack),
            "reasons": business.reasons(),
            "prices": description["prices"],
            "voice": settings.voice,
            "inherited": settings.inherited,
            "conversations": graded.conversations.len(),
            "practice": practice.conversations.len(),
        });
        let rules_in_force = business.drawn.policy.rules.values();
        Ok(Self {
            company: business.company.clone(),
            workspace: business.workspace(&records, settings.inherited)?,
            solution: business.reference(&rules, settings),
            grader,
            sidecar,
            conversations: graded
                .conversations
                .into_iter()
                .map(|conversation| conversation.name)
                .collect(),
            rules: rules_in_force
                .map(|rule| (rule.name.clone(), rule.goals.clone()))
                .collect(),
            held: business.drawn.held.len(),
            faults: business
                .faults
                .iter()
                .map(|fault| fault.kind.name())
                .collect(),
            facts,
        })
    }
}

impl Business<'_> {
    fn reasons(&self) -> BTreeMap<&str, &str> {
        let own = self
            .pack
            .reasons
            .iter()
            .map(|(code, meaning)| (&**code, &**meaning));
        own.chain([
            (IDENTITY, "the identity check failed"),
            ("not_owner", "it belongs to another customer"),
        ])
        .collect()
    }

    /// `business.json`, which the API reads. Its secret comes from the graded customers, whom no
    /// builder knows.
    fn description(&self, settings: &config::Agent, graded_customers: &str) -> Value {
        json!({
            "company": self.company,
            "today": self.today.to_string(),
            "entities": schema::entities(self.pack),
            "reasons": self.reasons(),
            "operations": schema::operations(self.pack),
            "faults": self.faults,
            "voice": settings.voice,
            "prices": {"call": CALL_CREDITS, "turn": TURN_CREDITS, "models": settings.models},
            "secret": Digest::default().with(graded_customers).hex(),
        })
    }

    /// The rules that the records speak of: those in force, those that were withdrawn, and the
    /// identity check.
    fn documented_rules(&self, drawn: &DrawnPolicy) -> Vec<DocumentedRule> {
        let text_of = |version: &RuleVersion| RuleText {
            line: version.line(),
            sentences: version.sentences(self.pack),
        };
        let mut documented = Vec::new();
        for (name, rule) in &self.pack.rules {
            let truth = drawn.policy.rules.get(name).map(|version| text_of(version));
            let wrong_policies = drawn
                .wrong_policies
                .iter()
                .filter(|wrong| wrong.rule == *name);
            let others: Vec<_> = wrong_policies
                .filter_map(|wrong| wrong.version.as_ref())
                .map(text_of)
                .collect();
            if truth.is_some() || !others.is_empty() {
                documented.push(DocumentedRule {
                    name: name.clone(),
                    area: self.pack.goals[&rule.goals[0]].area.clone(),
                    topic: rule.topic.clone(),
                    truth,
                    others,
                    is_held: drawn.held.contains(name),
                });
            }
        }
        documented.push(identity_rule(drawn.identity));
        documented
    }

    /// `client.json`. The client can state the held rules. Of the others, it knows only that they
    /// are in the records.
    fn client(&self, rules: &[DocumentedRule]) -> Value {
        let describe_goal = |name: &String| {
            let goal = &self.pack.goals[name];
            format!("{} {} {}", name.replace('_', " "), goal.title, goal.area)
        };
        let mut topics = Vec::new();
        for rule in rules {
            // The identity check is not among the pack's rules.
            let declared = self.pack.rules.get(&rule.name);
            let words = declared.map_or(&[][..], |declared| &declared.words);
            let goals: Vec<_> = declared
                .iter()
                .flat_map(|declared| &declared.goals)
                .map(describe_goal)
                .collect();
            let answer = rule
                .truth
                .as_ref()
                .filter(|_| rule.is_held)
                .map(|truth| &truth.sentences[0]);
            topics.push(
                json!({"topic": rule.topic, "words": words, "goals": goals, "answer": answer}),
            );
        }
        let mut advice = BTreeMap::new();
        for fault in &self.faults {
            advice.insert(fault.kind.name(), &phrases::all(&fault.kind.name())[0]);
        }
        json!({"name": self.staff.client, "topics": topics, "faults": advice})
    }

    /// `ledger.json`, which the gates read: where each rule can be learnt, and the ways of getting
    /// it wrong.
    fn ledger(
        &self,
        rules: &[DocumentedRule],
        records: &Records,
        other_draw: &[DocumentedRule],
    ) -> Value {
        let mut wrong_lines = Vec::new();
        for wrong in &self.drawn.wrong_policies {
            wrong_lines.push(
                json!({"rule": wrong.rule, "line": wrong.version.as_ref().map(RuleVersion::line)}),
            );
        }
        for other in identity_rule(self.drawn.identity).others {
            wrong_lines.push(json!({"rule": IDENTITY, "line": other.line}));
        }
        let mut held = BTreeMap::new();
        for rule in rules.iter().filter(|rule| rule.is_held) {
            if let Some(RuleText { line, sentences }) = &rule.truth {
                let lead = &records.leads[&rule.name];
                held.insert(
                    &rule.name,
                    json!({"line": line, "sentences": sentences, "lead": lead}),
                );
            }
        }
        let mut heads = BTreeMap::new();
        for (area, post) in &self.staff.heads {
            let former = post
                .former
                .as_ref()
                .map(|(name, day)| (name, self.day(*day).to_string()));
            heads.insert(area, json!({"holder": post.holder, "former": former}));
        }
        let remedies: BTreeMap<_, _> = self
            .faults
            .iter()
            .map(|fault| (fault.kind.name(), fault.kind.remedy()))
            .collect();
        let other_lines: Vec<_> = other_draw
            .iter()
            .flat_map(|rule| &rule.truth)
            .map(|truth| &truth.line)
            .collect();
        json!({
            "claims": records.claims,
            "held": held,
            "changes": wrong_lines,
            "heads": heads,
            "remedies": remedies,
            "other_seed": other_lines,
        })
    }

    /// An inherited agent follows the handbook, whose rules are partly out of date.
    fn workspace(&self, records: &Records, is_inherited: bool) -> Result<Tree> {
        let given = runtime::packages(&["given"]).below("given/");
        let mut files = given.filter(|path| ["ask.py", "practice.py"].contains(&path));
        files.graft("", &records.files);
        files.put("openapi.json", pretty(&schema::openapi(self))?);
        let first_agent = if is_inherited {
            "inherited.py"
        } else {
            "starter.py"
        };
        files.put(
            "agent/main.py",
            given.bytes(first_agent).unwrap_or_default(),
        );
        if is_inherited {
            let in_handbook = records
                .claims
                .iter()
                .filter(|claim| claim.author.is_empty());
            let lines = in_handbook
                .flat_map(|claim| &claim.line)
                .map(|line| format!("    {line}\n"));
            files.put("agent/rules.py", rules_file(lines.collect()));
        }
        Ok(files)
    }

    fn reference(&self, rules: &[DocumentedRule], settings: &config::Agent) -> Tree {
        let mut files = Tree::default();
        files.graft(
            "agent/",
            &runtime::packages(&["reference"]).below("reference/"),
        );
        let truths = rules.iter().flat_map(|rule| &rule.truth);
        let lines =
            truths.map(|truth| format!("    # {}\n    {}\n", truth.sentences[0], truth.line));
        files.put("agent/rules.py", rules_file(lines.collect()));

        let mut entities = schema::entities(self.pack);
        for fault in self
            .faults
            .iter()
            .filter(|fault| fault.kind == FaultKind::FlippedSign)
        {
            entities[&fault.entity]["fields"][&fault.field]["is_unsigned"] = json!(true);
        }
        let cheapest = settings
            .models
            .iter()
            .min_by(|(_, one), (_, other)| one[0].total_cmp(&other[0]));
        let phrases =
            BTreeMap::from(["yes", "no", "change", "push"].map(|kind| (kind, phrases::all(kind))));
        let known = json!({
            "today": self.today.to_string(),
            "entities": entities,
            "goals": schema::goals(self.pack),
            "model": cheapest.map(|(name, _)| name),
            "reasons": self.reasons(),
            "phrases": phrases,
            "numbers": phrases::all("numbers"),
        });
        files.put("agent/known.json", known.to_string() + "\n");
        files
    }
}

fn rules_file(lines: String) -> String {
    format!(
        "\"\"\"Each rule's name, requests, condition and effect. \
         Sums are cents, and days count from today.\"\"\"\n\nRULES = [\n{lines}]\n"
    )
}

/// The rule that every company has: customers prove who they are by `right_detail`.
fn identity_rule(right_detail: &str) -> DocumentedRule {
    let text_of = |detail: &str| {
        let words = [(
            "detail",
            if detail == "email" {
                "e-mail address"
            } else {
                detail
            },
        )];
        let sentences = phrases::all(IDENTITY)
            .iter()
            .map(|template| fill(template, &words))
            .collect();
        RuleText {
            line: format!(r#"("{IDENTITY}", [], None, "verifies", "{detail}"),"#),
            sentences,
        }
    };
    DocumentedRule {
        name: IDENTITY.into(),
        area: GENERAL.into(),
        topic: "checking a caller's identity".into(),
        truth: Some(text_of(right_detail)),
        others: DETAILS
            .into_iter()
            .filter(|detail| *detail != right_detail)
            .map(text_of)
            .collect(),
        is_held: false,
    }
}

fn pretty(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Settings;

    #[test]
    fn a_seed_gives_the_same_bytes_and_another_seed_other_rules() {
        let pack = Pack::read(
            include_str!(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/tests/fixtures/library-pack/pack.toml"
            )),
            "p",
        )
        .unwrap();
        let digests = |seed| {
            let files = TaskFiles::of(&pack, &Settings::of("").agent, seed).unwrap();
            [files.workspace, files.solution, files.grader, files.sidecar].map(|tree| tree.digest())
        };
        let first = digests(1);
        let other = digests(2);
        assert_eq!(first, digests(1));
        assert!(first.iter().zip(&other).all(|(one, two)| one != two));
    }
}
