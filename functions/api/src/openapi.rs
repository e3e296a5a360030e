//! Routes that describe themselves, from the types of their handlers' arguments and answers.

use std::sync::Arc;

use axum::extract::{Path, Query};
use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{MethodFilter, get, on};
use axum::{Json, Router};
use cairn_model::api::ErrorBody;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

use crate::error::ApiError;
use crate::stored::StoredJson;
use crate::{Api, Caller, State};

type Describe = fn(&mut Value, &mut SchemaGenerator);

#[derive(Default)]
pub struct Routes {
    router: Router<Arc<Api>>,
    /// Each route and its summary. They are described only on request, so that a start pays nothing.
    operations: Vec<(&'static str, &'static str, Describe)>,
}

impl Routes {
    /// `route` is a method and a path, such as `GET /runs/{id}`.
    pub fn add<H, T: 'static, A>(
        mut self,
        route: &'static str,
        handler: H,
        summary: &'static str,
    ) -> Self
    where
        H: Handler<T, Arc<Api>> + Described<A>,
    {
        let (method, path) = split(route);
        let filter = method.parse::<Method>().ok().and_then(|it| MethodFilter::try_from(it).ok());
        self.router = self.router.route(path, on(filter.expect("it is a method"), handler));
        self.operations.push((route, summary, H::describe));
        self
    }

    pub fn finish(self) -> Router<Arc<Api>> {
        let Self { router, operations } = self;
        router.route(
            "/openapi.json",
            get(async move |api: State| Json(description(&api, &operations))),
        )
    }
}

fn split(route: &str) -> (&str, &str) {
    route.split_once(' ').expect("a route has a method")
}

fn description(api: &Api, operations: &[(&str, &str, Describe)]) -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|it| it.definitions_path = "/components/schemas".into());
    let (mut schemas, mut paths) = (settings.into_generator(), json!({}));
    for (route, summary, describe) in operations {
        let (method, path) = split(route);
        let names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let in_path = |name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}});
        let operation = &mut paths[path][method.to_lowercase()];
        *operation = json!({
            "summary": summary,
            "parameters": Value::from_iter(names.map(in_path)),
            "responses": {"4XX": content::<ErrorBody>("Why it was refused", &mut schemas)},
        });
        describe(operation, &mut schemas);
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Cairn", "version": env!("CARGO_PKG_VERSION")},
        "servers": [{"url": format!("{}/api/v1", api.installation.url)}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas.take_definitions(true),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    })
}

fn content<T: JsonSchema>(description: &str, schemas: &mut SchemaGenerator) -> Value {
    json!({"description": description, "content": {"application/json": {"schema": schemas.subschema_for::<T>()}}})
}

pub trait Argument {
    fn describe(_operation: &mut Value, _: &mut SchemaGenerator) {}
}

impl<T> Argument for Path<T> {}

impl<T: JsonSchema> Argument for Query<T> {
    fn describe(operation: &mut Value, schemas: &mut SchemaGenerator) {
        let schema = T::json_schema(schemas).to_value();
        let parameters = operation["parameters"].as_array_mut().expect("an operation has them");
        for (name, schema) in schema["properties"].as_object().into_iter().flatten() {
            parameters.push(json!({"name": name, "in": "query", "schema": schema}));
        }
    }
}

impl<T: JsonSchema> Argument for Json<T> {
    fn describe(operation: &mut Value, schemas: &mut SchemaGenerator) {
        operation["requestBody"] = content::<T>(&T::schema_name(), schemas);
        operation["requestBody"]["required"] = true.into();
    }
}

pub trait Answer {
    type Body: JsonSchema;
}

impl<T: JsonSchema> Answer for Json<T> {
    type Body = T;
}

impl<T: JsonSchema> Answer for StoredJson<T> {
    type Body = T;
}

/// Only a handler that takes a [`Caller`] has this, so no route can be added that checks no token.
pub trait Described<Arguments> {
    fn describe(operation: &mut Value, schemas: &mut SchemaGenerator);
}

macro_rules! described {
    ($($argument:ident)*) => {
        impl<F, R, T, $($argument: Argument),*> Described<($($argument,)*)> for F
        where
            F: Fn(State, Caller, $($argument),*) -> R,
            R: Future<Output = Result<T, ApiError>>,
            T: Answer,
        {
            fn describe(operation: &mut Value, schemas: &mut SchemaGenerator) {
                $($argument::describe(operation, schemas);)*
                operation["responses"]["200"] = content::<T::Body>("Done", schemas);
            }
        }
    };
}

described!();
described!(A);
described!(A B);
