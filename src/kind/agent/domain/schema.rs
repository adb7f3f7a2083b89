//! A pack's entities and operations as the Python side reads them, and as OpenAPI.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::Business;
use super::expr::Expr;
use super::pack::{CUSTOMER, Entity, Field, Goal, Operation, Pack, Shape};

type Fields = BTreeMap<String, Value>;

fn describe_field(field: &Field) -> Value {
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
    let mut columns = describe_fields(&entity.fields);
    if let Some(owner) = &entity.owner {
        columns.insert(owner.clone(), link(owner));
    }
    let texts: &[&str] = if name == CUSTOMER {
        &["id", "name", "email", "postcode"]
    } else {
        &["id"]
    };
    for &text in texts {
        columns.insert(text.into(), json!({"kind": "text"}));
    }
    columns
}

fn parameters(operation: &Operation) -> Fields {
    let mut parameters = describe_fields(&operation.arguments);
    for (name, about) in &operation.amounts {
        parameters.insert(name.clone(), json!({"kind": "money", "about": about}));
    }
    parameters.insert(CUSTOMER.into(), link(CUSTOMER));
    parameters
}

fn describe_fields(fields: &BTreeMap<String, Field>) -> Fields {
    fields
        .iter()
        .map(|(name, field)| (name.clone(), describe_field(field)))
        .collect()
}

pub fn entities(pack: &Pack) -> Value {
    let mut entities = Map::new();
    for (name, entity) in &pack.entities {
        let prefix = entity.prefix.to_uppercase();
        let fields = columns(pack, name);
        entities.insert(
            name.clone(),
            json!({"prefix": prefix, "owner": entity.owner, "fields": fields}),
        );
    }
    entities.into()
}

pub fn operations(pack: &Pack) -> Value {
    let python = |all: &BTreeMap<String, Expr>| -> BTreeMap<_, _> {
        all.iter()
            .map(|(name, expression)| (name.clone(), expression.python()))
            .collect()
    };
    let operation = |(name, described): (&String, &Operation)| {
        let create: BTreeMap<_, _> = described
            .create
            .iter()
            .map(|(entity, values)| (entity, python(values)))
            .collect();
        (
            name.clone(),
            json!({"parameters": parameters(described), "set": python(&described.set), "create": create}),
        )
    };
    pack.operations
        .iter()
        .map(operation)
        .collect::<Map<_, _>>()
        .into()
}

/// What a builder can gather from the statement, the OpenAPI file and the contact log.
pub fn goals(pack: &Pack) -> Value {
    let goal = |(name, goal): (&String, &Goal)| {
        let operation = pack.operation_of(name);
        let argument = |(name, declared): (&String, &Field)| {
            let mut described = describe_field(declared);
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

fn object_schema(fields: &Fields) -> Value {
    let property = |(name, described): (&String, &Value)| {
        let (mut schema, unit) = match described["kind"].as_str() {
            Some("choice") => (
                json!({"type": "string", "enum": described["choices"]}),
                String::new(),
            ),
            Some("money") => (json!({"type": "integer"}), "In cents.".into()),
            Some("count") => (json!({"type": "integer"}), String::new()),
            Some("day") => (json!({"type": "string", "format": "date"}), String::new()),
            Some("flag") => (json!({"type": "boolean"}), String::new()),
            _ => (
                json!({"type": "string"}),
                described["entity"]
                    .as_str()
                    .map(|entity| format!("The {entity}'s id."))
                    .unwrap_or_default(),
            ),
        };
        let about = format!("{} {unit}", described["about"].as_str().unwrap_or_default());
        if !about.trim().is_empty() {
            schema["description"] = json!(about.trim());
        }
        (name.clone(), schema)
    };
    let required = Vec::from_iter(fields.keys());
    let properties = Map::from_iter(fields.iter().map(property));
    json!({"type": "object", "required": required, "properties": properties})
}

/// The API as it was meant to be, and so without its faults.
pub fn openapi(Business { pack, company, .. }: &Business) -> Value {
    let id = parameter("path", "id", "string", "Its id.");
    let cache_control = parameter("header", "Cache-Control", "string", "As usual in HTTP.");
    let mut paths = Map::new();
    let mut schemas = Map::new();
    for (name, entity) in &pack.entities {
        let mut schema = object_schema(&columns(pack, name));
        schema["description"] = json!(entity.about);
        schemas.insert(name.clone(), schema);

        let row = json!({"$ref": format!("#/components/schemas/{name}")});
        let mut responses = success("The row.", &row);
        responses["404"] = json!({"description": "There is none with that id."});
        let get_row = json!({"get": {"parameters": [id, cache_control], "responses": responses}});
        paths.insert(format!("/api/{name}s/{{id}}"), get_row);
        paths.insert(
            format!("/api/{name}s"),
            list_rows(entity, &row, &cache_control),
        );
    }
    let receipt = json!({"type": "object", "properties": {"reference": {"type": "string"}}});
    for (name, operation) in &pack.operations {
        paths.insert(
            format!("/api/operations/{name}"),
            post_operation(operation, &receipt),
        );
    }
    let responses = success("A queued write.", &receipt);
    paths.insert(
        "/api/jobs/{id}".into(),
        json!({"get": {"parameters": [id], "responses": responses}}),
    );
    let description = "It checks that data is whole, and knows no policy.";
    json!({
        "openapi": "3.1.0",
        "info": {"title": company, "version": "2", "description": description},
        "paths": paths,
        "components": {"schemas": schemas},
    })
}

fn list_rows(entity: &Entity, row: &Value, cache_control: &Value) -> Value {
    let offset = parameter("query", "offset", "integer", "How many rows to skip.");
    let mut filters = vec![offset, cache_control.clone()];
    if let Some(owner) = &entity.owner {
        filters.push(parameter(
            "query",
            owner,
            "string",
            "Only the rows of this owner.",
        ));
    }
    let page = json!({"type": "object", "properties": {
        "items": {"type": "array", "items": row},
        "total": {"type": "integer", "description": "Of all pages."},
        "next": {"type": ["integer", "null"], "description": "The offset of the next page."},
    }});
    json!({"get": {"parameters": filters, "responses": success("Up to 50 rows.", &page)}})
}

fn post_operation(operation: &Operation, receipt: &Value) -> Value {
    let key = parameter(
        "header",
        "Idempotency-Key",
        "string",
        "A repeat with the same key changes nothing.",
    );
    let body = json_content(&object_schema(&parameters(operation)));
    let mut responses = success("It was carried out.", receipt);
    responses["422"] = json!({"description": "A parameter is missing or wrong."});
    json!({"post": {
        "summary": operation.about,
        "parameters": [key],
        "requestBody": {"required": true, "content": body},
        "responses": responses,
    }})
}

fn parameter(place: &str, name: &str, kind: &str, about: &str) -> Value {
    json!({
        "in": place,
        "name": name,
        "required": place == "path",
        "description": about,
        "schema": {"type": kind},
    })
}

fn success(about: &str, schema: &Value) -> Value {
    json!({"200": {"description": about, "content": json_content(schema)}})
}

fn json_content(schema: &Value) -> Value {
    json!({"application/json": {"schema": schema}})
}
