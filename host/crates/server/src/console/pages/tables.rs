//! The list of tables, and a table's page, with its rows.

use wakeline_api::{CreateTable, InsertRow, ListEvents, Row};

use super::prelude::*;

pub(crate) async fn list(mut cx: PageContext) -> Result<Page> {
    let page = cx.page(api::list_tables()).await?;
    let table = Table::of(&cx, &page)
        .link("Name", api::Table::ID)
        .link("Creator", api::Table::CREATOR_ID)
        .time("Made", api::Table::CREATED_AT)
        .paged_or("There are no tables.");
    let new = Form::new(api::create_table(), "Create")
        .then_open("/tables", api::Table::ID)
        .input(Input::text(CreateTable::NAME, "Name").required(true));
    Ok(Page::new("Tables", html! { (Card::untitled(table)) (Card::untitled(collapsed("New table", new))) })
        .lead("Shared rows of JSON. Each change is an event that an agent can wait for.")
        .live())
}

pub(crate) async fn show(mut cx: PageContext) -> Result<Page> {
    let table = cx.get(api::get_table(&cx.id())).await?;
    let page = cx.page(api::list_rows(table.id())).await?;
    let delete = |it: &Row| {
        let call = api::delete_row(table.id(), it.id()).version(it.json_of(Row::VERSION));
        Form::new(call, "Delete").confirm("Delete this row?")
    };
    let rows = Table::of(&cx, &page)
        .column("Data", |it| html! { details { summary { (json_line(it.data())) } (json(it.data())) } })
        .column("Version", |it| it.version())
        .time("Changed", Row::UPDATED_AT)
        .column("", delete)
        .paged_or("It has no rows.");
    let data =
        Input::json(InsertRow::DATA, "Data", &Value::Null).example(r#"{"status": "open"}"#).required(true);
    let new = Form::new(api::insert_row(table.id()), "Insert").input(data);
    let events = address("/events", [(ListEvents::SOURCE_ID, table.id())]);
    let events = html! { a.button href=(events) { "Its events" } };
    Ok(Page::new(table.name(), html! { (Card::untitled(rows)) (Card::untitled(collapsed("New row", new))) })
        .actions(events)
        .live())
}
