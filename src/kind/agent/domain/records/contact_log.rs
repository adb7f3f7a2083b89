//! The contact log. It shows every phrase of the customers with its meaning, so that none comes as
//! a surprise.

use fastrand::Rng;

use crate::kind::agent::domain::Business;
use crate::kind::agent::domain::pack::{Pack, Shape};
use crate::kind::agent::domain::phrases::{all, dollars, fill, pick, say, spoken, spoken_money};
use crate::kind::agent::domain::world::plain_value;

pub fn of(business: &Business, rng: &mut Rng) -> String {
    let mut entries = requests(business.pack, rng);
    entries.extend(replies(business.pack, rng));
    let mut dated: Vec<_> = entries
        .into_iter()
        .map(|entry| (business.day(-rng.i64(1..90)), entry))
        .collect();
    dated.sort();

    let quoted = |text: &str| format!("\"{}\"", text.trim().replace('"', "\"\""));
    let mut csv = "date,customer wrote,logged as\n".to_owned();
    for (day, (text, meaning)) in dated {
        csv += &format!("{day},{},{}\n", quoted(&text), quoted(&meaning));
    }
    csv
}

/// What a customer wrote, and what it means.
type Entry = (String, String);

/// The ways to ask for each goal, and to name each choice.
fn requests(pack: &Pack, rng: &mut Rng) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (name, goal) in &pack.goals {
        for opening in &goal.openings {
            let leads = if rng.u8(..4) == 0 {
                "afterthoughts"
            } else {
                "greetings"
            };
            let text = format!("{} {opening} {}", pick(leads, rng), pick("closings", rng));
            entries.push((text, format!("request: {name}")));
        }
    }
    for (name, field) in pack
        .operations
        .values()
        .flat_map(|operation| &operation.arguments)
    {
        for (choice, phrases) in &field.say {
            for phrase in phrases {
                entries.push((
                    say("choices", &[("value", phrase)], rng),
                    format!("{name}: {choice}"),
                ));
            }
        }
    }
    entries
}

/// The ways to agree, decline, insist, change a detail, and give a sum or a number.
fn replies(pack: &Pack, rng: &mut Rng) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (kind, meaning) in [
        ("yes", "agrees"),
        ("no", "declines"),
        ("push", "insists after a refusal"),
    ] {
        entries.extend(
            all(kind)
                .iter()
                .map(|phrase| (phrase.clone(), meaning.to_owned())),
        );
    }
    let arguments = pack
        .operations
        .values()
        .flat_map(|operation| operation.arguments.values());
    let changeable: Vec<_> = arguments
        .filter(|argument| !matches!(argument.shape, Shape::Row(_)))
        .collect();
    for phrase in std::iter::repeat_n(all("change"), 3).flatten() {
        let words = rng
            .choice(&changeable)
            .map(|field| spoken(field, &plain_value(&field.shape, rng), rng));
        let text = format!("{phrase} {}.", words.as_deref().unwrap_or("two"));
        entries.push((text, "changes a detail".into()));
    }
    for (number, frame) in (1..).zip(all("answers")) {
        let cents = rng.i64(100..300_000);
        let answer = |value: &str| fill(frame, &[("value", value)]);
        entries.push((
            answer(&spoken_money(cents, rng)),
            format!("sum: {}", dollars(cents)),
        ));
        entries.push((answer(&all("numbers")[number]), format!("number: {number}")));
    }
    entries
}
