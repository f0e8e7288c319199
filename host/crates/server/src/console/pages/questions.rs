use super::prelude::*;

pub(crate) async fn list(mut visit: Visit) -> Result<Page> {
    let mine =
        visit.latest(&format!("interactions?status=pending&target_id={}", visit.visitor.id), 10).await?;
    let page = visit.page("interactions", &["status"]).await?;
    let table = Table::of(&visit, &page)
        .column("Question", |it| html! { a.clipped href={ "/questions/" (it.id()) } { (it.text("prompt")) } })
        .column("State", |it| badge(it.text("status")))
        .link("From", "agent_id")
        .column("Answer", |it| html! { @if it.has("answer") { span.clipped { (it.text("answer")) } } })
        .time("Asked", "created_at")
        .paged_or("There are no such questions.");
    let states = tabs(&visit, "status", "all", &["pending", "completed", "expired"]);
    let body = html! {
        @for question in mine.items().iter().rev() { (card(&visit, question)) }
        (Card::new("All questions").aside(states).of(table))
    };
    Ok(Page::new("Questions", body)
        .lead("What agents have asked of people. Those that wait for you come first.")
        .live())
}

pub(crate) async fn show(mut visit: Visit) -> Result<Page> {
    let question = visit.get(&format!("interactions/{}", visit.id())).await?;
    let facts = Facts::default()
        .and("Id", code(question.id()))
        .and("Asked of", visit.links(&question, "targets"))
        .and("Answered by", visit.link(question.text("responder_id")))
        .and("Run", visit.link(question.text("run_id")))
        .and("Session", visit.link(question.text("session_id")))
        .and("Asked", time(question.text("created_at")))
        .and("Ended", time(question.text("ended_at")));
    let body = html! { div.columns { (card(&visit, &question)) (Card::new("Details").of(facts)) } };
    Ok(Page::new("Question", body).badge(badge(question.text("status"))).live())
}

fn card(visit: &Visit, question: &Value) -> Markup {
    let (route, is_pending) =
        (format!("interactions/{}", question.id()), question.text("status") == "pending");
    let is_mine = question.texts("targets").any(|id| id == visit.visitor.id);
    let respond = |label: &str| Form::post(&format!("{route}/respond"), label);
    let button = |label: &str, answer: &str| respond(label).sending(json!({ "answer": answer }));
    let dismiss = Form::post(&format!("{route}/cancel"), "Dismiss").asking("End it without an answer?");
    let body = html! {
        div.verdict {
            div.message { (passage(question.text("prompt"))) }
            @if question.has("answer") { p.suggestion.passage { (question.text("answer")) } }
            @if is_pending {
                @if is_mine && question.text("kind") == "text" {
                    (respond("Answer").of(Field::passage("answer", "Your answer").required(true).render()))
                }
                div.actions {
                    @if is_mine {
                        @if question.text("kind") == "approval" {
                            (button("Approve", "approved").primary()) (button("Reject", "rejected"))
                        }
                        @for option in question.texts("options") { (button(option, option)) }
                    }
                    (dismiss)
                }
            }
        }
    };
    let expiry = html! { @if is_pending { span.hint { "Expires " (time(question.text("expires_at"))) } } };
    Card::new(format!("{} asks", visit.name(question.text("agent_id"))))
        .keyed(question.id())
        .aside(expiry)
        .of(body)
}
