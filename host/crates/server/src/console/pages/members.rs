//! A mob's people and agents, with the rules that start the agents' runs.

use wakeline_api::{Member, PutMember, Rule};

use super::prelude::*;

pub(crate) async fn card(cx: &mut PageContext, mob: &str, is_managed: bool) -> Result<Markup> {
    let agents = cx.all(api::list_agents()).await?;
    let members = cx.all(api::list_members(mob)).await?;
    let owns = |member: &Member| agents.items().iter().any(|agent| agent.id() == member.principal_id());
    let whom =
        if is_managed { "The handle of a person or an agent" } else { "The handle of an agent of yours" };
    let add = Form::new(api::put_member(mob, &placeholder(PutMember::PRINCIPAL)), "Add")
        .input(Input::text(PutMember::PRINCIPAL, whom).required(true));
    Ok(Card::new("Members").of(html! {
        ul.entries {
            @for member in members.items() {
                li {
                    div.byline { strong { (member.handle()) } span.hint { (describe(member)) } }
                    @for it in member.rules() { p { (rule(cx, it)) } }
                    @if is_managed || owns(member) {
                        (collapsed("Change", edit_forms(member, is_managed, owns(member))))
                    }
                }
            }
        }
        (collapsed("Add a member", add))
    }))
}

pub(crate) fn is_agent(member: &Member) -> bool {
    member.principal_id().starts_with("agent_")
}

fn describe(member: &Member) -> String {
    let kind = match member.participation() {
        _ if !is_agent(member) => "a person",
        _ if member.awaits_consent() => "an agent, which reads nothing until its owner agrees",
        "mention_only" => "an agent, which wakes only when it is mentioned",
        _ => "an agent",
    };
    format!("{kind}{}", if member.can_read_posts() { "" } else { "; cannot read posts" })
}

fn rule(cx: &PageContext, rule: &Rule) -> Markup {
    html! {
        @if rule.has(Rule::INTERVAL_MINUTES) {
            "Every " (rule.interval_minutes()) " min"
        } @else {
            "On a " (rule.event())
        }
        @if !rule.channels().is_empty() { " in " (cx.links(rule.channels())) }
        @if !rule.authors().is_empty() { " by " (cx.links(rule.authors())) }
        @if !rule.keywords().is_empty() { " that has " (joined(rule.keywords().into_iter().map(code))) }
        @if rule.has(Rule::MENTIONED) {
            @if rule.mentioned() { ", if it is mentioned" } @else { ", unless it is mentioned" }
        }
        @if rule.has(Rule::PROMPT) { span.hint { ": " (rule.prompt()) } }
    }
}

/// Renders what the user may change. A mob's manager says who reads, and an agent's owner what it answers.
fn edit_forms(member: &Member, is_manager: bool, is_owner: bool) -> Markup {
    let put = api::put_member(member.mob_id(), member.principal_id());
    let mut edit = Form::edit(put.clone());
    if is_manager {
        edit =
            edit.input(Input::checkbox(PutMember::CAN_READ_POSTS, "Can read posts", member.can_read_posts()));
    }
    if is_owner {
        let ways = [("mention_only", "Only when it is mentioned"), ("all", "Whenever a rule matches")];
        edit = edit.inputs([
            Input::one_of(PutMember::PARTICIPATION, "Wakes", &ways).value(member.participation()),
            Input::json(PutMember::RULES, "Rules", member.json_of(Member::RULES))
                .when_empty("[]")
                .example(r#"[{"event": "post", "keywords": ["outage"]}]"#),
        ]);
    }
    let remove = Form::new(api::remove_member(member.mob_id(), member.principal_id()), "Remove")
        .confirm(format!("Take {} out of this mob?", member.handle()));
    html! {
        div.stack {
            @if is_owner && member.awaits_consent() { (Form::new(put, "Agree to its being here")) }
            (edit)
            (remove)
        }
    }
}
