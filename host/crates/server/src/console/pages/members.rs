//! A mob's people and agents, with the rules that start the agents' runs.

use super::prelude::*;

const SELECTORS: [(&str, &str); 3] = [("channels", " in "), ("authors", " by "), ("keywords", " that has ")];

pub(crate) async fn card(visit: &mut Visit, mob_route: &str, is_managed: bool) -> Result<Markup> {
    let agents = visit.all("agents").await?;
    let owns = |member: &Value| agents.items().iter().any(|agent| agent.id() == member.text("principal_id"));
    let members = visit.all(&format!("{mob_route}/members")).await?;
    let add = Form::put(&format!("{mob_route}/members/{{principal}}"), "Add");
    let whom =
        if is_managed { "The handle of a person or an agent" } else { "The handle of an agent of yours" };
    let add = add.of(Field::text("principal", whom).required(true).render());
    Ok(Card::new("Members").of(html! {
        ul.entries {
            @for member in members.items() {
                li {
                    div.byline { strong { (member.text("handle")) } span.hint { (standing(member)) } }
                    @for it in member.list("rules") { p { (rule(visit, it)) } }
                    @if is_managed || owns(member) {
                        (folded("Change", changes(mob_route, member, is_managed, owns(member))))
                    }
                }
            }
        }
        (folded("Add a member", add))
    }))
}

pub(crate) fn is_agent(member: &Value) -> bool {
    member.text("principal_id").starts_with("agent_")
}

fn standing(member: &Value) -> String {
    let kind = match member.text("participation") {
        _ if !is_agent(member) => "a person",
        _ if member.is("awaits_consent") => "an agent, which reads nothing until its owner agrees",
        "mention_only" => "an agent, which wakes only when it is mentioned",
        _ => "an agent",
    };
    format!("{kind}{}", if member.is("can_read_posts") { "" } else { "; cannot read posts" })
}

fn rule(visit: &Visit, rule: &Value) -> Markup {
    html! {
        @if rule.has("interval_minutes") {
            "Every " (rule.number("interval_minutes")) " min"
        } @else {
            "On a " (rule.text("event"))
        }
        @for (selector, words) in SELECTORS.into_iter().filter(|(selector, _)| !rule.list(selector).is_empty()) {
            (words)
            @if selector == "keywords" {
                (joined(rule.texts(selector).map(code)))
            } @else {
                (visit.links(rule, selector))
            }
        }
        @if rule.has("mentioned") {
            @if rule.is("mentioned") { ", if it is mentioned" } @else { ", unless it is mentioned" }
        }
        @if rule.has("prompt") { span.hint { ": " (rule.text("prompt")) } }
    }
}

/// A mob's manager says who reads, and an agent's owner what it answers.
fn changes(mob_route: &str, member: &Value, is_manager: bool, is_owner: bool) -> Markup {
    let route = format!("{mob_route}/members/{}", member.text("principal_id"));
    let ways = [("mention_only", "Only when it is mentioned"), ("all", "Whenever a rule matches")];
    let terms = Form::edit("PUT", &route).of(html! {
        @if is_manager { (Field::flag("can_read_posts", "Can read posts", member.is("can_read_posts"))) }
        @if is_owner {
            (Field::one_of("participation", "Wakes", &ways).value(member.text("participation")))
            (Field::json("rules", "Rules", member.at("rules"))
                .when_empty("[]")
                .example(r#"[{"event": "post", "keywords": ["outage"]}]"#))
        }
    });
    html! {
        div.stack {
            @if is_owner && member.is("awaits_consent") { (Form::put(&route, "Agree to its being here")) }
            (terms)
            (Form::delete(&route, "Remove", format!("Take {} out of this mob?", member.text("handle"))))
        }
    }
}
