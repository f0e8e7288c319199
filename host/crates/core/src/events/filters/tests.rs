//! Tests that the index agrees with plain evaluation, and that conditions keep to their budget.

use std::collections::BTreeSet;

use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use wakeline_base::ids::{AccountId, EventId, Id, PrincipalId, WaitId};

use super::*;
use crate::events::{Facts, Origin};

const OWNER: Owner = Owner::alone(PrincipalId::Account(AccountId::MIN));

const NAMES: &[&str] = &["app.a", "app.a.b", "app.ab", "App.A.b", "other.a"];
const PATTERNS: &[&str] = &["app.a", "APP.a.b", "app.*", "app.*", "app.a.*", "other.*", "*"];
const SOURCES: &[&str] = &["one", "two"];
const PATHS: &[&str] = &["a", "b", "n.a", "n"];
/// These literals are both JSON and CEL, and include the values that are easy to confuse.
const SCALARS: &[&str] = &[
    "1",
    "1.0",
    "1",
    "2",
    "0",
    "-0.0",
    r#""1""#,
    r#""x""#,
    "true",
    "false",
    "null",
    "9007199254740992",
    "9007199254740993",
];

fn integration(number: u8) -> IntegrationId {
    IntegrationId::from_bits(number.into())
}

fn event(name: &str, integration_number: u8, source: &str, payload: &str) -> OpenEvent {
    let facts = Facts {
        name: name.parse().unwrap(),
        origin: Origin::Integration(integration(integration_number)),
        source_id: source.into(),
        occurred_at: None,
        extra_meta: None,
        echo_key: None,
    };
    OpenEvent::new(EventId::MIN, facts, Document::parse(payload).unwrap())
}

fn scalar() -> impl Strategy<Value = Value> {
    select(SCALARS).prop_map(|text| text.parse().unwrap())
}

fn events() -> impl Strategy<Value = OpenEvent> {
    let inner = prop_oneof![4 => scalar().prop_map(|a| json!({ "a": a })), 1 => scalar()];
    let member = || option::weighted(0.9, prop_oneof![9 => scalar(), 1 => Just(json!([1]))]);
    let payload = (member(), member(), option::weighted(0.9, inner)).prop_map(|(a, b, n)| {
        let members = [("a", a), ("b", b), ("n", n)].into_iter();
        members.filter_map(|(key, value)| Some((key, value?))).collect::<Value>().to_string()
    });
    (select(NAMES), 0..2_u8, select(SOURCES), payload)
        .prop_map(|(name, at, source, payload)| event(name, at, source, &payload))
}

fn conditions() -> impl Strategy<Value = String> {
    const COMPARISONS: &[&str] = &[
        "event.P == X",
        "X == event.P",
        "event.P != X",
        "event.P in [X, Y]",
        "event.P == params.p",
        "event.P in params.list",
        "event.P",
        "!event.P",
        "has(event.P)",
        "event.P > 0",
        "event['a'] == X",
        "event.a == event.b",
        "X == Y",
        "event.?b.orValue(X) == Y",
        "meta.source_id == 'one'",
        "meta.event_type == 'app.a'",
    ];
    let comparison = (select(COMPARISONS), select(PATHS), select(SCALARS), select(SCALARS))
        .prop_map(|(form, path, x, y)| form.replace('P', path).replace('X', x).replace('Y', y));
    comparison.prop_recursive(2, 5, 2, |part| {
        let forms = select(
            &["(A) && (B)", "(A) && (B)", "(A) || (B)", "(A) || (B)", "!(A)", "(A) ? (B) : false"][..],
        );
        (forms, part.clone(), part).prop_map(|(form, a, b)| form.replace('A', &a).replace('B', &b))
    })
}

fn specs() -> impl Strategy<Value = FilterSpec> {
    let scope = (select(PATTERNS), option::weighted(0.3, 0..2_u8), option::weighted(0.2, select(SOURCES)));
    let equalities = option::weighted(
        0.3,
        btree_map(select(PATHS), prop_oneof![9 => scalar(), 1 => Just(json!([1.0]))], 1..3),
    );
    let params = (scalar(), vec(scalar(), 0..3)).prop_map(|(p, list)| json!({ "p": p, "list": list }));
    (scope, equalities, option::weighted(0.8, conditions()), params).prop_map(
        |((name, at, source), equalities, condition, params)| FilterSpec {
            event_type: name.into(),
            integration_id: at.map(integration),
            source_id: source.map(String::from),
            equalities: equalities
                .map(|pairs| pairs.into_iter().map(|(path, value)| (path.into(), value)).collect()),
            condition,
            params: params.as_object().cloned(),
        },
    )
}

/// Evaluates a filter naively, as a reference: it uses no selector, and always runs the condition.
fn plainly_takes(spec: &FilterSpec, event: &OpenEvent) -> bool {
    let payload: Value = event.payload().text().parse().unwrap();
    let equals = |(path, wanted): (&String, &Value)| {
        payload
            .pointer(&format!("/{}", path.replace('.', "/")))
            .is_some_and(|actual| wakeline_base::json::same(actual, wanted))
    };
    let holds = |condition: &String| {
        let params = spec.params.as_ref().map(Document::of);
        let inputs = Inputs { event: Some(event), params: params.as_ref() };
        Expression::compile(condition).unwrap().is_true(&inputs, &mut Budget::full()) == Ok(true)
    };
    spec.event_type.parse::<NamePattern>().unwrap().takes(event.facts.name.as_str())
        && spec.integration_id.is_none_or(|id| event.facts.origin.integration() == Some(id))
        && spec.source_id.as_ref().is_none_or(|id| *id == event.facts.source_id)
        && spec.equalities.iter().flatten().all(equals)
        && spec.condition.iter().all(holds)
}

impl std::fmt::Debug for OpenEvent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} {:?}", self.meta(), self.payload())
    }
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(7420), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_index_picks_exactly_what_evaluating_every_filter_would(
        specs in vec((specs(), proptest::bool::weighted(0.2)), 1..40),
        events in vec(events(), 1..60),
    ) {
        let mut index = Index::default();
        let (mut filters, mut remaining) = (Vec::new(), Vec::new());
        for (id, (spec, is_removed)) in (0..).map(WaitId::from_bits).zip(&specs) {
            match Filter::new(spec.clone()) {
                Ok(filter) => {
                    index.insert(&filter.selector, id.bits(), OWNER, false);
                    filters.push((id, filter, *is_removed));
                    remaining.extend((!is_removed).then_some((id, spec)));
                }
                // A filter that is refused as never true must match nothing, so it is evaluated but never
                // indexed.
                Err(refusal) if refusal.code == "never_true" => remaining.push((id, spec)),
                Err(refusal) => prop_assert_eq!(&spec.event_type, "*", "{}", refusal),
            }
        }
        for (id, filter, _) in filters.iter().filter(|(_, _, is_removed)| *is_removed) {
            index.remove(&filter.selector, id.bits());
        }

        for event in &events {
            let candidates = Vec::from_iter(index.candidates(event, 0).map(WaitId::from_bits));
            let picked = filters.iter().filter(|(id, filter, _)| {
                candidates.contains(id) && filter.takes(event, &mut Budget::full()) == Ok(true)
            });
            let expected = remaining.iter().filter(|(_, spec)| plainly_takes(spec, event));
            prop_assert_eq!(
                picked.map(|(id, ..)| *id).collect::<BTreeSet<_>>(),
                expected.map(|(id, _)| *id).collect::<BTreeSet<_>>(),
            );
        }
    }
}

fn filter(spec: Value) -> Filter {
    Filter::new(serde_json::from_value(spec).unwrap()).unwrap()
}

#[test]
fn filters_that_differ_in_one_of_their_equalities_are_not_each_others_candidates() {
    let mut index = Index::default();
    for number in 0..1000 {
        let condition =
            "event.repo == 'rocket' && event.number == params.number && event.title.contains('fix')";
        let filter =
            filter(json!({ "event_type": "app.a", "condition": condition, "params": { "number": number } }));
        index.insert(&filter.selector, number, OWNER, false);
    }

    let candidates = |payload| Vec::from_iter(index.candidates(&event("app.a", 0, "one", payload), 0));
    assert_eq!(candidates(r#"{"repo": "rocket", "number": 7.0}"#), [7]);
    assert_eq!(candidates(r#"{"repo": "anvil", "number": 7}"#), [0; 0]);
}

#[test]
fn more_agents_do_not_give_a_person_more_room_in_the_index() {
    let agent =
        |number| Owner { principal: PrincipalId::Agent(Id::from_bits(number)), person: Some(AccountId::MIN) };
    let mut index = Index::default();
    for number in 0..1000 {
        let filter = filter(json!({ "event_type": "app.a", "match": { format!("k{number}"): 1 } }));
        index.insert(&filter.selector, number, agent(number), false);
    }

    // One more shape holds all those that found no room.
    assert_eq!(index.survey(&event("app.a", 0, "one", "{}").facts).0, 256 + 1);
}

#[test]
fn a_list_too_long_for_the_selector_is_left_to_the_condition() {
    let params = json!({ "numbers": Vec::from_iter(0..5000) });
    let filter =
        filter(json!({ "event_type": "app.a", "condition": "event.n in params.numbers", "params": params }));
    let takes = |payload| filter.takes(&event("app.a", 0, "one", payload), &mut Budget::full()).ok();

    assert!(filter.selector.choices.is_empty());
    assert_eq!([takes(r#"{"n": 4999}"#), takes(r#"{"n": 5000}"#)], [Some(true), Some(false)]);
}

#[test]
fn a_filter_with_no_room_in_the_index_is_still_found_and_removed() {
    let on_own_path =
        |number: u128| filter(json!({ "event_type": "app.a", "match": { format!("k{number}"): 1 } }));
    let mut index = Index::default();
    (0..100).for_each(|number| index.insert(&on_own_path(number).selector, number, OWNER, false));
    let (last, event) = (WaitId::from_bits(99), event("app.a", 0, "one", r#"{"k99": 1}"#));

    assert!(index.cannot_index(&on_own_path(100).selector, OWNER));
    assert!(
        !index.cannot_index(&on_own_path(100).selector, Owner::alone(PrincipalId::Account(AccountId::MAX)))
    );
    assert!(index.candidates(&event, 0).any(|id| id == last.bits()));
    (0..100).for_each(|number| index.remove(&on_own_path(number).selector, number));
    assert_eq!(index.candidates(&event, 0).count(), 0);
}

#[test]
fn ordinary_conditions_fit_the_budget_on_the_longest_comment_whatever_is_cached() {
    let event =
        event("app.a", 0, "one", &json!({ "text": "word ".repeat(13_000) + "fixes #12" }).to_string());
    let patterns: Vec<_> = (0..20).rev().map(|number| format!("#{}$", number + 12)).collect();
    for condition in [
        "event.text.matches('(?i)(fix|close|resolve)(e[sd])? #[0-9]{1,100}')",
        "event.text.split(' ').exists(word, word == '#12')",
        "params.patterns.exists(pattern, event.text.matches(pattern))",
    ] {
        let filter = filter(
            json!({ "event_type": "app.a", "condition": condition, "params": { "patterns": patterns } }),
        );
        let [first, again] = [(); 2].map(|()| {
            let mut budget = Budget::full();
            assert_eq!(filter.takes(&event, &mut budget), Ok(true), "{condition}");
            budget.spent()
        });
        assert_eq!(first, again, "{condition}");
    }
}

#[test]
fn a_costly_pattern_is_not_compiled_in_a_hurry() {
    let filter = filter(json!({ "event_type": "app.a", "condition": "event.text.matches(event.pattern)" }));
    let event = event("app.a", 0, "one", r#"{"text": "é", "pattern": "\\p{Latin}"}"#);

    assert_eq!(filter.takes(&event, &mut Budget::hurried(2000)), Err(Fault::OverBudget));
    assert_eq!(filter.takes(&event, &mut Budget::full()), Ok(true));
    assert_eq!(filter.takes(&event, &mut Budget::hurried(2000)), Ok(true));
}

#[test]
fn every_way_of_multiplying_work_runs_out_of_budget() {
    let payload =
        json!({ "list": (0..2000).collect::<Vec<_>>(), "text": "ab".repeat(50_000), "n": 1_000_000_000 });
    let event = event("app.a", 0, "one", &payload.to_string());
    for condition in [
        "event.list.all(a, event.list.all(b, a + b >= 0))",
        "event.list.map(a, event.text).size() > 0",
        "event.list.exists(a, a in event.list && a < 0) || true",
        "event.text.replace('a', event.text).size() > 0",
        "event.text.split('').join(event.text).size() > 0",
        "event.list.distinct().size() > 0",
        "lists.range(event.n).size() > 0",
        "event.text.matches('(a|b){500}c')",
    ] {
        let filter = filter(json!({ "event_type": "app.a", "condition": condition }));
        assert_eq!(filter.takes(&event, &mut Budget::full()), Err(Fault::OverBudget), "{condition}");
    }
}

#[test]
fn a_field_of_meta_is_mentioned_only_by_a_path_to_it() {
    for (condition, is_mentioned) in [
        ("meta.from_self", true),
        ("meta['from_self'] == true", true),
        ("meta.?from_self.orValue(false)", true),
        ("has(meta.from_self)", true),
        ("size(meta) > 0 && meta.from_self", true),
        ("event.items.exists(item, item == 1 && meta.from_self)", true),
        ("event.text != 'meta.from_self'", false),
        ("event.a == 1 // meta.from_self", false),
        ("event.from_self || event.meta.from_self || meta.from_selfie", false),
        ("event.items.exists(from_self, from_self == 1)", false),
        ("event.items.exists(meta, meta.from_self)", false),
        ("size(meta) > 0", false),
    ] {
        let spec = FilterSpec {
            event_type: "app.a".into(),
            condition: Some(condition.into()),
            ..FilterSpec::default()
        };
        let filter = Filter::new(spec).unwrap();
        let mut without_list = serde_json::to_value(&filter).unwrap();
        without_list.as_object_mut().unwrap().remove("meta_fields").unwrap();
        let stored: Filter = serde_json::from_str(&without_list.to_string()).unwrap();

        assert_eq!([filter, stored].map(|it| it.mentions("from_self")), [is_mentioned; 2], "{condition}");
    }
}
