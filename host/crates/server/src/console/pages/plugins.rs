use super::prelude::*;

pub(crate) async fn list(mut visit: Visit) -> Result<Page> {
    let page = visit.all("plugins").await?;
    let table = Table::of(&visit, &page)
        .column(
            "Provider",
            |it| html! { a href={ "/plugins/" (it.text("provider")) } { (it.text("provider")) } },
        )
        .column("Version", |it| code(it.text("version")))
        .column("From", origin)
        .column("Calls", |it| health(it, "calls", count))
        .column("Failures", |it| health(it, "failures", count))
        .column("p99", |it| health(it, "p99_ms", millis))
        .or("No adapter is loaded.");
    let upload = Form::post("plugins", "Upload").then("/plugins/{id}").of(html! {
        (Field::file("Component")
            .hint("A `.wasm` file. It replaces its provider's adapter at once, and no request is lost."))
        (consent())
    });
    let body = html! {
        (Card::untitled(table))
        @if visit.visitor.is_admin { div.slim { (Card::new("Load an adapter").of(upload)) } }
    };
    Ok(Page::new("Plugins", body).lead("The sandboxed adapters that read providers' requests.").live())
}

fn consent() -> Field {
    let hint =
        "Those that it may call though the present version cannot. A credential could go to any of them.";
    Field::text("allow_origins", "New origins to allow").example("https://api.example.com").hint(hint)
}

fn origin(version: &Value) -> &'static str {
    if version.is("builtin") { "Built in" } else { "Loaded" }
}

fn health(plugin: &Value, figure: &str, format: fn(f64) -> String) -> String {
    plugin["health"][figure].as_f64().map(format).unwrap_or_default()
}

pub(crate) async fn show(mut visit: Visit) -> Result<Page> {
    let route = format!("plugins/{}", visit.id());
    let plugin = visit.get(&route).await?;
    let provider = plugin.text("provider");
    let facts = Facts::default()
        .and("Version", html! { (code(plugin.text("version"))) " " span.hint { (origin(&plugin)) } })
        .and("Digest", code(plugin.text("digest")))
        .and("Loaded", time(plugin.text("loaded_at")))
        .and("May call", joined(plugin.texts("origins").map(code)))
        .and("Calls", health(&plugin, "calls", count))
        .and("Failures", health(&plugin, "failures", count))
        .and("Median", health(&plugin, "p50_ms", millis))
        .and("p99", health(&plugin, "p99_ms", millis))
        .and("Last failure", passage(plugin.text("health.last_failure")));
    let declared = |title, field| {
        let facts = |facts: Facts, it: &Value| facts.and(it.text("name"), prose(it.text("description")));
        Card::new(title).of(plugin.list(field).iter().fold(Facts::default(), facts))
    };
    let body = html! {
        div.halves {
            div.stack { (Card::new("Serving").of(facts)) (earlier_versions(&visit, &route, &plugin)) }
            div.stack {
                (declared("Secrets", "secrets")) (declared("Settings", "settings"))
                (declared("Actions", "actions"))
            }
        }
    };
    let unload = Form::delete(&route, "Unload", format!("Drop every version of {provider} that was loaded?"))
        .then("/plugins");
    let actions = html! { @if visit.visitor.is_admin && !plugin.is("builtin") { (unload) } };
    Ok(Page::new(provider, body).lead(plugin.text("description")).actions(actions).live())
}

fn earlier_versions(visit: &Visit, route: &str, plugin: &Value) -> Markup {
    let Some(previous) = plugin.list("earlier_versions").first() else { return html! {} };
    let versions = json!({ "items": plugin.at("earlier_versions") });
    let table = Table::of(visit, &versions)
        .column("Version", |it| code(it.text("version")))
        .column("From", origin)
        .time("Loaded", "loaded_at");
    let roll_back = Form::post(
        &format!("{route}/rollback?to={}&allow_origins={{allow_origins}}", previous.text("digest")),
        format!("Roll back to {}", previous.text("version")),
    );
    let roll_back = roll_back.of(consent().render()).asking("Drop the version that serves?");
    Card::new("Earlier versions").of(html! { (table.or("")) @if visit.visitor.is_admin { (roll_back) } })
}
