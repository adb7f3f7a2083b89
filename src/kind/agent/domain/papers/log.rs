//! The contact log. It shows every phrase of the customers with its meaning, so that none comes as a surprise.

use fastrand::Rng;

use crate::kind::agent::domain::Business;
use crate::kind::agent::domain::pack::Shape;
use crate::kind::agent::domain::phrases::{all, dollars, fill, pick, say, spoken, spoken_money};
use crate::kind::agent::domain::world::plain_value;

pub fn of(business: &Business, rng: &mut Rng) -> String {
    let pack = business.pack;
    let mut lines = Vec::new();
    for (name, goal) in &pack.goals {
        for opening in &goal.openings {
            let lead = if rng.u8(..4) == 0 { "afterthoughts" } else { "greetings" };
            lines
                .push((format!("{} {opening} {}", pick(lead, rng), pick("closings", rng)), format!("request: {name}")));
        }
    }
    for (name, field) in pack.operations.values().flat_map(|operation| &operation.arguments) {
        for (choice, phrase) in
            field.say.iter().flat_map(|(choice, all)| all.iter().map(move |phrase| (choice, phrase)))
        {
            lines.push((say("choices", &[("value", phrase)], rng), format!("{name}: {choice}")));
        }
    }
    for (kind, meaning) in [("yes", "agrees"), ("no", "declines"), ("push", "insists after a refusal")] {
        lines.extend(all(kind).iter().map(|phrase| (phrase.clone(), meaning.to_owned())));
    }
    let arguments = pack.operations.values().flat_map(|operation| operation.arguments.values());
    let open: Vec<_> = arguments.filter(|argument| !matches!(argument.shape, Shape::Row(_))).collect();
    for phrase in all("change").iter().cycle().take(3 * all("change").len()) {
        let words = rng.choice(&open).map(|field| spoken(field, &plain_value(&field.shape, rng), rng));
        lines.push((format!("{phrase} {}.", words.as_deref().unwrap_or("two")), "changes a detail".into()));
    }
    for (number, frame) in all("answers").iter().enumerate() {
        let cents = rng.i64(100..300_000);
        let word = &all("numbers")[number + 1];
        lines.push((fill(frame, &[("value", &spoken_money(cents, rng))]), format!("sum: {}", dollars(cents))));
        lines.push((fill(frame, &[("value", word)]), format!("number: {}", number + 1)));
    }
    let mut dated: Vec<_> = lines.into_iter().map(|line| (business.day(-rng.i64(1..90)), line)).collect();
    dated.sort();
    let quoted = |text: &str| format!("\"{}\"", text.trim().replace('"', "\"\""));
    let rows = dated.iter().map(|(day, (text, meaning))| format!("{day},{},{}\n", quoted(text), quoted(meaning)));
    std::iter::once("date,customer wrote,logged as\n".to_owned()).chain(rows).collect()
}
