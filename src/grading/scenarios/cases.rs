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
    /// Such as `("JSON", "{...}")`.
    parts: Vec<(&'static str, String)>,
    /// The names that later requests give to parts of its answer.
    saves: BTreeSet<(String, String)>,
}

#[derive(Default, PartialEq, Serialize)]
struct Answer {
    status: u64,
    parts: Vec<(&'static str, String)>,
    /// The JSON is that of this case, or with 0 that of the same request before the change, but for `differences`.
    like: Option<usize>,
    differences: Vec<(String, String)>,
}

pub fn describe(scenarios: &[Scenario], names: &[String]) -> Description {
    let (scenarios, mut setups) = (&scenarios.iter().map(with_numbers_marked).collect::<Vec<_>>(), Vec::new());
    let endpoints = names.iter().map(|name| endpoint(scenarios, name, names, &mut setups)).collect();
    Description { setups, endpoints }
}

/// Every status, key and text that a step of these endpoints expects, by endpoint.
pub fn demands(scenarios: &[Scenario], names: &[String]) -> BTreeSet<(String, String)> {
    fn words(value: &Value, found: &mut Vec<String>) {
        match value {
            Value::Object(table) => {
                found.extend(table.keys().filter(|key| !key.starts_with('$')).cloned());
                table.iter().filter(|(key, _)| *key != "$type").for_each(|(_, it)| words(it, found));
            }
            Value::Array(items) => items.iter().for_each(|it| words(it, found)),
            Value::String(text) => {
                found.extend(pattern!(r"\$\{[^}]*\}|[^\w ]").split(text).map(|it| it.trim().to_owned()))
            }
            other => found.push(other.to_string()),
        }
    }
    let steps = scenarios.iter().flat_map(|it| &it.steps).filter(|step| names.contains(&step.endpoint));
    let of_step = |step: &Step| {
        let mut found = Vec::new();
        step.expect.values().for_each(|value| words(value, &mut found));
        let plain = found.iter().flat_map(|it| pattern!(r"[^\w ]").split(it)).filter(|it| !it.trim().is_empty());
        plain.map(|word| (step.endpoint.clone(), word.trim().to_owned())).collect::<Vec<_>>()
    };
    steps.flat_map(of_step).collect()
}

fn endpoint(scenarios: &[Scenario], name: &str, names: &[String], setups: &mut Vec<Request>) -> Endpoint {
    let (mut cases, mut bodies, mut seen) = (Vec::<Case>::new(), Vec::new(), BTreeSet::new());
    let mut ordered: Vec<_> = scenarios.iter().collect();
    ordered.sort_by_key(|it| (it.subject() != name, it.name != name));
    let (mut credentials, lasting) = (None, lasting_writes(scenarios));
    for steps in ordered.iter().map(|it| &it.steps) {
        for (at, step) in steps.iter().enumerate().filter(|(_, step)| step.endpoint == name) {
            credentials = credentials.or_else(|| shown_credentials(step));
            let later = steps[at + 1..].iter().take_while(|it| it.is_read_back() && step.is_write());
            let read_back = |it: &Step| {
                let before = steps[..at]
                    .iter()
                    .rfind(|other| other.endpoint == it.endpoint)
                    .and_then(|it| it.expect.get("json"));
                (request(it), answer(it, before.map(|it| (0, it)).as_slice()))
            };
            let afterwards: Vec<_> = later.filter(|it| !names.contains(&it.endpoint)).map(read_back).collect();
            // Two cases that differ only in the names of their things are one.
            if !seen.insert(renumbered(&json!([step.request, step.expect, afterwards]).to_string())) {
                continue;
            }
            let changed = steps[..at].iter().filter(|it| it.status() < 400 && lasting.contains(&*it.endpoint));
            let about = if step.is_read_back() { String::new() } else { step.about.clone() };
            let given = changed.map(|it| numbered(setups, request(it))).collect();
            cases.push(Case { about, given, request: request(step), answer: answer(step, &bodies), afterwards });
            bodies.extend(
                step.expect
                    .get("json")
                    .filter(|_| cases[cases.len() - 1].answer.like.is_none())
                    .map(|it| (cases.len(), it)),
            );
        }
    }
    Endpoint { name: name.to_owned(), credentials, cases }
}

fn with_numbers_marked(scenario: &Scenario) -> Scenario {
    let numbers = scenario.inputs.iter().filter(|(_, kind)| *kind == "number");
    let mark = |text: String, (name, _)| text.replace(&format!("${{{name}}}"), &format!("${{{name}:number}}"));
    serde_json::from_str(&numbers.fold(json!(scenario).to_string(), mark)).unwrap_or_else(|_| scenario.clone())
}

/// The endpoints whose requests leave something that a later step uses or sees.
fn lasting_writes(scenarios: &[Scenario]) -> BTreeSet<&str> {
    let lasts = |steps: &[Step], at: usize| {
        let (own, later) = (json!(steps[at].request).to_string(), json!(steps[at + 1..]).to_string());
        let is_used = pattern!(r"\$\{[^{}]+\}").find_iter(&own).any(|it| later.contains(it.as_str()));
        steps[at].is_write()
            && (is_used || !steps[at].save.is_empty() || steps.get(at + 1).is_some_and(Step::is_read_back))
    };
    let places = scenarios.iter().flat_map(|it| (0..it.steps.len()).map(move |at| (&it.steps, at)));
    places.filter(|(steps, at)| lasts(steps, *at)).map(|(steps, at)| &*steps[at].endpoint).collect()
}

fn numbered(setups: &mut Vec<Request>, new: Request) -> usize {
    let is_same = |it: &Request| (&it.line, &it.user, &it.parts) == (&new.line, &new.user, &new.parts);
    let Some(place) = setups.iter().position(is_same) else {
        setups.push(new);
        return setups.len();
    };
    setups[place].saves.extend(new.saves);
    place + 1
}

fn renumbered(text: &str) -> String {
    let mut owners = Vec::new();
    let number = |found: &regex::Captures| {
        let place = owners.iter().position(|it| *it == found[1]).unwrap_or_else(|| {
            owners.push(found[1].to_owned());
            owners.len() - 1
        });
        format!("${{{place}.")
    };
    pattern!(r"\$\{(\w+)\.").replace_all(text, number).into_owned()
}

fn shown_credentials(step: &Step) -> Option<String> {
    let user = step.user.as_ref()?;
    let headers = step.request.get("headers").and_then(Value::as_object).into_iter().flatten();
    let header =
        headers.filter(|(name, _)| is_credential(name)).map(|(name, value)| format!("{name}: {}", plain(value))).next();
    let basic = step.request.get("basic").map(|it| format!("Authorization: Basic, with {}", shown(it)));
    Some(header.or(basic)?.replace(&format!("<{user}."), "<user."))
}

fn is_credential(header: &str) -> bool {
    ["Authorization", "Cookie"].contains(&header)
}

fn request(step: &Step) -> Request {
    let part = |key: &str| step.request.get(key);
    let pairs = part("query").and_then(Value::as_object).into_iter().flatten();
    let query: Vec<_> = pairs.map(|(name, value)| format!("{}={}", references(name), plain(value))).collect();
    let path =
        [part("path").map(plain).unwrap_or_default()].into_iter().chain((!query.is_empty()).then(|| query.join("&")));
    let line = format!("{} {}", part("method").map(plain).unwrap_or_default(), path.collect::<Vec<_>>().join("?"));
    let mut headers = part("headers").and_then(Value::as_object).cloned().unwrap_or_default();
    headers.retain(|name, _| step.user.is_none() || !is_credential(name));
    let headers = Some(Value::from(headers)).filter(|it| *it != json!({}));
    let parts = [
        ("headers", headers.as_ref()),
        ("Basic credentials", part("basic").filter(|_| step.user.is_none())),
        ("JSON", part("json")),
        ("form", part("form")),
    ];
    let parts = parts.into_iter().filter_map(|(name, value)| Some((name, shown(value?)))).collect();
    let place = |keys: &Vec<Value>| keys.iter().map(plain).collect::<Vec<_>>().join(".");
    Request {
        line,
        user: step.user.clone(),
        parts,
        saves: step.save.iter().map(|(name, keys)| (format!("<{name}>"), place(keys))).collect(),
    }
}

fn answer(step: &Step, earlier: &[(usize, &Value)]) -> Answer {
    let mut answer = Answer { status: step.status(), ..Answer::default() };
    let body = step.expect.get("json").filter(|it| shown(it).len() > SHORT);
    let compared = earlier.iter().filter_map(|(number, other)| Some((*number, differences(other, body?, ""))));
    let is_shorter = |found: &Vec<(String, String)>| {
        found.iter().map(|it| it.0.len() + it.1.len()).sum::<usize>() < body.map_or(0, |it| shown(it).len() / 2)
    };
    let nearest = compared
        .filter(|(_, found)| found.len() <= MAX_DIFFERENCES && is_shorter(found))
        .min_by_key(|(_, found)| found.len());
    if let Some((number, found)) = nearest {
        (answer.like, answer.differences) = (Some(number), found);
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
    let told = names.into_iter().filter(|(key, _)| *key != "json" || answer.like.is_none());
    answer.parts = told.filter_map(|(key, name)| Some((name, shown(step.expect.get(key)?)))).collect();
    answer
}

fn differences(old: &Value, new: &Value, place: &str) -> Vec<(String, String)> {
    let is_record = |table: &Map<String, Value>| !table.contains_key("$type");
    match (old, new) {
        _ if old == new => Vec::new(),
        (Value::Object(old), Value::Object(new))
            if is_record(old) && is_record(new) && old.keys().all(|key| new.contains_key(key)) =>
        {
            let within = |(key, value): (&String, &Value)| {
                let place = format!("{place}.{}", references(key)).trim_start_matches('.').to_owned();
                old.get(key).map_or_else(|| vec![(place.clone(), shown(value))], |old| differences(old, value, &place))
            };
            new.iter().flat_map(within).collect()
        }
        _ => vec![(place.to_owned(), shown(new))],
    }
}

/// As JSON, with `<name>` for a value and `<string>` for a type.
fn shown(value: &Value) -> String {
    let list = |items: &[Value]| items.iter().map(shown).collect::<Vec<_>>();
    match value {
        Value::Object(table) if table.get("$type") == Some(&"array".into()) => {
            let held = table.get("$has").and_then(Value::as_array).map(|it| list(it)).unwrap_or_default();
            let length = table.get("$length").map(|it| format!(" ({} items)", plain(it))).unwrap_or_default();
            format!("[{}]", [held, vec![format!("...{length}")]].concat().join(", "))
        }
        Value::Object(table) if table.contains_key("$type") => format!("<{}>", plain(&table["$type"])),
        Value::Object(table) => {
            let entries: BTreeMap<_, _> =
                table.iter().map(|(key, it)| (shown(&key.as_str().into()), shown(it))).collect();
            format!("{{{}}}", entries.iter().map(|(key, it)| format!("{key}: {it}")).collect::<Vec<_>>().join(", "))
        }
        Value::Array(items) => format!("[{}]", list(items).join(", ")),
        Value::String(text) if pattern!(r"^\$\{[^{}]+\}$").is_match(text) => references(text),
        other => references(&other.to_string()),
    }
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), references)
}

fn references(text: &str) -> String {
    pattern!(r"\$\{([^{}]+)\}").replace_all(text, "<$1>").into_owned()
}
