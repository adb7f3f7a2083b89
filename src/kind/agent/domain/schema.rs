//! A pack's entities and operations as the Python side reads them, and as OpenAPI.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::Business;
use super::expr::Expr;
use super::pack::{CUSTOMER, Entity, Field, Goal, Operation, Pack, Shape};

type Fields = BTreeMap<String, Value>;

fn field(field: &Field) -> Value {
    let mut described = match &field.shape {
        Shape::Choice(_) => json!({"kind": "choice", "choices": field.shape.choices()}),
        Shape::Money(_) => json!({"kind": "money"}),
        Shape::Count(_) => json!({"kind": "count"}),
        Shape::Day(_) => json!({"kind": "day"}),
        Shape::Flag(_) => json!({"kind": "flag"}),
        Shape::Row(entity) => link(entity),
    };
    described["about"] = json!(field.about);
    described
}

fn link(entity: &str) -> Value {
    json!({"kind": "row", "entity": entity})
}

fn columns(pack: &Pack, name: &str) -> Fields {
    let entity = &pack.entities[name];
    let personal = ["name", "email", "postcode"].into_iter().filter(|_| name == CUSTOMER);
    (entity.fields.iter().map(|(name, described)| (name.clone(), field(described))))
        .chain(entity.owner.iter().map(|owner| (owner.clone(), link(owner))))
        .chain(personal.chain(["id"]).map(|name| (name.to_owned(), json!({"kind": "text"}))))
        .collect()
}

fn parameters(operation: &Operation) -> Fields {
    (operation.arguments.iter().map(|(name, argument)| (name.clone(), field(argument))))
        .chain(operation.amounts.iter().map(|(name, about)| (name.clone(), json!({"kind": "money", "about": about}))))
        .chain([(CUSTOMER.to_owned(), link(CUSTOMER))])
        .collect()
}

pub fn entities(pack: &Pack) -> Value {
    let entity = |(name, described): (&String, &Entity)| {
        (
            name.clone(),
            json!({"prefix": described.prefix.to_uppercase(), "owner": described.owner, "fields": columns(pack, name)}),
        )
    };
    pack.entities.iter().map(entity).collect::<Map<_, _>>().into()
}

pub fn operations(pack: &Pack) -> Value {
    let python = |all: &BTreeMap<String, Expr>| -> BTreeMap<_, _> {
        all.iter().map(|(name, expression)| (name.clone(), expression.python())).collect()
    };
    let operation = |(name, described): (&String, &Operation)| {
        let create: BTreeMap<_, _> = described.create.iter().map(|(entity, values)| (entity, python(values))).collect();
        (name.clone(), json!({"parameters": parameters(described), "set": python(&described.set), "create": create}))
    };
    pack.operations.iter().map(operation).collect::<Map<_, _>>().into()
}

/// What a builder can gather from the statement, the OpenAPI file and the contact log.
pub fn goals(pack: &Pack) -> Value {
    let goal = |(name, goal): (&String, &Goal)| {
        let operation = pack.operation_of(name);
        let argument = |(name, declared): (&String, &Field)| {
            let mut described = field(declared);
            described["say"] = json!(declared.say);
            (name.clone(), described)
        };
        let arguments: Fields = operation.arguments.iter().map(argument).collect();
        let described = json!({
            "title": goal.title, "area": goal.area, "operation": goal.operation, "openings": goal.openings,
            "arguments": arguments, "amounts": operation.amounts.keys().collect::<Vec<_>>(),
        });
        (name.clone(), described)
    };
    pack.goals.iter().map(goal).collect::<Map<_, _>>().into()
}

fn object(fields: &Fields) -> Value {
    let property = |(name, described): (&String, &Value)| {
        let (mut schema, unit) = match described["kind"].as_str() {
            Some("choice") => (json!({"type": "string", "enum": described["choices"]}), String::new()),
            Some("money") => (json!({"type": "integer"}), "In cents.".into()),
            Some("count") => (json!({"type": "integer"}), String::new()),
            Some("day") => (json!({"type": "string", "format": "date"}), String::new()),
            Some("flag") => (json!({"type": "boolean"}), String::new()),
            _ => (
                json!({"type": "string"}),
                described["entity"].as_str().map(|entity| format!("The {entity}'s id.")).unwrap_or_default(),
            ),
        };
        let about = format!("{} {unit}", described["about"].as_str().unwrap_or_default());
        if !about.trim().is_empty() {
            schema["description"] = json!(about.trim());
        }
        (name.clone(), schema)
    };
    json!({"type": "object", "required": Vec::from_iter(fields.keys()), "properties": Map::from_iter(fields.iter().map(property))})
}

/// It describes the API as it was meant to be, and so without its faults.
pub fn openapi(Business { pack, company, .. }: &Business) -> Value {
    let content = |schema: Value| json!({"application/json": {"schema": schema}});
    let answer = |about: &str, schema| json!({"200": {"description": about, "content": content(schema)}});
    let parameter = |place: &str, name: &str, kind: &str, about: &str| json!({"in": place, "name": name, "required": place == "path", "description": about, "schema": {"type": kind}});
    let id = parameter("path", "id", "string", "Its id.");
    let fresh = parameter("header", "Cache-Control", "string", "As usual in HTTP.");
    let mut paths = Map::new();
    let mut schemas = Map::new();
    for (name, entity) in &pack.entities {
        let own = json!({"$ref": format!("#/components/schemas/{name}")});
        let mut schema = object(&columns(pack, name));
        schema["description"] = json!(entity.about);
        schemas.insert(name.clone(), schema);
        let mut responses = answer("The row.", own.clone());
        responses["404"] = json!({"description": "There is none with that id."});
        paths.insert(
            format!("/api/{name}s/{{id}}"),
            json!({"get": {"parameters": [id, fresh], "responses": responses}}),
        );
        let mut filters = vec![parameter("query", "offset", "integer", "How many rows to skip."), fresh.clone()];
        filters.extend(
            entity.owner.iter().map(|owner| parameter("query", owner, "string", "Only the rows of this owner.")),
        );
        let page = json!({"type": "object", "properties": {
            "items": {"type": "array", "items": own},
            "total": {"type": "integer", "description": "Of all pages."},
            "next": {"type": ["integer", "null"], "description": "The offset of the next page."},
        }});
        paths.insert(
            format!("/api/{name}s"),
            json!({"get": {"parameters": filters, "responses": answer("Up to 50 rows.", page)}}),
        );
    }
    let receipt = json!({"type": "object", "properties": {"reference": {"type": "string"}}});
    for (name, operation) in &pack.operations {
        let mut responses = answer("It was carried out.", receipt.clone());
        responses["422"] = json!({"description": "A parameter is missing or wrong."});
        let post = json!({
            "summary": operation.about,
            "parameters": [parameter("header", "Idempotency-Key", "string", "A repeat with the same key changes nothing.")],
            "requestBody": {"required": true, "content": content(object(&parameters(operation)))},
            "responses": responses,
        });
        paths.insert(format!("/api/operations/{name}"), json!({"post": post}));
    }
    paths.insert(
        "/api/jobs/{id}".into(),
        json!({"get": {"parameters": [id], "responses": answer("A queued write.", receipt)}}),
    );
    let info =
        json!({"title": company, "version": "2", "description": "It checks that data is whole, and knows no policy."});
    json!({"openapi": "3.1.0", "info": info, "paths": paths, "components": {"schemas": schemas}})
}
