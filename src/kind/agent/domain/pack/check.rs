//! Finds the mistakes in a pack that show on reading it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context as _, Result, bail, ensure};

use super::{CUSTOMER, Effect, Entity, Field, Goal, Operation, Pack, Rule, Shape};
use crate::base::text::pattern;
use crate::kind::agent::domain::expr::Type;
use crate::kind::agent::domain::phrases::blanks;

const MAX_ROWS: usize = 100;
const RESERVED: &str = "and as assert async await break class continue def del elif else except \
                        finally for from global if import in is lambda nonlocal not or pass raise \
                        return try while with yield true false it today id";
/// What customers are asked for, and what the protocol itself names.
const TAKEN: [&str; 6] = ["name", "email", "postcode", CUSTOMER, "job", "operation"];

pub fn check_pack(pack: &Pack) -> Result<()> {
    let sizes = [
        ("companies", pack.companies.len(), 100),
        ("filler", pack.filler.len(), 1000),
        ("entities", pack.entities.len(), 20),
        ("operations", pack.operations.len(), 30),
        ("goals", pack.goals.len(), 30),
        ("rules", pack.rules.len(), 200),
    ];
    for (name, size, most) in sizes {
        ensure!(
            (1..=most).contains(&size),
            "it must have from 1 to {most} `{name}`"
        );
    }
    let unknown = pack
        .filler
        .iter()
        .flat_map(|sentence| blanks(sentence))
        .find(|blank| !["money", "number"].contains(&&**blank));
    ensure!(
        unknown.is_none(),
        "`filler` can fill only {{money}} and {{number}}"
    );
    ensure!(
        pack.entities
            .get(CUSTOMER)
            .is_some_and(|customer| customer.owner.is_none()),
        "[entities.customer] is missing"
    );
    check_section("reasons", &pack.reasons, |name, _| {
        ensure!(
            !["identity", "not_owner"].contains(&name),
            "that reason is built in"
        );
        Ok(())
    })?;
    check_section("entities", &pack.entities, |name, table| {
        check_entity(pack, name, table)
    })?;
    ensure!(
        most_rows(pack, CUSTOMER) <= MAX_ROWS,
        "[entities] `each` gives a customer more than {MAX_ROWS} rows"
    );
    check_section("operations", &pack.operations, |_, table| {
        check_operation(pack, table)
    })?;
    check_section("goals", &pack.goals, |name, table| {
        check_goal(pack, name, table)
    })?;
    check_section("rules", &pack.rules, |name, table| {
        check_rule(pack, name, table)
    })
}

fn check_section<T>(
    section: &str,
    tables: &BTreeMap<String, T>,
    check: impl Fn(&str, &T) -> Result<()>,
) -> Result<()> {
    for (name, table) in tables {
        let place = || format!("[{section}.{name}]");
        check_name(name).with_context(place)?;
        check(name, table).with_context(place)?;
    }
    Ok(())
}

fn check_name(name: &str) -> Result<()> {
    ensure!(
        pattern!("^[a-z][a-z0-9_]{0,39}$").is_match(name),
        "`{name}` is not a name of letters, digits and _"
    );
    Ok(())
}

/// Checks a name that expressions use, and that therefore stands in Python code.
fn check_variable_name(name: &str) -> Result<()> {
    ensure!(
        !RESERVED.split(' ').chain(TAKEN).any(|word| word == name),
        "the name `{name}` is reserved"
    );
    check_name(name)
}

fn check_entity(pack: &Pack, name: &str, entity: &Entity) -> Result<()> {
    if name != CUSTOMER {
        check_variable_name(name)?;
    }
    ensure!(
        pattern!("^[A-Za-z]{1,4}$").is_match(&entity.prefix),
        "its prefix must be one to four letters"
    );
    ensure!(
        entity.each[0] <= entity.each[1] && entity.each[1] <= MAX_ROWS,
        "`each` is [least, most]"
    );
    ensure!(entity.fields.len() <= 30, "it has more than 30 fields");
    let mut owners = std::iter::successors(entity.owner.as_ref(), |owner| {
        pack.entities.get(*owner)?.owner.as_ref()
    })
    .take(4);
    ensure!(
        entity.owner.is_none() || owners.any(|owner| owner == CUSTOMER),
        "its owners must lead to `customer`"
    );
    for (own, described) in &entity.fields {
        let is_link = entity.owner.as_ref() == Some(own)
            || pack
                .children(name)
                .any(|(child, _)| format!("{child}s") == *own);
        ensure!(
            !is_link,
            "the field `{own}` is there already, through `owner`"
        );
        check_field(pack, own, described)?;
        if let Shape::Row(other) = &described.shape {
            ensure!(
                pack.is_shared(other) && !pack.is_shared(name),
                "`{own}` must lead from an owned row to a shared one"
            );
        }
    }
    Ok(())
}

fn check_field(pack: &Pack, name: &str, field: &Field) -> Result<()> {
    check_variable_name(name)?;
    if let Shape::Row(entity) = &field.shape {
        ensure!(
            pack.entities.contains_key(entity),
            "`{name}` names the entity `{entity}`, and there is none"
        );
    }
    field
        .shape
        .choices()
        .iter()
        .try_for_each(|choice| check_name(choice))
}

fn most_rows(pack: &Pack, entity: &str) -> usize {
    1 + pack
        .children(entity)
        .map(|(name, child)| child.each[1] * most_rows(pack, name))
        .sum::<usize>()
}

/// The names that an expression about this operation may use, with their types.
fn variables(operation: &Operation, has_amounts: bool) -> BTreeMap<String, Type> {
    let arguments = operation
        .arguments
        .iter()
        .map(|(name, argument)| (name.clone(), argument.shape.kind()));
    let amounts = operation
        .amounts
        .keys()
        .filter(|_| has_amounts)
        .map(|name| (name.clone(), Type::Number));
    let always = [
        ("today".into(), Type::Number),
        (CUSTOMER.into(), Type::Row(CUSTOMER.into())),
    ];
    arguments.chain(amounts).chain(always).collect()
}

fn check_operation(pack: &Pack, operation: &Operation) -> Result<()> {
    ensure!(
        operation.arguments.len() <= 6,
        "it has more than 6 arguments"
    );
    for (name, argument) in &operation.arguments {
        check_field(pack, name, argument)?;
        let can_be_spoken = !matches!(argument.shape, Shape::Day(_) | Shape::Flag(_));
        ensure!(
            can_be_spoken,
            "`{name}` must be a row, money, count or choice"
        );
        ensure!(
            !operation.amounts.contains_key(name),
            "`{name}` is both an argument and an amount"
        );
    }
    for amount in operation.amounts.keys() {
        check_variable_name(amount)?;
    }
    let variables = variables(operation, true);
    for (path, value) in &operation.set {
        let wanted = settable_type(pack, &variables, path);
        let wanted = wanted.with_context(|| format!("`{path}` is not a field that can be set"))?;
        value
            .check_type(&wanted, pack, &variables)
            .with_context(|| format!("set.\"{path}\""))?;
    }
    for (name, values) in &operation.create {
        let Some(Entity {
            owner: Some(owner),
            fields,
            ..
        }) = pack.entities.get(name)
        else {
            bail!("create.{name} names no entity that has an owner");
        };
        let wanted: BTreeSet<_> = fields.keys().chain([owner]).collect();
        ensure!(
            wanted == values.keys().collect(),
            "create.{name} must give exactly {wanted:?}"
        );
        for (field, value) in values {
            let wanted = pack.type_of(name, field).context("it was just found")?;
            value
                .check_type(&wanted, pack, &variables)
                .with_context(|| format!("create.{name}.{field}"))?;
        }
    }
    Ok(())
}

/// The type of the field at a path such as `account.balance`. Who owns a row cannot be changed.
fn settable_type(pack: &Pack, variables: &BTreeMap<String, Type>, path: &str) -> Option<Type> {
    let (variable, fields) = path.split_once('.')?;
    let mut current = variables.get(variable)?.clone();
    for field in fields.split('.') {
        let Type::Row(entity) = current else {
            return None;
        };
        current = pack.type_of(&entity, field)?;
    }
    match &current {
        Type::Rows(_) => None,
        Type::Row(entity) if !pack.is_shared(entity) => None,
        _ => Some(current),
    }
}

fn check_goal(pack: &Pack, name: &str, goal: &Goal) -> Result<()> {
    let operation = pack.operations.get(&goal.operation);
    let operation =
        operation.with_context(|| format!("there is no operation `{}`", goal.operation))?;
    ensure!(
        !goal.openings.is_empty() && !goal.openings.contains(&String::new()),
        "it needs `openings`"
    );
    let is_own = |opening: &String| {
        goal.openings
            .iter()
            .any(|own| own.eq_ignore_ascii_case(opening))
    };
    for (other_name, other) in &pack.goals {
        let shares_opening = other_name != name && other.openings.iter().any(is_own);
        ensure!(!shares_opening, "it shares an opening with `{other_name}`");
    }
    goal.suits
        .check_type(&Type::Truth, pack, &variables(operation, false))
        .context("suits")
}

fn check_rule(pack: &Pack, name: &str, rule: &Rule) -> Result<()> {
    ensure!(
        !["identity", "ownership", "consent"].contains(&name),
        "that rule is built in"
    );
    let mut areas = BTreeSet::new();
    for goal in &rule.goals {
        let known = pack
            .goals
            .get(goal)
            .with_context(|| format!("there is no goal `{goal}`"))?;
        areas.insert(&known.area);
    }
    ensure!(areas.len() == 1, "it needs `goals`, all of one area");

    let of_same_topic = pack
        .rules
        .values()
        .filter(|other| other.topic.eq_ignore_ascii_case(&rule.topic));
    ensure!(
        !rule.topic.is_empty() && of_same_topic.count() == 1,
        "it needs a `topic` that no other rule has"
    );

    let has_sentences =
        !rule.says.is_empty() && rule.says.iter().all(|sentence| sentence.len() > 10);
    ensure!(has_sentences, "it needs sentences in `says`");
    for sentence in &rule.says {
        let gives_all = blanks(sentence).iter().eq(rule.values.keys());
        ensure!(
            gives_all,
            "{sentence:?} must hold each of its `values` in braces, and no other"
        );
    }

    ensure!(rule.values.len() <= 4, "it has more than 4 `values`");
    for (parameter, values) in &rule.values {
        check_variable_name(parameter)?;
        let distinct: BTreeSet<_> = values.iter().map(|option| &option.written).collect();
        let are_enough = distinct.len() == values.len() && (2..=20).contains(&values.len());
        ensure!(are_enough, "`{parameter}` needs 2 to 20 values");
    }
    check_effect(pack, &rule.effect)?;
    for goal in &rule.goals {
        check_expressions(pack, rule, pack.operation_of(goal))?;
    }
    Ok(())
}

fn check_effect(pack: &Pack, effect: &Effect) -> Result<()> {
    match effect {
        Effect::Refuse(reason) | Effect::Handoff(reason) => {
            ensure!(
                pack.reasons.contains_key(reason),
                "`{reason}` is not among the [reasons]"
            );
        }
        Effect::Lifts(names) => {
            for name in names {
                let lifted = pack
                    .rules
                    .get(name)
                    .with_context(|| format!("there is no rule `{name}`"))?;
                let lifts_too = matches!(lifted.effect, Effect::Lifts(_));
                ensure!(
                    !lifts_too,
                    "it contradicts `{name}`, which lifts rules itself and cannot be lifted"
                );
            }
        }
        Effect::Amount(..) => {}
    }
    Ok(())
}

/// Checks the types in a rule's expressions, with each of its values bound at least once.
fn check_expressions(pack: &Pack, rule: &Rule, operation: &Operation) -> Result<()> {
    // Amounts are settled before a request is refused or handed over.
    let variables = variables(
        operation,
        matches!(rule.effect, Effect::Refuse(_) | Effect::Handoff(_)),
    );
    for name in rule.values.keys() {
        let is_taken = variables.contains_key(name) || operation.amounts.contains_key(name);
        ensure!(
            !is_taken,
            "the value `{name}` has the name of an argument or amount"
        );
    }
    let most_values = rule.values.values().map(Vec::len).max().unwrap_or(1);
    for turn in 0..most_values {
        let indexes: Vec<_> = rule
            .values
            .values()
            .map(|values| turn % values.len())
            .collect();
        let values = rule.values_at(&indexes);
        rule.when
            .bind(&values)
            .check_type(&Type::Truth, pack, &variables)
            .context("when")?;
        if let Effect::Amount(_, amount, formula) = &rule.effect {
            ensure!(
                operation.amounts.contains_key(amount),
                "its operation has no amount `{amount}`"
            );
            formula
                .bind(&values)
                .check_type(&Type::Number, pack, &variables)
                .context(amount.clone())?;
        }
    }
    Ok(())
}
