//! Lists the objects and operations of the OpenAPI document, as calls of the macros in `src/generated.rs`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{env, fmt, fs};

use serde_json::Value;

/// A symbolic link to `docs/openapi.json`, which `cargo package` follows.
const DOCUMENT: &str = "openapi.json";
/// The document has a schema `Page_X` for each instance of the server's generic `Page<X>`.
const PAGE_PREFIX: &str = "Page_";

fn main() {
    println!("cargo::rerun-if-changed={DOCUMENT}");
    let text = fs::read_to_string(DOCUMENT).expect("cannot read docs/openapi.json");
    let document = Document(serde_json::from_str(&text).expect("docs/openapi.json is not JSON"));
    let (mut objects, operations) = (document.objects(), document.operations());
    objects.insert("Paging".into(), paging_parameters(&operations));

    let mut lines = vec![format!("object!(Page<T> {{ {} }});", join(document.page_fields()))];
    lines.extend(objects.iter().map(|(name, fields)| format!("object!({name} {{ {} }});", join(fields))));
    lines.extend(operations.iter().map(Operation::to_string));
    for (whole, all) in objects.iter().chain(operations.iter().map(|it| (&it.type_name, &it.fields))) {
        let parts = objects.iter().filter(|(part, fields)| *part != whole && includes(all, fields));
        lines.extend(parts.map(|(part, _)| format!("impl Includes<{part}> for {whole} {{}}")));
    }
    let folder = env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    fs::write(Path::new(&folder).join("api.rs"), lines.join("\n")).expect("cannot write to OUT_DIR");
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Field {
    name: String,
    /// The name of a variant of `Location`.
    location: &'static str,
    rust_type: String,
    /// The name of its value's schema, or nothing if that has no name.
    schema: String,
}

type Fields = BTreeSet<Field>;

struct Operation {
    function: String,
    type_name: String,
    method: String,
    route: String,
    has_body: bool,
    fields: Fields,
    output: String,
}

struct Document(Value);

impl Document {
    fn schemas(&self) -> impl Iterator<Item = (&String, &Value)> {
        members(&self.0["components"]["schemas"])
    }

    /// Returns every schema that has fields, apart from the pages.
    fn objects(&self) -> BTreeMap<String, Fields> {
        let schemas = self.schemas().filter(|(name, _)| !name.starts_with(PAGE_PREFIX));
        let objects = schemas.map(|(name, schema)| (name.clone(), self.fields(schema)));
        objects.filter(|(_, fields)| !fields.is_empty()).collect()
    }

    /// Returns the fields that every page has, with `T` as the type of its items.
    fn page_fields(&self) -> Fields {
        let (_, page) = self.schemas().find(|(name, _)| name.starts_with(PAGE_PREFIX)).expect("no page");
        let generic = |field: Field| match page["properties"][&field.name]["type"].as_str() {
            Some("array") => Field { rust_type: "Vec<T>".into(), ..field },
            _ => field,
        };
        self.fields(page).into_iter().map(generic).collect()
    }

    /// Returns the operations under `/v1`.
    fn operations(&self) -> Vec<Operation> {
        let routes =
            members(&self.0["paths"]).filter_map(|(path, it)| Some((path.strip_prefix("/v1/")?, it)));
        let methods = routes.flat_map(|(route, it)| members(it).map(move |(method, it)| (method, route, it)));
        methods.map(|(method, route, operation)| self.operation(method, route, operation)).collect()
    }

    fn operation(&self, method: &str, route: &str, operation: &Value) -> Operation {
        let function = operation["operationId"].as_str().expect("an operation has no id");
        let mut fields = self.fields(json_schema(&operation["requestBody"]));
        let has_body = !fields.is_empty();
        for parameter in items(&operation["parameters"]) {
            let location = match parameter["in"].as_str() {
                Some("path") => "Path",
                Some("query") => "Query",
                _ => continue,
            };
            let name = parameter["name"].as_str().expect("a parameter has no name");
            fields.insert(self.field(name, location, &parameter["schema"]));
        }
        let success = members(&operation["responses"]).find(|(status, _)| status.starts_with('2'));
        Operation {
            function: function.into(),
            type_name: function.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect(),
            method: method.to_uppercase(),
            route: route.into(),
            has_body,
            fields,
            output: self.rust_type(success.map_or(&Value::Null, |(_, response)| json_schema(response))),
        }
    }

    /// Returns a schema's own fields, with those of its parts and of its alternatives.
    fn fields(&self, schema: &Value) -> Fields {
        let schema = self.resolve(schema);
        let own = members(&schema["properties"]).map(|(name, value)| self.field(name, "Body", value));
        let nested = items(&schema["allOf"]).chain(items(&schema["oneOf"]));
        own.chain(nested.flat_map(|it| self.fields(it))).collect()
    }

    fn field(&self, name: &str, location: &'static str, value: &Value) -> Field {
        let schema = name_of(without_null(value)).unwrap_or_default().into();
        Field { name: name.into(), location, rust_type: self.rust_type(value), schema }
    }

    fn rust_type(&self, schema: &Value) -> String {
        let schema = without_null(schema);
        let resolved = self.resolve(schema);
        let json_type = items(&resolved["type"]).find(|it| *it != "null").unwrap_or(&resolved["type"]);
        match (name_of(schema), json_type.as_str()) {
            (Some(name), _) if self.has_fields(resolved) => match name.strip_prefix(PAGE_PREFIX) {
                Some(item) => format!("Page<{item}>"),
                None => name.into(),
            },
            (_, Some("string")) => "String".into(),
            (_, Some("boolean")) => "bool".into(),
            (_, Some("integer" | "number")) => "f64".into(),
            (_, Some("array")) => format!("Vec<{}>", self.rust_type(&resolved["items"])),
            _ => "Value".into(),
        }
    }

    /// Unlike [`Self::fields`], this does not look into the fields, so it ends on a recursive schema.
    fn has_fields(&self, schema: &Value) -> bool {
        let schema = self.resolve(schema);
        let mut nested = items(&schema["allOf"]).chain(items(&schema["oneOf"]));
        members(&schema["properties"]).next().is_some() || nested.any(|it| self.has_fields(it))
    }

    fn resolve<'a>(&'a self, schema: &'a Value) -> &'a Value {
        name_of(schema).map_or(schema, |name| &self.0["components"]["schemas"][name])
    }
}

/// Returns the query parameters that every operation which returns a page takes.
fn paging_parameters(operations: &[Operation]) -> Fields {
    let lists = operations.iter().filter(|it| it.output.starts_with("Page<")).map(|it| it.fields.clone());
    lists.reduce(|common, fields| &common & &fields).unwrap_or_default()
}

fn includes(whole: &Fields, part: &Fields) -> bool {
    let is_same =
        |a: &Field, b: &Field| (&a.name, a.location, &a.rust_type) == (&b.name, b.location, &b.rust_type);
    part.iter().all(|wanted| whole.iter().any(|field| is_same(field, wanted)))
}

/// Returns the name of the schema that a reference points to.
fn name_of(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.rsplit('/').next()
}

/// Returns `X` for the schema "either `X` or null".
fn without_null(schema: &Value) -> &Value {
    let alternatives: Vec<_> = items(&schema["oneOf"]).filter(|it| it["type"] != "null").collect();
    if let [only] = alternatives[..] { only } else { schema }
}

fn json_schema(body: &Value) -> &Value {
    &body["content"]["application/json"]["schema"]
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn join(parts: impl IntoIterator<Item = impl ToString>) -> String {
    Vec::from_iter(parts.into_iter().map(|part| part.to_string())).join(", ")
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, location, rust_type, schema } = self;
        write!(f, "{} r#{name}({name:?}, {location}, {schema:?}): {rust_type}", name.to_uppercase())
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { function, type_name, method, route, has_body, fields, output } = self;
        let parameters = route.split('/').filter_map(|it| it.strip_prefix('{')?.strip_suffix('}'));
        write!(
            f,
            "operation!({type_name} = {function}({}) -> {output}, {method:?} {route:?} {has_body} {{ {} }});",
            join(parameters.map(|name| format!("r#{name}"))),
            join(fields),
        )
    }
}
