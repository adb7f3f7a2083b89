//! Reads a predictions file: JSON Lines, a JSON list or a JSON map, in SWE-bench's form.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::Result;
use serde::Deserializer as _;
use serde::de::{MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Submitted, Usage};
use crate::audit::Transcript;
use crate::fault::{Blame, fail};
use crate::text::{self, pattern};

const MAX_MEGABYTES: u64 = 1024;
const FORM: &str = r#"write {"instance_id": ..., "model_name_or_path": ..., "model_patch": ...}"#;

pub fn read(file: &Path) -> Result<Vec<Submitted>> {
    let text = text::read(file, MAX_MEGABYTES, "a predictions file")?;
    let breaks: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line_at = |offset: usize| breaks.partition_point(|&at| at < offset) + 1;
    let (mut all, mut seen) = (Vec::new(), HashMap::new());
    let mut values = serde_json::Deserializer::from_str(&text).into_iter::<&RawValue>();
    loop {
        let rest = text[values.byte_offset()..].trim_start();
        let value = match values.next() {
            None => break,
            Some(Ok(value)) => value,
            Some(Err(error)) => {
                // In JSON Lines, the parser notices a line that was cut short only on the next.
                let is_one_line = rest.lines().next().is_some_and(|it| it.trim().len() > 1);
                let line = if is_one_line { line_at(text.len() - rest.len()) } else { error.line() };
                let cause = pattern!(r" at line \d+ column \d+$").replace(&error.to_string(), "").into_owned();
                fail!(Usage, "{}, line {line}: this is not JSON ({cause}); mend or remove that line", file.display());
            }
        };
        for (key, entry) in entries(value) {
            let line = line_at(entry.get().as_ptr().addr() - text.as_ptr().addr());
            let place = format!("{}, line {line}", file.display());
            let (submitted, run) = prediction(file, key, entry, &place)
                .map_err(|reason| Blame::Usage.error(format!("{place}: {reason}")))?;
            if let Some(first) = seen.insert((submitted.model.clone(), submitted.task.clone(), run), line) {
                fail!(
                    Usage,
                    "{place}: {} was predicted on line {first} already; remove one, or give repeated runs a file or an `n_attempt` each",
                    submitted.task
                );
            }
            all.push(submitted);
        }
    }
    if all.is_empty() {
        fail!(Usage, "{} holds no predictions; on each line, {FORM}", file.display());
    }
    Ok(all)
}

/// The predictions in a value, each with the key that it stands under in a map.
fn entries(value: &RawValue) -> Vec<(Option<String>, &RawValue)> {
    let is_field = |key: &str| pattern!(r"(?i)^\s*(instance_id|model_\w+)\s*$").is_match(key);
    if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(value.get()) {
        return items.into_iter().map(|it| (None, it)).collect();
    }
    match serde_json::Deserializer::from_str(value.get()).deserialize_map(Pairs) {
        Ok(pairs) if !pairs.iter().any(|(key, _)| is_field(key)) => {
            pairs.into_iter().map(|(key, it)| (Some(key), it)).collect()
        }
        _ => vec![(None, value)],
    }
}

/// Also gives the number of its run, if it states one.
fn prediction(file: &Path, key: Option<String>, entry: &RawValue, place: &str) -> Result<(Submitted, String), String> {
    let Ok(fields) = serde_json::from_str::<BTreeMap<String, Value>>(entry.get()) else {
        return Err(format!("this is no prediction; {FORM}"));
    };
    let mut fields: BTreeMap<_, _> = fields.into_iter().map(|(key, it)| (key.trim().to_lowercase(), it)).collect();
    let word = |name: &str| fields.get(name).and_then(Value::as_str).map(str::trim).filter(|it| !it.is_empty());
    let task =
        word("instance_id").or(key.as_deref()).ok_or(format!("it has no instance_id; {FORM}"))?.trim().to_lowercase();
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let model = word("model_name_or_path").unwrap_or(&stem).to_owned();
    let patch = match fields.get("model_patch") {
        Some(Value::String(text)) => unfenced(text),
        Some(Value::Null) => String::new(),
        _ => return Err("its model_patch is missing or no text; give a diff, or null".into()),
    };
    let number = |name: &str| match fields.get(name).filter(|it| !it.is_null()) {
        Some(value) => value
            .as_f64()
            .filter(|it| *it >= 0.0)
            .map(Some)
            .ok_or(format!("its {name} is no number of 0 or more; give one, or null")),
        None => Ok(None),
    };
    let usage = Usage {
        input_tokens: number("input_tokens")?,
        output_tokens: number("output_tokens")?,
        turns: number("turns")?,
        cost_usd: number("cost_usd")?,
    };
    let run = fields.get("n_attempt").map(Value::to_string).unwrap_or_default();
    let folder = file.parent().unwrap_or(file);
    let transcripts = match fields.remove("transcript") {
        Some(Value::String(path)) if folder.join(path.trim()).is_file() => {
            vec![Transcript::File(folder.join(path.trim()))]
        }
        Some(Value::String(_)) => {
            return Err("its transcript names no file; give a path from this file's folder, or the messages".into());
        }
        // Where SWE-agent and mini-swe-agent keep them.
        None | Some(Value::Null) => {
            let beside = ["traj.json", "traj"].map(|end| folder.join(&task).join(format!("{task}.{end}")));
            beside.into_iter().filter(|it| it.is_file()).map(Transcript::File).collect()
        }
        Some(messages) => vec![Transcript::Inline { place: place.to_owned(), text: messages.to_string() }],
    };
    Ok((
        Submitted { model, task, place: place.to_owned(), patch: Some(patch.into()), judged: None, usage, transcripts },
        run,
    ))
}

/// No line of a diff starts with a fence, so one that does belongs to the Markdown around it.
fn unfenced(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}');
    let text = Some(text.trim_start()).filter(|it| it.starts_with("```")).unwrap_or(text);
    let parts: Vec<_> = pattern!(r"(?m)^(```|~~~).*\n?").split(text).collect();
    let diffs: String = parts.iter().copied().filter(|it| pattern!(r"(?m)^(@@ -|diff --git )").is_match(it)).collect();
    if parts.len() == 1 || diffs.is_empty() { text.to_owned() } else { diffs }
}

/// Unlike a map, it keeps a key that comes twice.
struct Pairs;

impl<'de> Visitor<'de> for Pairs {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> Result<Vec<String>, String> {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("mine.json");
        std::fs::write(&file, text).unwrap();
        let shown = |it: Submitted| format!("{} {} {}", it.model, it.task, text::decode(&it.patch.unwrap()));
        read(&file).map(|all| all.into_iter().map(shown).collect()).map_err(|error| error.to_string())
    }

    #[test]
    fn every_form_gives_the_same_predictions() {
        for text in [
            "\u{feff}{\"instance_id\": \" A \", \"model_patch\": \"p\"}\r\n\r\n {\"Instance_ID\": \"b\", \"model_patch\": null} \r\n",
            r#"[{"instance_id": "a", "model_name_or_path": "mine", "model_patch": "p"}, {"instance_id": "b", "model_patch": ""}]"#,
            r#"{"a": {"model_patch": "p"}, "b": {"instance_id": "b", "model_patch": null}}"#,
        ] {
            assert_eq!(parsed(text).unwrap(), ["mine a p", "mine b "], "{text}");
        }
    }

    #[test]
    fn what_is_wrong_is_named_with_its_line() {
        let good = r#"{"instance_id": "a", "model_patch": ""}"#;
        for (text, complaint) in [
            (format!("{good}\n\n{{\"instance_id\": \"b\", \"model_pa\n{good}"), "line 3: this is not JSON"),
            (format!("[\n{good},\n{good}\n]"), "line 3: a was predicted on line 2 already"),
            (format!("{{\n\"a\": {good},\n\"a\": {good}}}"), "line 3: a was predicted"),
            (format!("[\n{good},\n{{,\n]"), "line 3: this is not JSON"),
            (format!("{good}\n7"), "line 2: this is no prediction"),
            (r#"{"instance_id": "a", "model_patch": 3}"#.into(), "line 1: its model_patch"),
            (r#"{"model_patch": "", "instance_id": "a", "turns": "many"}"#.into(), "its turns is no number"),
            (format!(r#"{{"model_patch": {}}}"#, "[".repeat(9999) + &"]".repeat(9999)), "this is no prediction"),
            (" \n".into(), "holds no predictions"),
        ] {
            assert!(parsed(&text).unwrap_err().contains(complaint), "{complaint}: {:?}", parsed(&text));
        }
        let repeated = |run| format!(r#"{{"instance_id": "a", "model_patch": "", "n_attempt": {run}}}"#);
        assert_eq!(parsed(&(repeated(1) + &repeated(2))).unwrap().len(), 2);
    }

    #[test]
    fn a_fence_around_a_patch_goes_and_one_inside_it_stays() {
        let patch = "--- a/a.md\n+++ b/a.md\n@@ -1 +1,2 @@\n ```\n+```\n";
        for text in
            [patch.into(), format!("  ```diff\n{patch}```"), format!("Here:\n```\n{patch}```\nRun:\n```sh\nls\n```\n")]
        {
            assert_eq!(unfenced(&text), patch);
        }
    }
}
