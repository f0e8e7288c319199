use super::prelude::*;

pub(crate) async fn list(mut visit: Visit) -> Result<Page> {
    let page = visit.page("tables", &[]).await?;
    let table = Table::of(&visit, &page)
        .link("Name", "id")
        .link("Creator", "creator_id")
        .time("Made", "created_at")
        .paged_or("There are no tables.");
    let new = Form::post("tables", "Create")
        .then("/tables/{id}")
        .of(Field::text("name", "Name").required(true).render());
    Ok(Page::new("Tables", html! { (Card::untitled(table)) (Card::untitled(folded("New table", new))) })
        .lead("Shared rows of JSON. Each change is an event that an agent can wait for.")
        .live())
}

pub(crate) async fn show(mut visit: Visit) -> Result<Page> {
    let route = format!("tables/{}", visit.id());
    let table = visit.get(&route).await?;
    let page = visit.page(&format!("{route}/rows"), &[]).await?;
    let delete = |it: &Value| {
        Form::delete(&format!("{route}/rows/{}", it.id()), "Delete", "Delete this row?")
            .sending(json!({ "version": it.at("version") }))
    };
    let rows = Table::of(&visit, &page)
        .column(
            "Data",
            |it| html! { details { summary { (json_line(it.at("data"))) } (json(it.at("data"))) } },
        )
        .column("Version", |it| it.number("version"))
        .time("Changed", "updated_at")
        .column("", delete)
        .paged_or("It has no rows.");
    let new = Form::post(&format!("{route}/rows"), "Insert");
    let new = new.of(Field::json("data", "Data", &Value::Null)
        .example(r#"{"status": "open"}"#)
        .required(true)
        .render());
    let events = html! { a.button href={ "/events?source_id=" (table.id()) } { "Its events" } };
    Ok(Page::new(
        table.text("name"),
        html! { (Card::untitled(rows)) (Card::untitled(folded("New row", new))) },
    )
    .actions(events)
    .live())
}
