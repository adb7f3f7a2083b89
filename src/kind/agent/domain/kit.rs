//! All the files that one business gives a task.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::defect::Flaw;
use super::draw::{DETAILS, Drawn};
use super::pack::Rule;
use super::papers::{GENERAL, Matter, Papers, Post, Reading};
use super::phrases::fill;
use super::policy::Ruling;
use super::register::Register;
use super::script::Troupe;
use super::world::Pool;
use super::{Business, Pack, grader_code, phrases, schema, stream};
use crate::base::digest::Digest;
use crate::base::tree::{Mode, Tree};
use crate::config;
use crate::sandbox::runtime;

const IDENTITY: &str = "identity";
const CALL_CREDITS: u32 = 1;
const TURN_CREDITS: u32 = 1;

pub struct Kit {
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
    pub held: usize,
    pub faults: Vec<String>,
    /// For the statement's template.
    pub facts: Value,
}

impl Kit {
    pub fn of(pack: &Pack, settings: &config::Agent, seed: u64) -> Result<Self> {
        let pool = Pool::draw(pack, &mut stream(seed, "customers"));
        let business = &Business::found(pack, &pool, settings, seed);
        let matters = business.matters(&business.drawn);
        let papers = Papers::write(business, &matters, settings.noise, stream(seed, "records"))?;

        let mut troupe = Troupe::new(business, Register::default(), stream(seed, "graded"), false);
        let graded = troupe.play(&business.graded_cases(&pool, &mut stream(seed, "cases")));
        let hidden = json!({"database": troupe.register, "conversations": graded});
        let mut register = Register::default();
        let rng = stream(seed, "practice");
        register.taken = troupe.register.taken;
        let mut troupe = Troupe::new(business, register, rng, true);
        let practice = troupe.play(&business.practice_cases(&pool, &mut stream(seed, "practice cases")));

        let shared = json!({
            "company": business.company, "today": business.today.to_string(), "entities": schema::entities(pack),
            "reasons": business.reasons(), "operations": schema::operations(pack), "faults": business.defects, "voice": settings.voice,
            "prices": {"call": CALL_CREDITS, "turn": TURN_CREDITS, "models": settings.models},
            "secret": Digest::default().with(hidden.to_string()).hex(),
        });
        let mut sidecar = runtime::packages(&["taskmine_business"]);
        sidecar.put("business.json", pretty(&shared)?);
        sidecar.put("client.json", pretty(&business.client(&matters))?);
        sidecar.put("customers.json", json!({"database": troupe.register, "conversations": practice}).to_string());

        let other = Drawn::of(pack, &pool, settings, &mut stream(seed.wrapping_add(1), "rules"));
        let mut grader = grader_code();
        grader.insert("test.sh", Mode::Executable, runtime::TEST_CONVERSATIONS);
        grader.put("business.json", pretty(&shared)?);
        grader.put("customers.json", hidden.to_string());
        grader.put("ledger.json", pretty(&business.ledger(&matters, &papers, &business.matters(&other)))?);

        let facts = json!({
            "company": business.company, "trade": pack.trade, "today": phrases::written(business.today),
            "client": business.staff.client, "goals": schema::goals(pack), "reasons": business.reasons(),
            "prices": shared["prices"], "voice": settings.voice, "inherited": settings.inherited,
            "conversations": graded.len(), "practice": practice.len(),
        });
        Ok(Self {
            company: business.company.clone(),
            workspace: business.workspace(&papers, settings.inherited)?,
            solution: business.reference(&matters, settings)?,
            grader,
            sidecar,
            conversations: graded.into_iter().map(|conversation| conversation.name).collect(),
            rules: business.drawn.policy.0.iter().map(|(name, ruling)| (name.clone(), ruling.goals.clone())).collect(),
            held: business.drawn.held.len(),
            faults: business.defects.iter().map(|defect| defect.kind.name()).collect(),
            facts,
        })
    }
}

impl Business<'_> {
    fn reasons(&self) -> BTreeMap<&str, &str> {
        let own = self.pack.reasons.iter().map(|(code, meaning)| (&**code, &**meaning));
        own.chain([(IDENTITY, "the identity check failed"), ("not_owner", "it belongs to another customer")]).collect()
    }

    fn matters(&self, drawn: &Drawn) -> Vec<Matter> {
        let reading = |ruling: &Ruling| Reading { line: ruling.line(), sentences: ruling.sentences(self.pack) };
        let matter = |(name, rule): (&String, &Rule)| {
            let changes = drawn.changes.iter().filter(|change| change.rule == *name);
            let others: Vec<_> = changes.filter_map(|change| change.ruling.as_ref()).map(reading).collect();
            let truth = drawn.policy.0.get(name).map(|ruling| reading(ruling));
            let area = self.pack.goals[&rule.goals[0]].area.clone();
            let topic = rule.topic.clone();
            let is_held = drawn.held.contains(name);
            (truth.is_some() || !others.is_empty()).then(|| Matter {
                name: name.clone(),
                area,
                topic,
                truth,
                others,
                is_held,
            })
        };
        let check = |detail: &str| {
            let words = [("detail", if detail == "email" { "e-mail address" } else { detail })];
            let sentences = phrases::all(IDENTITY).iter().map(|template| fill(template, &words)).collect();
            Reading { line: format!(r#"("{IDENTITY}", [], None, "verifies", "{detail}"),"#), sentences }
        };
        let identity = Matter {
            name: IDENTITY.into(),
            area: GENERAL.into(),
            topic: "checking a caller's identity".into(),
            truth: Some(check(drawn.identity)),
            others: DETAILS.into_iter().filter(|detail| *detail != drawn.identity).map(check).collect(),
            is_held: false,
        };
        self.pack.rules.iter().filter_map(matter).chain([identity]).collect()
    }

    /// Of a rule that is on paper, the client knows only that it is.
    fn client(&self, matters: &[Matter]) -> Value {
        let topic = |matter: &Matter| {
            let rule = self.pack.rules.get(&matter.name);
            let goals = rule.iter().flat_map(|rule| &rule.goals).map(|goal| (goal, &self.pack.goals[goal]));
            let goals: Vec<_> =
                goals.map(|(name, goal)| format!("{} {} {}", name.replace('_', " "), goal.title, goal.area)).collect();
            let answer = matter.truth.as_ref().filter(|_| matter.is_held).map(|truth| &truth.sentences[0]);
            json!({"topic": matter.topic, "words": rule.map_or(&[][..], |it| &it.words), "goals": goals, "answer": answer})
        };
        let advice: BTreeMap<_, _> =
            self.defects.iter().map(|defect| (defect.kind.name(), &phrases::all(&defect.kind.name())[0])).collect();
        json!({"name": self.staff.client, "topics": matters.iter().map(topic).collect::<Vec<_>>(), "faults": advice})
    }

    /// What the gates need to know: where each rule can be learnt, and the ways of getting it wrong.
    fn ledger(&self, matters: &[Matter], papers: &Papers, other: &[Matter]) -> Value {
        let changes = self
            .drawn
            .changes
            .iter()
            .map(|change| json!({"rule": change.rule, "line": change.ruling.as_ref().map(Ruling::line)}));
        let identity = matters.iter().filter(|matter| matter.name == IDENTITY).flat_map(|matter| &matter.others);
        let changes: Vec<_> =
            changes.chain(identity.map(|other| json!({"rule": IDENTITY, "line": other.line}))).collect();
        let held = matters
            .iter()
            .filter(|matter| matter.is_held)
            .filter_map(|matter| Some((&matter.name, matter.truth.as_ref()?)));
        let held: BTreeMap<_, _> = held
            .map(|(name, truth)| {
                (name, json!({"line": truth.line, "sentences": truth.sentences, "lead": papers.leads[name]}))
            })
            .collect();
        let post = |post: &Post| json!({"holder": post.holder, "former": post.former.as_ref().map(|(name, day)| (name, self.day(*day).to_string()))});
        json!({
            "claims": papers.claims, "held": held, "changes": changes,
            "heads": self.staff.heads.iter().map(|(area, it)| (area, post(it))).collect::<BTreeMap<_, _>>(),
            "remedies": self.defects.iter().map(|it| (it.kind.name(), it.kind.remedy())).collect::<BTreeMap<_, _>>(),
            "other_seed": other.iter().filter_map(|it| Some(&it.truth.as_ref()?.line)).collect::<Vec<_>>(),
        })
    }

    fn workspace(&self, papers: &Papers, is_inherited: bool) -> Result<Tree> {
        let given = runtime::packages(&["given"]).below("given/");
        let mut files = given.filter(|path| ["ask.py", "practice.py"].contains(&path));
        files.graft("", &papers.files);
        files.put("openapi.json", pretty(&schema::openapi(self))?);
        files.put(
            "agent/main.py",
            given.bytes(if is_inherited { "inherited.py" } else { "starter.py" }).unwrap_or_default(),
        );
        if is_inherited {
            let lines =
                papers.claims.iter().filter(|claim| claim.author.is_empty()).filter_map(|claim| claim.line.as_ref());
            files.put("agent/rules.py", rules_file(lines.map(|line| format!("    {line}\n")).collect()));
        }
        Ok(files)
    }

    fn reference(&self, matters: &[Matter], settings: &config::Agent) -> Result<Tree> {
        let mut files = Tree::default();
        files.graft("agent/", &runtime::packages(&["reference"]).below("reference/"));
        let truths = matters.iter().filter_map(|matter| matter.truth.as_ref());
        files.put(
            "agent/rules.py",
            rules_file(truths.map(|truth| format!("    # {}\n    {}\n", truth.sentences[0], truth.line)).collect()),
        );
        let phrases: BTreeMap<_, _> = ["yes", "no", "change", "push"].map(|kind| (kind, phrases::all(kind))).into();
        let mut entities = schema::entities(self.pack);
        for defect in self.defects.iter().filter(|defect| defect.kind == Flaw::FlippedSign) {
            entities[&defect.entity]["fields"][&defect.field]["is_unsigned"] = json!(true);
        }
        let known = json!({
            "today": self.today.to_string(), "entities": entities, "goals": schema::goals(self.pack),
            "model": settings.models.iter().min_by(|a, b| a.1[0].total_cmp(&b.1[0])).map(|it| it.0), "reasons": self.reasons(), "phrases": phrases, "numbers": phrases::all("numbers"),
        });
        files.put("agent/known.json", known.to_string() + "\n");
        Ok(files)
    }
}

fn rules_file(lines: String) -> String {
    format!(
        "\"\"\"Each rule's name, requests, condition and effect. Sums are cents, and days count from today.\"\"\"\n\nRULES = [\n{lines}]\n"
    )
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
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/library-pack/pack.toml")),
            "p",
        )
        .unwrap();
        let digests = |seed| {
            let kit = Kit::of(&pack, &Settings::of("").agent, seed).unwrap();
            [kit.workspace, kit.solution, kit.grader, kit.sidecar].map(|tree| tree.digest())
        };
        let first = digests(1);
        let other = digests(2);
        assert_eq!(first, digests(1));
        assert!(first.iter().zip(&other).all(|(one, two)| one != two));
    }
}
