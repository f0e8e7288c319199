//! Works out what can be known of a condition before any event: the equalities that it depends on, and
//! whether it can be true at all. Whatever is not recognised here is left undecided.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, Expr, operators};
use cel::common::types::CelList;
use cel::common::value::Val;
use serde_json::Value;
use wakeline_base::error::{Error, Result};
use wakeline_base::json::Document;

use super::{Budget, Expression, Inputs, tree, values};
use crate::events::HOST_META_FIELDS;
use crate::events::filters::selector::Never;
use crate::events::filters::{Demands, Path};

/// Operators and functions whose result is never a boolean.
const NOT_BOOLEAN: &str = "_+_ _-_ _*_ _/_ _%_ -_ _?._ _[?_] abs bytes ceil charAt distinct double duration \
    flatten floor format greatest indexOf int join lastIndexOf least lowerAscii none of quote range replace \
    reverse round size slice sort split sqrt string substring timestamp trim trunc type uint upperAscii";

pub(crate) fn demands(condition: &Expression, params: Option<&Document>) -> Result<Demands> {
    let mut analysis = Analysis { inputs: Inputs { event: None, params }, budget: Budget::full() };
    let demands = analysis.demands(&condition.tree);
    match analysis.budget.spend(0) {
        Ok(()) => Ok(demands?),
        Err(fault) => Err(Error::invalid(format!("whatever the event, {fault}")).code("over_budget")),
    }
}

struct Analysis<'a> {
    inputs: Inputs<'a>,
    budget: Budget,
}

impl Analysis<'_> {
    fn demands(&mut self, node: &IdedExpr) -> Result<Demands, Never> {
        if is_constant(node) {
            return match Expression::new(node.clone()).is_true(&self.inputs, &mut self.budget) {
                Ok(true) => Ok(Demands::default()),
                Ok(false) => Err(Never("it depends on something that is false whatever the event".into())),
                Err(fault) => Err(Never(fault.to_string())),
            };
        }
        let not_boolean = || Err(Never("its result is not a boolean".into()));
        if let Some(path) = event_path(node) {
            return if is_never_boolean(&path) {
                not_boolean()
            } else {
                Ok(Demands::one_of(path, vec![true.into()]))
            };
        }
        match &node.expr {
            Expr::List(_) | Expr::Map(_) => not_boolean(),
            Expr::Comprehension(each) if matches!(each.accu_init.expr, Expr::List(_)) => not_boolean(),
            Expr::Call(call) if NOT_BOOLEAN.split(' ').any(|name| name == call.func_name) => not_boolean(),
            Expr::Call(call) => self.demands_of_call(call),
            _ => Ok(Demands::undecided()),
        }
    }

    fn demands_of_call(&mut self, call: &CallExpr) -> Result<Demands, Never> {
        let recognised = match (call.func_name.as_str(), &call.args[..]) {
            (operators::LOGICAL_AND, [a, b]) => return self.demands(a)?.and(self.demands(b)?),
            (operators::LOGICAL_OR, [a, b]) => return self.either(a, b),
            (operators::CONDITIONAL, [_, a, b]) => return self.either(a, b)?.and(Demands::undecided()),
            (operators::LOGICAL_NOT, [flag]) => {
                event_path(flag).map(|path| Demands::one_of(path, vec![false.into()]))
            }
            (operators::EQUALS, [a, b]) => {
                self.comparison(a, b)?.map(|(path, value)| Demands::one_of(path, vec![value]))
            }
            (operators::NOT_EQUALS, [a, b]) => {
                self.comparison(a, b)?.map(|(path, value)| Demands::other_than(path, value))
            }
            (operators::IN, [item, list]) => match event_path(item).zip(self.constant(list, scalars)?) {
                Some((path, values)) if values.is_empty() => {
                    return Err(Never(format!("no `{path}` is in an empty list")));
                }
                found => found.map(|(path, values)| Demands::one_of(path, values)),
            },
            // Any other function fails if an argument does, as with a misspelt parameter.
            (_, args) => {
                args.iter().try_for_each(|arg| self.constant(arg, |_| Some(())).map(drop)).map(|()| None)?
            }
        };
        Ok(recognised.unwrap_or_else(Demands::undecided))
    }

    fn either(&mut self, a: &IdedExpr, b: &IdedExpr) -> Result<Demands, Never> {
        match (self.demands(a), self.demands(b)) {
            (Ok(a), Ok(b)) => Ok(a.or(b)),
            (Ok(possible), Err(_)) | (Err(_), Ok(possible)) => Ok(possible),
            (Err(never), Err(_)) => Err(never),
        }
    }

    /// Recognises a comparison with a path on one side and a constant scalar on the other.
    fn comparison(&mut self, a: &IdedExpr, b: &IdedExpr) -> Result<Option<(Path, Value)>, Never> {
        let (path, other) = event_path(a).map_or_else(|| (event_path(b), a), |path| (Some(path), b));
        Ok(path.zip(self.constant(other, values::scalar)?))
    }

    /// Evaluates the node if it is constant. If that fails, the comparison around it can never be true.
    fn constant<T>(&mut self, node: &IdedExpr, read: fn(&dyn Val) -> Option<T>) -> Result<Option<T>, Never> {
        if !is_constant(node) {
            return Ok(None);
        }
        let value =
            Expression::new(node.clone()).evaluate(&self.inputs, &mut self.budget, |value| Ok(read(value)));
        value.map_err(|fault| match tree::path(node) {
            Some(path) => Never(format!("`{path}` is not among the `params` given")),
            None => Never(fault.to_string()),
        })
    }
}

fn is_constant(node: &IdedExpr) -> bool {
    tree::reads(node).iter().all(|path| path.root_name() == "params")
}

fn event_path(node: &IdedExpr) -> Option<Path> {
    tree::path(node).filter(|path| path.root_name() != "params")
}

fn is_never_boolean(path: &Path) -> bool {
    match path.keys() {
        [] => true,
        [field] if path.root_name() == "meta" => {
            HOST_META_FIELDS.contains(&field.as_str())
                && !["mentioned", "from_self"].contains(&field.as_str())
        }
        _ => false,
    }
}

fn scalars(list: &dyn Val) -> Option<Vec<Value>> {
    list.downcast_ref::<CelList>()?.inner().iter().map(|item| values::scalar(item.as_ref())).collect()
}
