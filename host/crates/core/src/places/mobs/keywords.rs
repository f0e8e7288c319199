//! Looks for all of a mob's keywords in one pass over a text, in any letter case.

use std::collections::HashSet;

use aho_corasick::Anchored;
use aho_corasick::automaton::Automaton;
use aho_corasick::nfa::contiguous::NFA;
use itertools::Itertools;
use wakeline_base::text;

/// Returns those of the keywords that one of the texts holds.
pub(super) fn found<'a>(keywords: &[&'a str], texts: [&str; 2]) -> HashSet<&'a str> {
    let folded = keywords.iter().map(|keyword| (text::fold(keyword), *keyword)).into_group_map();
    let (patterns, spellings): (Vec<_>, Vec<_>) = folded.into_iter().unzip();
    let automaton = NFA::builder().prefilter(false).build(patterns).expect("a mob's keywords are few");
    let start = automaton.start_state(Anchored::No).expect("an NFA has an unanchored start");

    // The automaton is stepped by hand, since listing every occurrence could take a hundred times as long.
    let mut reached = HashSet::new();
    for text in texts {
        let mut state = start;
        for byte in text::fold(text).bytes() {
            let previous = state;
            state = automaton.next_state(Anchored::No, state, byte);
            if state != previous && automaton.is_match(state) {
                reached.insert(state);
            }
        }
    }
    let automaton = &automaton;
    let patterns_at =
        |state| (0..automaton.match_len(state)).map(move |at| automaton.match_pattern(state, at));
    let patterns = reached.into_iter().flat_map(patterns_at).unique();
    patterns.flat_map(|pattern| &spellings[pattern.as_usize()]).copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_keywords_that_overlap_or_differ_in_case_and_none_that_spans_two_texts() {
        let keywords = ["OUTAGE", "outage", "age", "stage", "straße", "downtime", "out"];

        let found = found(&keywords, ["An Outage, and it is down", "time for the STRASSE"]);

        assert_eq!(found, HashSet::from(["OUTAGE", "outage", "age", "straße", "out"]));
    }
}
