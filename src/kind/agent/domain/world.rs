//! One customer's rows, and the requests that they could make.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;

use super::expr::{Expr, Names, Value};
use super::pack::{CUSTOMER, Pack, Shape};

const CUSTOMERS: usize = 1200;
const TRIES: usize = 4;

#[derive(Clone)]
pub struct Row {
    pub entity: String,
    /// Its declared fields, its owner, and a list for each entity that it owns.
    pub fields: Names,
    /// The API's faults spoil only these rows.
    pub is_legacy: bool,
}

/// One customer's rows. The first is the customer's own.
#[derive(Clone, Default)]
pub struct World {
    pub rows: Vec<Row>,
}

/// One request by one customer.
#[derive(Clone)]
pub struct Case {
    pub world: Arc<World>,
    pub goal: String,
    pub arguments: Names,
}

/// Many cases of each goal, from which a few are picked.
pub struct Pool(BTreeMap<String, Vec<Case>>);

impl Pool {
    pub fn draw(pack: &Pack, rng: &mut Rng) -> Self {
        let worlds: Vec<_> = (0..CUSTOMERS)
            .map(|_| Arc::new(World::draw(pack, rng)))
            .collect();
        let mut cases = |goal| {
            worlds
                .iter()
                .filter_map(|world| Case::draw(pack, world, goal, rng))
                .collect()
        };
        Self(
            pack.goals
                .keys()
                .map(|goal| (goal.clone(), cases(goal)))
                .collect(),
        )
    }

    pub fn of<'a>(&'a self, goals: &[String]) -> impl Iterator<Item = &'a Case> + use<'a> {
        self.interleaved(goals, 0)
    }

    /// Like [`Self::of`], from a random start.
    pub fn shuffled<'a>(
        &'a self,
        goals: &[String],
        rng: &mut Rng,
    ) -> impl Iterator<Item = &'a Case> + use<'a> {
        self.interleaved(goals, rng.usize(..1000))
    }

    /// The goals take turns, and each starts `skip` cases in.
    fn interleaved<'a>(
        &'a self,
        goals: &[String],
        skip: usize,
    ) -> impl Iterator<Item = &'a Case> + use<'a> {
        let lists: Vec<_> = goals.iter().map(|goal| &self.0[goal]).collect();
        (0..CUSTOMERS * lists.len()).filter_map(move |turn| {
            let list = lists[(turn + skip) % lists.len()];
            let index = turn / lists.len();
            (index < list.len()).then(|| &list[(index + skip) % list.len()])
        })
    }
}

impl World {
    fn draw(pack: &Pack, rng: &mut Rng) -> Self {
        let mut world = Self::default();
        world.add(pack, CUSTOMER, None, rng);
        let named = pack
            .operations
            .values()
            .flat_map(|operation| operation.arguments.values());
        for field in named {
            if let Shape::Row(entity) = &field.shape
                && pack.is_shared(entity)
            {
                world.add(pack, entity, None, rng);
            }
        }
        world
    }

    fn add(&mut self, pack: &Pack, entity: &str, owner: Option<usize>, rng: &mut Rng) -> usize {
        let own = &pack.entities[entity];
        let index = self.rows.len();
        let fields = own
            .owner
            .clone()
            .zip(owner.map(Value::Row))
            .into_iter()
            .collect();
        self.rows.push(Row {
            entity: entity.into(),
            fields,
            is_legacy: rng.bool(),
        });
        for (name, field) in &own.fields {
            let value = match &field.shape {
                Shape::Row(shared) => Value::Row(self.add(pack, shared, None, rng)),
                shape => plain_value(shape, rng),
            };
            self.rows[index].fields.insert(name.clone(), value);
        }
        for (name, child) in pack.children(entity) {
            let number = rng.u32(child.each[0] as u32..=child.each[1] as u32);
            let rows = (0..number)
                .map(|_| self.add(pack, name, Some(index), rng))
                .collect();
            self.rows[index]
                .fields
                .insert(format!("{name}s"), Value::Rows(rows));
        }
        index
    }

    pub fn rows_of(&self, entity: &str) -> Vec<usize> {
        (0..self.rows.len())
            .filter(|&row| self.rows[row].entity == entity)
            .collect()
    }
}

impl Case {
    pub fn draw(pack: &Pack, world: &Arc<World>, goal: &str, rng: &mut Rng) -> Option<Self> {
        let mut attempt = || {
            let mut arguments = Names::new();
            for (name, field) in &pack.operation_of(goal).arguments {
                let value = match &field.shape {
                    Shape::Row(entity) => Value::Row(rng.choice(world.rows_of(entity))?),
                    shape => plain_value(shape, rng),
                };
                arguments.insert(name.clone(), value);
            }
            Some(Self {
                world: Arc::clone(world),
                goal: goal.into(),
                arguments,
            })
            .filter(|case| case.suits(pack))
        };
        (0..TRIES).find_map(|_| attempt())
    }

    pub fn suits(&self, pack: &Pack) -> bool {
        pack.goals[&self.goal]
            .suits
            .holds(&self.world, &self.names())
            == Some(true)
    }

    pub fn names(&self) -> Names {
        let mut names = self.arguments.clone();
        names.extend([
            ("today".into(), Value::Number(0)),
            (CUSTOMER.into(), Value::Row(0)),
        ]);
        names
    }

    /// The rows once the request has been carried out. Every expression sees them as they were
    /// before.
    pub fn carried_out(&self, pack: &Pack, amounts: &BTreeMap<String, i64>) -> Option<World> {
        let operation = pack.operation_of(&self.goal);
        let mut names = self.names();
        let mut after = World::clone(&self.world);
        names.extend(
            amounts
                .iter()
                .map(|(name, amount)| (name.clone(), Value::Number(*amount))),
        );
        let of = |expression: &Expr| expression.value(&self.world, &names);
        for (path, value) in &operation.set {
            let (row, field) = path.rsplit_once('.')?;
            let Value::Row(row) = of(&Expr::try_from(row.to_owned()).ok()?)? else {
                return None;
            };
            after.rows[row].fields.insert(field.into(), of(value)?);
        }
        for (entity, values) in &operation.create {
            let mut fields: Names = values
                .iter()
                .map(|(name, expression)| Some((name.clone(), of(expression)?)))
                .collect::<Option<_>>()?;
            fields.extend(
                pack.children(entity)
                    .map(|(name, _)| (format!("{name}s"), Value::Rows(Vec::new()))),
            );
            let owner_field = pack.entities[entity].owner.as_ref()?;
            let &Value::Row(owner) = &fields[owner_field] else {
                return None;
            };
            let index = after.rows.len();
            if let Some(Value::Rows(owned)) =
                after.rows[owner].fields.get_mut(&format!("{entity}s"))
            {
                owned.push(index);
            }
            after.rows.push(Row {
                entity: entity.clone(),
                fields,
                is_legacy: false,
            });
        }
        Some(after)
    }
}

/// Draws a value of any shape but a row. Small sums and near days are likelier, as in life, and
/// round sums fall on a rule's limit now and then.
pub fn plain_value(shape: &Shape, rng: &mut Rng) -> Value {
    let mut share_of = |span: i64| (span + 1) * rng.i64(0..1000).pow(2) / 1_000_000;
    match shape {
        Shape::Money([low, high]) => {
            let dollars = low + share_of(high - low);
            Value::Number(match rng.u8(0..4) {
                0 => (dollars * 100 + rng.i64(0..100)).min(high * 100),
                1 if dollars / 50 * 50 >= *low.max(&1) => dollars / 50 * 5000,
                _ => dollars * 100,
            })
        }
        Shape::Day([first, last]) if *last <= 0 => Value::Number(last - share_of(last - first)),
        Shape::Day([first, last]) => Value::Number(first + share_of(last - first)),
        Shape::Count([low, high]) => Value::Number(rng.i64(*low..=*high)),
        Shape::Choice(all) => Value::Word(rng.choice(all).cloned().unwrap_or_default()),
        Shape::Flag(chance) => Value::Truth(rng.f64() < *chance),
        Shape::Row(_) => Value::Row(0),
    }
}
