//! What can be found wrong in a pack by reading it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context as _, Result, bail, ensure};

use super::{CUSTOMER, Effect, Entity, Field, Goal, Operation, Pack, Rule, Shape};
use crate::base::text::pattern;
use crate::kind::agent::domain::expr::{Expr, Names, Type};
use crate::kind::agent::domain::phrases::blanks;

const MAX_ROWS: usize = 100;
const RESERVED: &str = "and as assert async await break class continue def del elif else except finally for from \
    global if import in is lambda nonlocal not or pass raise return try while with yield true false it today id";
/// What customers are asked for, and what the protocol itself names.
const TAKEN: [&str; 6] = ["name", "email", "postcode", CUSTOMER, "job", "operation"];

pub fn all(pack: &Pack) -> Result<()> {
    let sizes = [
        ("companies", pack.companies.len(), 100),
        ("filler", pack.filler.len(), 1000),
        ("entities", pack.entities.len(), 20),
        ("operations", pack.operations.len(), 30),
        ("goals", pack.goals.len(), 30),
        ("rules", pack.rules.len(), 200),
    ];
    for (name, size, most) in sizes {
        ensure!((1..=most).contains(&size), "it must have from 1 to {most} `{name}`");
    }
    let unknown =
        pack.filler.iter().flat_map(|sentence| blanks(sentence)).find(|blank| !["money", "number"].contains(&&**blank));
    ensure!(unknown.is_none(), "`filler` can fill only {{money}} and {{number}}");
    ensure!(pack.entities.get(CUSTOMER).is_some_and(|it| it.owner.is_none()), "[entities.customer] is missing");
    each("reasons", &pack.reasons, |name, _| {
        ensure!(!["identity", "not_owner"].contains(&name), "that reason is built in");
        Ok(())
    })?;
    each("entities", &pack.entities, |name, table| entity(pack, name, table))?;
    ensure!(most_rows(pack, CUSTOMER) <= MAX_ROWS, "[entities] `each` gives a customer more than {MAX_ROWS} rows");
    each("operations", &pack.operations, |_, table| operation(pack, table))?;
    each("goals", &pack.goals, |name, table| goal(pack, name, table))?;
    each("rules", &pack.rules, |name, table| rule(pack, name, table))
}

fn each<T>(section: &str, all: &BTreeMap<String, T>, check: impl Fn(&str, &T) -> Result<()>) -> Result<()> {
    all.iter().try_for_each(|(name, table)| {
        plain(name).and_then(|()| check(name, table)).with_context(|| format!("[{section}.{name}]"))
    })
}

fn plain(name: &str) -> Result<()> {
    ensure!(pattern!("^[a-z][a-z0-9_]{0,39}$").is_match(name), "`{name}` is not a name of letters, digits and _");
    Ok(())
}

/// A name that expressions use.
fn usable(name: &str) -> Result<()> {
    ensure!(!RESERVED.split(' ').chain(TAKEN).any(|it| it == name), "the name `{name}` is reserved");
    plain(name)
}

fn entity(pack: &Pack, name: &str, entity: &Entity) -> Result<()> {
    if name != CUSTOMER {
        usable(name)?;
    }
    ensure!(pattern!("^[A-Za-z]{1,4}$").is_match(&entity.prefix), "its prefix must be one to four letters");
    ensure!(entity.each[0] <= entity.each[1] && entity.each[1] <= MAX_ROWS, "`each` is [least, most]");
    ensure!(entity.fields.len() <= 30, "it has more than 30 fields");
    let mut owners =
        std::iter::successors(entity.owner.as_ref(), |owner| pack.entities.get(*owner)?.owner.as_ref()).take(4);
    ensure!(entity.owner.is_none() || owners.any(|it| it == CUSTOMER), "its owners must lead to `customer`");
    for (own, described) in &entity.fields {
        let is_link =
            entity.owner.as_ref() == Some(own) || pack.children(name).any(|child| format!("{}s", child.0) == *own);
        ensure!(!is_link, "the field `{own}` is there already, through `owner`");
        field(pack, own, described)?;
        if let Shape::Row(other) = &described.shape {
            ensure!(
                pack.is_shared(other) && !pack.is_shared(name),
                "`{own}` must lead from an owned row to a shared one"
            );
        }
    }
    Ok(())
}

fn field(pack: &Pack, name: &str, field: &Field) -> Result<()> {
    usable(name)?;
    if let Shape::Row(entity) = &field.shape {
        ensure!(pack.entities.contains_key(entity), "`{name}` names the entity `{entity}`, and there is none");
    }
    field.shape.choices().iter().try_for_each(|choice| plain(choice))
}

fn most_rows(pack: &Pack, entity: &str) -> usize {
    1 + pack.children(entity).map(|(name, child)| child.each[1] * most_rows(pack, name)).sum::<usize>()
}

fn names(operation: &Operation, has_amounts: bool) -> BTreeMap<String, Type> {
    let arguments = operation.arguments.iter().map(|(name, argument)| (name.clone(), argument.shape.kind()));
    let amounts = operation.amounts.keys().filter(|_| has_amounts).map(|name| (name.clone(), Type::Number));
    let always = [("today".into(), Type::Number), (CUSTOMER.into(), Type::Row(CUSTOMER.into()))];
    arguments.chain(amounts).chain(always).collect()
}

fn operation(pack: &Pack, operation: &Operation) -> Result<()> {
    ensure!(operation.arguments.len() <= 6, "it has more than 6 arguments");
    for (name, argument) in &operation.arguments {
        field(pack, name, argument)?;
        ensure!(
            !matches!(argument.shape, Shape::Day(_) | Shape::Flag(_)),
            "`{name}` must be a row, money, count or choice"
        );
        ensure!(!operation.amounts.contains_key(name), "`{name}` is both an argument and an amount");
    }
    operation.amounts.keys().try_for_each(|amount| usable(amount))?;
    let names = names(operation, true);
    for (path, value) in &operation.set {
        let mut steps = path.split('.');
        let mut kind = names.get(steps.next().unwrap_or_default()).cloned().filter(|_| path.contains('.'));
        for step in steps {
            kind = if let Some(Type::Row(entity)) = kind { pack.type_of(&entity, step) } else { None };
        }
        let is_owner = |entity: &String| !pack.is_shared(entity);
        let kind = kind.filter(|kind| !matches!(kind, Type::Rows(_)) && !matches!(kind, Type::Row(to) if is_owner(to)));
        let kind = kind.with_context(|| format!("`{path}` is not a field that can be set"))?;
        value.expect(&kind, pack, &names).with_context(|| format!("set.\"{path}\""))?;
    }
    for (name, values) in &operation.create {
        let Some(Entity { owner: Some(owner), fields, .. }) = pack.entities.get(name) else {
            bail!("create.{name} names no entity that has an owner");
        };
        let wanted: BTreeSet<_> = fields.keys().chain([owner]).collect();
        ensure!(wanted == values.keys().collect(), "create.{name} must give exactly {wanted:?}");
        for (field, value) in values {
            let kind = pack.type_of(name, field).context("it was just found")?;
            value.expect(&kind, pack, &names).with_context(|| format!("create.{name}.{field}"))?;
        }
    }
    Ok(())
}

fn goal(pack: &Pack, name: &str, goal: &Goal) -> Result<()> {
    let operation = pack.operations.get(&goal.operation);
    let operation = operation.with_context(|| format!("there is no operation `{}`", goal.operation))?;
    ensure!(!goal.openings.is_empty() && !goal.openings.contains(&String::new()), "it needs `openings`");
    for (other, other_goal) in pack.goals.iter().filter(|(other, _)| *other != name) {
        let shared = other_goal
            .openings
            .iter()
            .find(|opening| goal.openings.iter().any(|own| own.eq_ignore_ascii_case(opening)));
        ensure!(shared.is_none(), "it shares an opening with `{other}`");
    }
    goal.suits.expect(&Type::Truth, pack, &names(operation, false)).context("suits")
}

fn rule(pack: &Pack, name: &str, rule: &Rule) -> Result<()> {
    ensure!(!["identity", "ownership", "consent"].contains(&name), "that rule is built in");
    let area = |goal: &String| {
        pack.goals.get(goal).map(|known| &known.area).with_context(|| format!("there is no goal `{goal}`"))
    };
    let areas = rule.goals.iter().map(area).collect::<Result<BTreeSet<_>>>()?;
    ensure!(areas.len() == 1, "it needs `goals`, all of one area");
    let twin = pack
        .rules
        .iter()
        .find(|(other, other_rule)| *other != name && other_rule.topic.eq_ignore_ascii_case(&rule.topic));
    ensure!(!rule.topic.is_empty() && twin.is_none(), "it needs a `topic` that no other rule has");
    ensure!(!rule.says.is_empty() && rule.says.iter().all(|it| it.len() > 10), "it needs sentences in `says`");
    for sentence in &rule.says {
        let gives_all = blanks(sentence).eq(&rule.values.keys().cloned().collect());
        ensure!(gives_all, "{sentence:?} must hold each of its `values` in braces, and no other");
    }
    ensure!(rule.values.len() <= 4, "it has more than 4 `values`");
    for (parameter, all) in &rule.values {
        usable(parameter)?;
        let distinct: BTreeSet<_> = all.iter().map(|value| &value.1).collect();
        ensure!(distinct.len() == all.len() && (2..=20).contains(&all.len()), "`{parameter}` needs 2 to 20 values");
    }
    match &rule.effect {
        Effect::Refuse(reason) | Effect::Handoff(reason) => {
            ensure!(pack.reasons.contains_key(reason), "`{reason}` is not among the [reasons]");
        }
        Effect::Lifts(others) => {
            others.iter().try_for_each(|other| match pack.rules.get(other).map(|known| &known.effect) {
                None => bail!("there is no rule `{other}`"),
                Some(Effect::Lifts(_)) => {
                    bail!("it contradicts `{other}`, which lifts rules itself and cannot be lifted")
                }
                Some(_) => Ok(()),
            })?
        }
        Effect::Amount(..) => {}
    }
    rule.goals.iter().try_for_each(|goal| expressions(pack, rule, pack.operation_of(goal)))
}

fn expressions(pack: &Pack, rule: &Rule, operation: &Operation) -> Result<()> {
    // Amounts are settled before a request is refused or handed over.
    let names = names(operation, matches!(rule.effect, Effect::Refuse(_) | Effect::Handoff(_)));
    if let Some(name) =
        rule.values.keys().find(|name| names.contains_key(*name) || operation.amounts.contains_key(*name))
    {
        bail!("the value `{name}` has the name of an argument or amount");
    }
    for turn in 0..rule.values.values().map(Vec::len).max().unwrap_or(1) {
        let values: Names =
            rule.values.iter().map(|(name, all)| (name.clone(), all[turn % all.len()].0.clone())).collect();
        let expect = |expression: &Expr, kind| expression.bind(&values).expect(&kind, pack, &names);
        expect(&rule.when, Type::Truth).context("when")?;
        if let Effect::Amount(_, amount, by) = &rule.effect {
            ensure!(operation.amounts.contains_key(amount), "its operation has no amount `{amount}`");
            expect(by, Type::Number).context(amount.clone())?;
        }
    }
    Ok(())
}
