//! Feeds mutations of valid input to each parser that we wrote. `WAKELINE_FUZZ=1000000` makes a long run.

use std::panic::{
    RefUnwindSafe, {self},
};
use std::thread;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use wakeline_base::cursor::Cursor;
use wakeline_base::ids::{EventId, Id};
use wakeline_base::json::{
    Document, {self},
};
use wakeline_base::rate::Rate;
use wakeline_base::time::Span;
use wakeline_store::DatabaseUrl;

use crate::events::filters::{Budget, Filter, FilterSpec, Mapping};
use crate::events::{EventName, Facts, NamePattern, OpenEvent, Origin};

#[rustfmt::skip]
const TOKENS: &[&str] = &[
    "\"", "'", "\\", "\\u", "\\ud800", "\0", "\n", "\r\n", " ", "é", "İ", "👩‍👩‍👧", "\u{feff}", "{", "}", "[", "]", "(", ")", ",", ":",
    ".", "*", "$", "${", "@", "`", "```", "-", "/", "%", "?", "&&", "||", "==", "!", " in ", "null", "0", "-0", "1e999",
    "9223372036854775807", "18446744073709551616", "u", "b'", "r'", "event", "has(", ".map(x, x)", ".size()", "[-1]",
];

fn mutate(text: &mut String, seeds: &[&str], random: &mut StdRng) {
    let mut stretch_of = |text: &str| {
        let start = text.floor_char_boundary(random.random_range(0..=text.len()));
        start..text.floor_char_boundary(start + random.random_range(0..12))
    };
    let (here, all) = (stretch_of(text), seeds.concat());
    let there = stretch_of(&all);
    match random.random_range(0..5) {
        0 => text.replace_range(here, ""),
        1 => text.replace_range(here, &all[there]),
        2 => text.insert_str(here.start, &text[here.clone()].repeat(random.random_range(1..40))),
        3 => text.replace_range(here, TOKENS.choose(random).unwrap()),
        _ => text.insert_str(here.start, TOKENS.choose(random).unwrap()),
    }
}

/// Fuzzes `parse`, which returns whether it accepted the input. Some accepted inputs are mutated further.
fn fuzz(seeds: &[&str], parse: impl Fn(&str) -> bool + RefUnwindSafe + Send) {
    // The thread has the same stack size as the server's threads.
    let thread = thread::Builder::new().stack_size(crate::engine::STACK_BYTES);
    thread::scope(|scope| drop(thread.spawn_scoped(scope, || feed(seeds, parse)).unwrap()));
}

fn feed(seeds: &[&str], parse: impl Fn(&str) -> bool + RefUnwindSafe) {
    let rounds = std::env::var("WAKELINE_FUZZ").map_or(2000, |rounds| rounds.parse().expect("a number"));
    let (mut random, mut corpus) =
        (StdRng::seed_from_u64(1), Vec::from_iter(seeds.iter().map(|it| it.to_string())));
    assert!(seeds.iter().all(|seed| parse(seed)));
    for _ in 0..rounds {
        let mut input = corpus.choose(&mut random).unwrap().clone();
        (0..random.random_range(1..3)).for_each(|_| mutate(&mut input, seeds, &mut random));
        let is_taken = panic::catch_unwind(|| parse(&input)).unwrap_or_else(|_| panic!("on {input:?}"));
        if is_taken && input.len() < 300 {
            corpus.push(input);
        }
    }
}

const PAYLOAD: &str =
    r#" {"n": -1.5e3, "s": "a\"\\\u00e9", "list": [1, [true, null], {"k\n": ""}], "o": {"n": 7}} "#;

fn event() -> OpenEvent {
    let name = "signal.go".parse().unwrap();
    let facts = Facts {
        name,
        origin: Origin::Signal,
        source_id: "go".into(),
        occurred_at: None,
        extra_meta: None,
        echo_key: None,
    };
    OpenEvent::new(EventId::MIN, facts, Document::parse(PAYLOAD).unwrap())
}

fn filter(fields: Value) -> Option<Filter> {
    Filter::new(json::decode::<FilterSpec>(&Document::of(&fields)).ok()?).ok()
}

#[test]
fn a_document_reads_as_serde_json_does() {
    fuzz(&[PAYLOAD, "[]", "\"\""], |text| {
        let (ours, theirs) = (Document::parse(text), serde_json::from_str::<Value>(text));
        let value =
            ours.as_ref().map(|document| (document.root().abridged(20), document.root().to_value()).1);
        if let Ok(theirs) = theirs {
            assert!(json::same(&value.unwrap(), &theirs));
        }
        ours.is_ok()
    });
}

#[test]
fn a_condition_is_refused_or_evaluated() {
    let seeds = [
        "event.o.n == 7 && event.s.matches('^a.*$') || !has(event.x)",
        "event.list.exists(x, x in [1, 2u, 3.0]) ? size(event.s) + 1 > 2 : meta.source_id.startsWith(\"g\")",
        "timestamp('2027-01-01T00:00:00Z') + duration('1h') > timestamp(meta.received_at) && int(event.n) % 3 / 2 < 1",
        "{'a': [b'x']}['a'][0] != b'y' && event.s.substring(1, 2).split('').join('-').replace('a', 'b') != ''",
    ];
    fuzz(&seeds, |condition| {
        let filter = filter(json!({ "event_type": "signal.*", "condition": condition }));
        filter.map(|filter| filter.takes_strictly(&event(), &mut Budget::full())).is_some()
    });
}

#[test]
fn a_mapping_and_a_match_are_refused_or_applied() {
    fuzz(&["PR #${event.o.n}: $$${ {'a': '}'}.a }", "list.1.0"], |text| {
        let matching = filter(json!({ "event_type": "signal.*", "match": { text: 1 } }));
        matching.inspect(|filter| _ = filter.takes(&event(), &mut Budget::full()));
        let any = filter(json!({ "event_type": "signal.*" })).unwrap();
        let mapping = Mapping::new(&super::body(json!({ "text": text })));
        mapping.map(|mapping| mapping.apply(&any, &event(), &mut Budget::full())).is_ok()
    });
}

#[test]
fn a_word_is_refused_or_reads_the_same_once_it_is_written_back() {
    fn reads_back<T: std::str::FromStr + ToString>(text: &str) -> bool {
        let write = |text: &str| text.parse::<T>().ok().map(|it| it.to_string());
        write(text).inspect(|written| assert_eq!(write(written).as_ref(), Some(written))).is_some()
    }
    fuzz(&["1h 30m", "PT5M", "7 days"], reads_back::<Span>);
    fuzz(&["cur_00000000beef"], reads_back::<Cursor>);
    fuzz(&["sevt_01MAZVH5T3A481104TSKW8Y325"], reads_back::<EventId>);
    fuzz(&["github.issues.*", "*"], |text| text.parse::<NamePattern>().map(|it| it.takes(text)).is_ok());
    fuzz(&["github.issues.opened"], |text| text.parse::<EventName>().map(|it| it.key()).is_ok());
    fuzz(&["100/s", "5000/10m"], |text| text.parse::<Rate>().is_ok());
    fuzz(&["postgres://u:p@a:1,[::1]/db?sslmode=require"], |text| text.parse::<DatabaseUrl>().is_ok());
}

#[test]
fn prose_is_searched_for_mentions_and_split_with_no_word_lost() {
    fuzz(&["Hi @ada, `@not` a@b.example\n\n```\n@no\n```\nÜber 👩‍👩‍👧 @bob."], |text| {
        crate::places::mobs::mentions::find(text, |handle| Some(handle.len())).count();
        let solid = |text: &str| text.split_whitespace().collect::<String>();
        assert_eq!(solid(&crate::places::chats::replies::split::split(text, 12).concat()), solid(text));
        true
    });
}
