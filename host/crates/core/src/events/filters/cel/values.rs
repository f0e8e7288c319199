//! Converts JSON to CEL values and back. Only the parts that an expression names are converted.

use std::collections::HashMap;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use cel::Context;
use cel::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelString, CelUInt,
};
use cel::common::value::Val;
use serde_json::{Number, Value};
use wakeline_base::json::{Document, Node, Object, Shape};

use super::{Budget, Fault};
use crate::events::OpenEvent;
use crate::events::filters::Path;

type Members<'a> = HashMap<CelMapKey<'a>, Box<dyn Val + 'a>>;

/// The values of an expression's root variables. An absent one is an empty map.
pub(crate) struct Inputs<'a> {
    pub(crate) event: Option<&'a OpenEvent>,
    pub(crate) params: Option<&'a Document>,
}

impl<'a> Inputs<'a> {
    fn root(&self, name: &str) -> Option<Node<'a>> {
        match name {
            "event" => self.event.map(OpenEvent::payload),
            "meta" => self.event.map(OpenEvent::meta),
            _ => self.params,
        }
        .map(Document::root)
    }

    pub(crate) fn find(&self, path: &Path) -> Option<Node<'a>> {
        path.keys().iter().try_fold(self.root(path.root_name())?, |node, key| node.get(key))
    }

    pub(super) fn bind(
        &self,
        reads: &'a [Path],
        context: &mut Context<'_, 'a>,
        budget: &mut Budget,
    ) -> Result<(), Fault> {
        for paths in reads.chunk_by(|a, b| a.root_name() == b.root_name()) {
            let name = paths[0].root_name();
            let value = match self.root(name) {
                Some(root) => pruned(root, paths, 0, budget)?,
                None => Box::new(CelMap::default()),
            };
            context.add_variable_as_val(name, value);
        }
        Ok(())
    }
}

/// Converts only the parts of the node that `paths` lead to. Their first `depth` keys led to this node.
fn pruned<'a>(
    node: Node<'a>,
    paths: &'a [Path],
    depth: usize,
    budget: &mut Budget,
) -> Result<Box<dyn Val + 'a>, Fault> {
    if paths[0].keys().len() == depth || !node.is_object() {
        return whole(node, budget);
    }
    let mut members = Members::new();
    for paths in paths.chunk_by(|a, b| a.keys()[depth] == b.keys()[depth]) {
        let key = paths[0].keys()[depth].as_str();
        if let Some(child) = node.get(key) {
            members.insert(CelMapKey::String(key.into()), pruned(child, paths, depth + 1, budget)?);
        }
    }
    Ok(Box::new(CelMap::from(members)))
}

fn whole<'a>(node: Node<'a>, budget: &mut Budget) -> Result<Box<dyn Val + 'a>, Fault> {
    budget.spend_on_bytes(node.text().len())?;
    Ok(match node.shape() {
        Shape::Null => Box::new(CelNull),
        Shape::Bool(value) => Box::new(CelBool::from(value)),
        Shape::Text(text) => Box::new(CelString::from(text)),
        Shape::Number(number) => match (number.as_i64(), number.as_u64()) {
            (Some(integer), _) => Box::new(CelInt::from(integer)),
            (_, Some(too_large_for_int)) => Box::new(CelUInt::from(too_large_for_int)),
            _ => Box::new(CelDouble::from(number.as_f64().unwrap_or_default())),
        },
        Shape::Array => {
            let items: Result<Vec<_>, _> = node.children().map(|(_, item)| whole(item, budget)).collect();
            Box::new(CelList::from(items?))
        }
        Shape::Object => {
            let member =
                |(key, value): (&'a str, _)| Ok((CelMapKey::String(key.into()), whole(value, budget)?));
            Box::new(CelMap::from(node.children().map(member).collect::<Result<Members, Fault>>()?))
        }
    })
}

pub(super) fn to_json(value: &dyn Val) -> Result<Value, Fault> {
    plain_to_json(&cel::Value::try_from(value)?)
}

fn plain_to_json(value: &cel::Value) -> Result<Value, Fault> {
    use cel::Value as Cel;

    let has_no_form = || Fault::Failed("its result has no form in JSON".into());
    Ok(match value {
        Cel::Null => Value::Null,
        Cel::Bool(value) => (*value).into(),
        Cel::Int(number) => (*number).into(),
        Cel::UInt(number) => (*number).into(),
        Cel::Float(number) => Number::from_f64(*number).ok_or_else(has_no_form)?.into(),
        Cel::String(text) => text.as_str().into(),
        Cel::Bytes(bytes) => BASE64_STANDARD.encode(&**bytes).into(),
        Cel::Timestamp(time) => time.to_rfc3339().replace("+00:00", "Z").into(),
        Cel::Duration(duration) => format!("{}s", duration.as_seconds_f64()).into(),
        Cel::List(items) => items.iter().map(plain_to_json).collect::<Result<_, _>>()?,
        Cel::Map(members) => {
            let member = |(key, value): (&cel::objects::Key, _)| Ok((key.to_string(), plain_to_json(value)?));
            let mut object: Object = members.map.iter().map(member).collect::<Result<_, Fault>>()?;
            object.sort_keys();
            object.into()
        }
        other => match <&cel::objects::OptionalValue>::try_from(other).map_err(|_| has_no_form())?.value() {
            Some(present) => plain_to_json(present)?,
            None => Value::Null,
        },
    })
}

/// Converts the value if JSON has a scalar that CEL takes to be equal to it and to nothing else.
pub(crate) fn scalar(value: &dyn Val) -> Option<Value> {
    use cel::common::types::Kind::{Boolean, Double, Int, NullType, String, UInt};
    matches!(value.get_type().kind(), Boolean | Double | Int | NullType | String | UInt)
        .then(|| to_json(value).ok())?
}
