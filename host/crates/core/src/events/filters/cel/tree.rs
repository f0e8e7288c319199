//! Functions that walk an expression's syntax tree.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, operators};

use super::budget::BYTES_PER_STEP;
use crate::events::filters::Path;

pub(crate) const ROOTS: [&str; 3] = ["event", "meta", "params"];

/// The prefixes of functions such as `math.abs`, which parse as variables.
pub(crate) const NAMESPACES: [&str; 4] = ["lists", "math", "optional", "strings"];

pub(crate) fn namespace(call: &CallExpr) -> Option<&str> {
    match &call.target.as_ref()?.expr {
        Expr::Ident(name) if NAMESPACES.contains(&name.as_str()) => Some(name),
        _ => None,
    }
}

macro_rules! children {
    ($node:expr, $iter:ident $(, $mutable:tt)?) => {
        match &$($mutable)? $node.expr {
            Expr::Unspecified | Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) => Vec::new(),
            Expr::Select(select) => vec![&$($mutable)? *select.operand],
            Expr::List(list) => list.elements.$iter().collect(),
            Expr::Call(call) => {
                let is_namespaced = namespace(call).is_some();
                let target = call.target.$iter().filter(|_| !is_namespaced);
                target.map(|target| &$($mutable)? **target).chain(call.args.$iter()).collect()
            }
            Expr::Map(map) => (map.entries.$iter())
                .flat_map(|entry| match &$($mutable)? entry.expr {
                    EntryExpr::MapEntry(entry) => vec![&$($mutable)? entry.key, &$($mutable)? entry.value],
                    EntryExpr::StructField(_) => Vec::new(),
                })
                .collect(),
            Expr::Comprehension(each) => vec![
                &$($mutable)? each.iter_range,
                &$($mutable)? each.accu_init,
                &$($mutable)? each.loop_cond,
                &$($mutable)? each.loop_step,
                &$($mutable)? each.result,
            ],
        }
    };
}

pub(super) fn children(node: &IdedExpr) -> Vec<&IdedExpr> {
    children!(node, iter)
}

pub(crate) fn children_mut(node: &mut IdedExpr) -> Vec<&mut IdedExpr> {
    children!(node, iter_mut, mut)
}

pub(crate) fn string_literal(node: &IdedExpr) -> Option<&str> {
    match &node.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}

/// Returns the steps that it takes to visit each node once.
pub(super) fn size(node: &IdedExpr) -> u64 {
    let bytes = match &node.expr {
        Expr::Literal(LiteralValue::Bytes(bytes)) => bytes.inner().len(),
        _ => string_literal(node).map_or(0, str::len),
    };
    1 + bytes as u64 / BYTES_PER_STEP + children(node).into_iter().map(size).sum::<u64>()
}

/// Reads a node such as `event.a["b"]` as a path. A key that looks like a number is left out, since a path
/// would take it for a list's index and CEL would not.
pub(super) fn path(node: &IdedExpr) -> Option<Path> {
    match &node.expr {
        Expr::Ident(name) if ROOTS.contains(&name.as_str()) => Some(Path::root(name)),
        Expr::Select(select) if !select.test => key_of(path(&select.operand)?, &select.field),
        Expr::Call(call) if call.func_name == operators::INDEX => subscript(call, path),
        _ => None,
    }
}

/// Works like [`path`], but also looks through `has` and optional access, which test for a path.
fn reach(node: &IdedExpr) -> Option<Path> {
    use operators::{INDEX, OPT_INDEX, OPT_SELECT};
    match &node.expr {
        Expr::Select(select) => key_of(reach(&select.operand)?, &select.field),
        Expr::Call(call) if [INDEX, OPT_INDEX, OPT_SELECT].contains(&call.func_name.as_str()) => {
            subscript(call, reach)
        }
        _ => path(node),
    }
}

fn subscript(call: &CallExpr, path_of: fn(&IdedExpr) -> Option<Path>) -> Option<Path> {
    let [operand, key] = &call.args[..] else { return None };
    key_of(path_of(operand)?, string_literal(key)?)
}

fn key_of(parent: Path, key: &str) -> Option<Path> {
    key.parse::<usize>().is_err().then(|| parent.join(key))
}

/// Returns every path that an expression can read in its inputs.
pub(crate) fn reads(root: &IdedExpr) -> Vec<Path> {
    let (mut paths, mut unvisited) = (Vec::new(), vec![root]);
    while let Some(node) = unvisited.pop() {
        match reach(node) {
            Some(path) => paths.push(path),
            None => unvisited.extend(children(node)),
        }
    }
    paths.sort();
    paths.dedup_by(|later, earlier| later.below(earlier).is_some());
    paths
}

/// Returns the fields of `meta` that an expression names. Reading `meta` as a whole names none.
pub(crate) fn meta_fields(node: &IdedExpr) -> Vec<String> {
    if let Some(path) = reach(node) {
        return path.meta_field().into_iter().map(String::from).collect();
    }
    let parts = match &node.expr {
        // Within this macro, `meta` is its variable.
        Expr::Comprehension(each) if each.iter_var == "meta" => vec![&each.iter_range],
        _ => children(node),
    };
    parts.into_iter().flat_map(meta_fields).collect()
}
