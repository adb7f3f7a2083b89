//! What the scenarios ask of each endpoint, in the words of a statement.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::base::text::pattern;
use crate::task::scenario::{Scenario, Step};

/// A longer answer is told by how it differs from an earlier one, if in few places.
const SHORT: usize = 140;
const MAX_DIFFERENCES: usize = 6;

#[derive(Serialize)]
pub struct Description {
    /// The requests that cases build on, numbered from 1.
    pub setups: Vec<Request>,
    pub endpoints: Vec<Endpoint>,
}

#[derive(Serialize)]
pub struct Endpoint {
    pub name: String,
    /// How a request shows its user, such as `Authorization: Bearer <token>`.
    pub credentials: Option<String>,
    pub cases: Vec<Case>,
}

#[derive(Serialize)]
pub struct Case {
    about: String,
    /// The numbers of the requests that came before, and changed something.
    given: Vec<usize>,
    request: Request,
    answer: Answer,
    afterwards: Vec<(Request, Answer)>,
}

#[derive(PartialEq, Serialize)]
pub struct Request {
    line: String,
    user: Option<String>,
    /// Each part's label and text, such as `("JSON", "{...}")`.
    parts: Vec<(&'static str, String)>,
    /// The names that later requests give to parts of its answer.
    saves: BTreeSet<(String, String)>,
}

#[derive(Default, PartialEq, Serialize)]
struct Answer {
    status: u64,
    parts: Vec<(&'static str, String)>,
    /// The JSON is that of this case, or with 0 that of the same request before the change, but
    /// for `differences`.
    like: Option<usize>,
    differences: Vec<(String, String)>,
}

/// Describes these endpoints. Their cases share one list of setups.
pub fn describe(scenarios: &[Scenario], names: &[String]) -> Description {
    let scenarios: Vec<_> = scenarios.iter().map(with_numbers_marked).collect();
    let mut describer = Describer {
        scenarios: &scenarios,
        described: names,
        lasting_writes: lasting_writes(&scenarios),
        setups: Vec::new(),
    };
    let endpoints = names.iter().map(|name| describer.endpoint(name)).collect();
    Description {
        setups: describer.setups,
        endpoints,
    }
}

/// Every word of a status, key or text that a step of these endpoints expects, with its endpoint.
pub fn demands(scenarios: &[Scenario], names: &[String]) -> BTreeSet<(String, String)> {
    let mut demands = BTreeSet::new();
    for step in scenarios
        .iter()
        .flat_map(|scenario| &scenario.steps)
        .filter(|step| names.contains(&step.endpoint))
    {
        for text in step.expect.values().flat_map(fixed_texts) {
            let words = pattern!(r"[^\w ]")
                .split(&text)
                .map(str::trim)
                .filter(|word| !word.is_empty());
            demands.extend(words.map(|word| (step.endpoint.clone(), word.to_owned())));
        }
    }
    demands
}

/// The keys and values of an expected answer, without its placeholders and its types.
fn fixed_texts(expected: &Value) -> Vec<String> {
    match expected {
        Value::Object(table) => {
            let keys = table.keys().filter(|key| !key.starts_with('$')).cloned();
            let values = table
                .iter()
                .filter(|(key, _)| *key != "$type")
                .flat_map(|(_, value)| fixed_texts(value));
            keys.chain(values).collect()
        }
        Value::Array(items) => items.iter().flat_map(fixed_texts).collect(),
        Value::String(text) => pattern!(r"\$\{[^}]*\}")
            .split(text)
            .map(String::from)
            .collect(),
        other => vec![other.to_string()],
    }
}

struct Describer<'a> {
    scenarios: &'a [Scenario],
    /// The endpoints that get cases of their own.
    described: &'a [String],
    lasting_writes: BTreeSet<&'a str>,
    setups: Vec<Request>,
}

impl Describer<'_> {
    fn endpoint(&mut self, name: &str) -> Endpoint {
        let mut endpoint = Endpoint {
            name: name.to_owned(),
            credentials: None,
            cases: Vec::new(),
        };
        // The JSON answers that are given in full, each with the number of its case.
        let mut full_answers = Vec::new();
        let mut seen = BTreeSet::new();
        // The plain use comes first, then the endpoint's other scenarios, then its part in those of
        // others.
        let mut scenarios: Vec<_> = self.scenarios.iter().collect();
        scenarios.sort_by_key(|scenario| (scenario.subject() != name, scenario.name != name));
        for scenario in scenarios {
            for (index, step) in scenario
                .steps
                .iter()
                .enumerate()
                .filter(|(_, step)| step.endpoint == name)
            {
                endpoint.credentials = endpoint.credentials.or_else(|| shown_credentials(step));
                let afterwards = self.read_backs(scenario, index);
                let about = if step.is_read_back() {
                    String::new()
                } else {
                    step.about.clone()
                };
                // Two cases that differ only in the names of their things are one. The same request
                // of another user, or for another reason, is a case of its own.
                let key = json!([step.user, about, step.request, step.expect, afterwards]);
                if !seen.insert(renumbered(&key.to_string())) {
                    continue;
                }
                let case = Case {
                    about,
                    given: self.setups_among(&scenario.steps[..index]),
                    request: request(step),
                    answer: answer(step, &full_answers),
                    afterwards,
                };
                if let Some(body) = step
                    .expect
                    .get("json")
                    .filter(|_| case.answer.like.is_none())
                {
                    full_answers.push((endpoint.cases.len() + 1, body));
                }
                endpoint.cases.push(case);
            }
        }
        endpoint
    }

    /// What other endpoints answer after the write at `index`, compared with what they answered
    /// before.
    fn read_backs(&self, scenario: &Scenario, index: usize) -> Vec<(Request, Answer)> {
        let describe = |reading: &Step| {
            let earlier = scenario.steps[..index]
                .iter()
                .rfind(|step| step.endpoint == reading.endpoint);
            let answer_before = earlier
                .and_then(|step| step.expect.get("json"))
                .map(|body| (0, body));
            (request(reading), answer(reading, answer_before.as_slice()))
        };
        let readings = scenario.read_backs_of(index).iter();
        readings
            .filter(|reading| !self.described.contains(&reading.endpoint))
            .map(describe)
            .collect()
    }

    /// The numbers of the setups for those steps that changed something.
    fn setups_among(&mut self, steps: &[Step]) -> Vec<usize> {
        let changes = steps
            .iter()
            .filter(|step| step.succeeds() && self.lasting_writes.contains(&*step.endpoint));
        changes
            .map(|step| number_of_setup(&mut self.setups, request(step)))
            .collect()
    }
}

/// Writes `${name:number}` for each input that is a number, so that a reader does not send a text.
fn with_numbers_marked(scenario: &Scenario) -> Scenario {
    let mut text = json!(scenario).to_string();
    for (name, _) in scenario.inputs.iter().filter(|(_, kind)| *kind == "number") {
        text = text.replace(&format!("${{{name}}}"), &format!("${{{name}:number}}"));
    }
    serde_json::from_str(&text).unwrap_or_else(|_| scenario.clone())
}

/// The endpoints whose requests leave something that a later step uses or sees.
fn lasting_writes(scenarios: &[Scenario]) -> BTreeSet<&str> {
    let mut endpoints = BTreeSet::new();
    for scenario in scenarios {
        for (index, step) in scenario
            .steps
            .iter()
            .enumerate()
            .filter(|(_, step)| step.is_write())
        {
            let sent = json!(step.request).to_string();
            let later_steps = json!(scenario.steps[index + 1..]).to_string();
            let mut inputs = pattern!(r"\$\{[^{}]+\}").find_iter(&sent);
            let is_input_used_again = inputs.any(|input| later_steps.contains(input.as_str()));
            if is_input_used_again
                || !step.save.is_empty()
                || !scenario.read_backs_of(index).is_empty()
            {
                endpoints.insert(&*step.endpoint);
            }
        }
    }
    endpoints
}

/// Adds a request to the setups unless it is among them. They are numbered from 1.
fn number_of_setup(setups: &mut Vec<Request>, new: Request) -> usize {
    let is_same = |known: &Request| {
        known.line == new.line && known.user == new.user && known.parts == new.parts
    };
    let Some(index) = setups.iter().position(is_same) else {
        setups.push(new);
        return setups.len();
    };
    setups[index].saves.extend(new.saves);
    index + 1
}

/// Numbers the things that placeholders belong to in the order of the text: `${note2.id}` becomes
/// `${0.id}`.
fn renumbered(text: &str) -> String {
    let mut things = BTreeMap::new();
    let number = |placeholder: &regex::Captures| {
        let next = things.len();
        format!(
            "${{{}.",
            things.entry(placeholder[1].to_owned()).or_insert(next)
        )
    };
    pattern!(r"\$\{(\w+)\.")
        .replace_all(text, number)
        .into_owned()
}

fn shown_credentials(step: &Step) -> Option<String> {
    let user = step.user.as_ref()?;
    let headers = step
        .request
        .get("headers")
        .and_then(Value::as_object)
        .into_iter()
        .flatten();
    let header = headers
        .filter(|(name, _)| is_credential(name))
        .map(|(name, value)| format!("{name}: {}", plain(value)))
        .next();
    let basic = step
        .request
        .get("basic")
        .map(|account| format!("Authorization: Basic, with {}", shown(account)));
    Some(header.or(basic)?.replace(&format!("<{user}."), "<user."))
}

fn is_credential(header: &str) -> bool {
    ["Authorization", "Cookie"].contains(&header)
}

fn request(step: &Step) -> Request {
    let part = |key: &str| step.request.get(key);
    let text = |key: &str| part(key).map(plain).unwrap_or_default();
    let mut line = format!("{} {}", text("method"), text("path"));
    for (index, (name, value)) in part("query")
        .and_then(Value::as_object)
        .into_iter()
        .flatten()
        .enumerate()
    {
        let separator = if index == 0 { '?' } else { '&' };
        line += &format!("{separator}{}={}", references(name), plain(value));
    }
    let mut headers = part("headers")
        .and_then(Value::as_object)
        .cloned()
        .unwrap_or_default();
    headers.retain(|name, _| step.user.is_none() || !is_credential(name));
    let headers = Some(Value::from(headers)).filter(|headers| *headers != json!({}));
    let parts = [
        ("headers", headers.as_ref()),
        (
            "Basic credentials",
            part("basic").filter(|_| step.user.is_none()),
        ),
        ("JSON", part("json")),
        ("form", part("form")),
    ];
    let parts = parts
        .into_iter()
        .filter_map(|(name, value)| Some((name, shown(value?))))
        .collect();
    let place = |keys: &Vec<Value>| keys.iter().map(plain).collect::<Vec<_>>().join(".");
    Request {
        line,
        user: step.user.clone(),
        parts,
        saves: step
            .save
            .iter()
            .map(|(name, keys)| (format!("<{name}>"), place(keys)))
            .collect(),
    }
}

/// `earlier` has the JSON of the answers that this one may refer to, each with the number of its
/// case.
fn answer(step: &Step, earlier: &[(usize, &Value)]) -> Answer {
    let mut answer = Answer {
        status: step.status(),
        ..Answer::default()
    };
    if let Some((number, differences)) = step
        .expect
        .get("json")
        .and_then(|body| nearest(body, earlier))
    {
        answer.like = Some(number);
        answer.differences = differences;
    }
    let names = [
        ("headers", "headers"),
        ("cookies", "cookies"),
        ("json", "JSON"),
        ("text", "the text"),
        ("holds", "a body that holds each of"),
        ("lacks", "a body that holds none of"),
        ("bytes", "a length in bytes of"),
        ("lines", "a length in lines of"),
    ];
    let told = names
        .into_iter()
        .filter(|(key, _)| *key != "json" || answer.like.is_none());
    answer.parts = told
        .filter_map(|(key, name)| Some((name, shown(step.expect.get(key)?))))
        .collect();
    answer
}

/// The earlier answer from which a long one differs least, if it is much shorter to say how.
fn nearest(body: &Value, earlier: &[(usize, &Value)]) -> Option<(usize, Vec<(String, String)>)> {
    let full_length = shown(body).len();
    let is_brief = |differences: &[(String, String)]| {
        let length: usize = differences
            .iter()
            .map(|(place, value)| place.len() + value.len())
            .sum();
        full_length > SHORT && differences.len() <= MAX_DIFFERENCES && length < full_length / 2
    };
    let compared = earlier
        .iter()
        .map(|&(number, other)| (number, differences(other, body, "")));
    compared
        .filter(|(_, differences)| is_brief(differences))
        .min_by_key(|(_, differences)| differences.len())
}

/// Each place at which `new` differs, with its value there.
fn differences(old: &Value, new: &Value, place: &str) -> Vec<(String, String)> {
    let is_record = |table: &Map<String, Value>| !table.contains_key("$type");
    match (old, new) {
        _ if old == new => Vec::new(),
        (Value::Object(old), Value::Object(new))
            if is_record(old) && is_record(new) && old.keys().all(|key| new.contains_key(key)) =>
        {
            let within = |(key, value): (&String, &Value)| {
                let place = format!("{place}.{}", references(key))
                    .trim_start_matches('.')
                    .to_owned();
                old.get(key).map_or_else(
                    || vec![(place.clone(), shown(value))],
                    |old| differences(old, value, &place),
                )
            };
            new.iter().flat_map(within).collect()
        }
        _ => vec![(place.to_owned(), shown(new))],
    }
}

/// A value as JSON, with `<name>` for an input and `<string>` for a type.
fn shown(value: &Value) -> String {
    let list = |items: &[Value]| items.iter().map(shown).collect::<Vec<_>>();
    match value {
        Value::Object(table) if table.get("$type") == Some(&"array".into()) => {
            let held = table
                .get("$has")
                .and_then(Value::as_array)
                .map(|items| list(items))
                .unwrap_or_default();
            let length = table
                .get("$length")
                .map(|length| format!(" ({} items)", plain(length)))
                .unwrap_or_default();
            format!(
                "[{}]",
                [held, vec![format!("...{length}")]].concat().join(", ")
            )
        }
        Value::Object(table) if table.contains_key("$type") => {
            format!("<{}>", plain(&table["$type"]))
        }
        Value::Object(table) => {
            let entries: BTreeMap<_, _> = table
                .iter()
                .map(|(key, inner)| (shown(&key.as_str().into()), shown(inner)))
                .collect();
            format!(
                "{{{}}}",
                entries
                    .iter()
                    .map(|(key, inner)| format!("{key}: {inner}"))
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
        Value::Array(items) => format!("[{}]", list(items).join(", ")),
        Value::String(text) if pattern!(r"^\$\{[^{}]+\}$").is_match(text) => references(text),
        other => references(&other.to_string()),
    }
}

/// Like [`shown`], but a text has no quotes.
fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), references)
}

/// Writes `<name>` for each `${name}`.
fn references(text: &str) -> String {
    pattern!(r"\$\{([^{}]+)\}")
        .replace_all(text, "<$1>")
        .into_owned()
}

#[test]
fn the_same_request_of_another_user_is_a_case_of_its_own() {
    let scenario = |user: &str| {
        let token = format!("Bearer ${{{user}.token}}");
        let request =
            json!({"method": "DELETE", "path": "/notes/1", "headers": {"Authorization": token}});
        let step = json!({"endpoint": "DELETE /notes/{id}", "user": user, "request": request, "expect": {"status": 404}});
        serde_json::from_value(json!({"name": user, "inputs": {}, "steps": [step]})).unwrap()
    };
    let mut describer = Describer {
        scenarios: &[scenario("alice"), scenario("bob"), scenario("alice")],
        described: &[],
        lasting_writes: BTreeSet::new(),
        setups: Vec::new(),
    };
    assert_eq!(describer.endpoint("DELETE /notes/{id}").cases.len(), 2);
}
