//! Lists each tool's name, its route, and the description that a model is given.

use axum::http::Method;
use wakeline_base::limits;

use super::Effect;
use super::needs::Need;

pub(crate) struct Definition {
    pub name: &'static str,
    pub method: Method,
    pub route: &'static str,
    /// These arguments fill the route's variables, in order.
    pub(crate) variables: &'static [&'static str],
    pub body: BodyArgument,
    pub(crate) output: OutputKind,
    pub description: &'static str,
    pub(super) need: Option<Need>,
}

/// How a tool's arguments become the request's body.
#[derive(Clone, Copy)]
pub(super) enum BodyArgument {
    /// Each field of the body is an argument.
    Fields,
    /// The body is this one argument, as JSON.
    Json(&'static str),
    /// The body is this one argument, as plain text.
    Text(&'static str),
}

/// What a tool's output holds, which decides how it is read and whether it is trusted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OutputKind {
    /// The output holds only the caller's words and the server's.
    Receipt,
    /// The output may hold what others wrote.
    Data,
    /// The output holds what a provider said, even if it is an error.
    Action,
    File,
    Wait,
}

const fn tool(
    name: &'static str,
    method: Method,
    route: &'static str,
    variables: &'static [&'static str],
    output: OutputKind,
    description: &'static str,
) -> Definition {
    Definition { name, method, route, variables, body: BodyArgument::Fields, output, description, need: None }
}

const fn read(
    name: &'static str,
    route: &'static str,
    variables: &'static [&'static str],
    description: &'static str,
) -> Definition {
    tool(name, Method::GET, route, variables, OutputKind::Data, description)
}

const fn post(
    name: &'static str,
    route: &'static str,
    variables: &'static [&'static str],
    description: &'static str,
) -> Definition {
    tool(name, Method::POST, route, variables, OutputKind::Receipt, description)
}

impl Definition {
    pub(super) fn effect(&self) -> Effect {
        match self.method {
            Method::GET => Effect::Reads,
            // A filter is posted only because it is too large for a query.
            Method::POST if self.route == "/v1/filters/test" => Effect::Reads,
            Method::POST => Effect::Changes,
            _ => Effect::Destroys,
        }
    }

    const fn with(mut self, body: BodyArgument) -> Self {
        self.body = body;
        self
    }

    const fn with_output(mut self, output: OutputKind) -> Self {
        self.output = output;
        self
    }

    const fn needing(mut self, need: Need) -> Self {
        self.need = Some(need);
        self
    }
}

const ROW: (&str, &[&str]) = ("/v1/tables/{id}/rows/{row}", &["table_id", "row_id"]);
const MEMORY: (&str, &[&str]) = ("/v1/sessions/{id}/memory/{key}", &["session_id", "key"]);
const FILE: (&str, &[&str]) = ("/v1/sessions/{id}/files/{name}", &["session_id", "name"]);

#[rustfmt::skip]
pub(crate) static DEFINITIONS: [Definition; limits::BUILTIN_TOOLS] = [
    post("event_wait", "/v1/waits", &[],
        "Wait for an event, at no cost however long it takes. Use this instead of checking again and again. \
         Give `event_type` (`catalog_list` has the names) and narrow it with `source_id`, `match` or `condition`, \
         as in {\"event_type\": \"github.pull_request.closed\", \"match\": {\"event.number\": 7}, \"timeout\": \"2h\"}. \
         If you act first and wait second, the event may come in between: call `cursor_get` before you act and \
         pass its cursor as `after`, or give a `lookback` such as \"5m\". To wait again with no gap, pass the \
         last result's `cursor` as `after`. For several events, give `any_of` or `all_of`. The result's `status` is `matched`, with the event as `result`, or \
         `timed_out`, `interrupted`, `cancelled` or `failed`, with an `error`.").with_output(OutputKind::Wait),
    read("wait_get", "/v1/waits/{id}", &["wait_id"],
        "Go on waiting on a wait that `event_wait` left `pending`, or read again how one ended.").with_output(OutputKind::Wait)
        .needing(Need::PendingWait),
    read("wait_list", "/v1/waits", &[], "List waits, pending and ended.").needing(Need::PendingWait),
    post("wait_cancel", "/v1/waits/{id}/cancel", &["wait_id"], "Stop a pending wait.").with_output(OutputKind::Wait)
        .needing(Need::PendingWait),
    read("wait_explain", "/v1/waits/{id}/explain", &["wait_id"],
        "Find out why a wait has not woken, or why it timed out: a `verdict`, what to change, and the nearest \
         events with the values that they had."),
    post("filter_test", "/v1/filters/test", &[],
        "Try a filter on the latest events before you wait with it, and see which it takes and why it \
         rejects the rest.").with_output(OutputKind::Data),

    post("interaction_open", "/v1/interactions", &[],
        "Ask people for an `approval`, a `choice` among `options`, or `text`. It returns at once with the \
         question's `id`. For the answer, call `event_wait` with {\"event_type\": \"interaction.resolved\", \
         \"source_id\": that id}, in the same session; an answer that came sooner is not missed."),
    read("interaction_get", "/v1/interactions/{id}", &["interaction_id"], "Read a question, and its answer if it has one.")
        .needing(Need::EarlierWork),
    read("interaction_list", "/v1/interactions", &[], "List questions.").needing(Need::EarlierWork),
    post("interaction_cancel", "/v1/interactions/{id}/cancel", &["interaction_id"], "Take back a question.").with_output(OutputKind::Data),

    read("event_list", "/v1/events", &[],
        "List events that have already happened. Set `order` to `desc` for the latest. For one that has yet \
         to happen, use `event_wait`."),
    read("event_get", "/v1/events/{id}", &["event_id"], "Read one event."),
    read("cursor_get", "/v1/cursor", &[],
        "Get the present position in the event log. Call it before you start something, and give it to \
         `event_wait` as `after`, so that a quick result is not missed.").with_output(OutputKind::Receipt),
    read("catalog_list", "/v1/catalog", &[], "List the names of events that can be waited for.").with_output(OutputKind::Receipt),
    read("integration_list", "/v1/integrations", &[], "List the connections to providers that you know of.")
        .needing(Need::SeveralIntegrations),
    post("signal_send", "/v1/signals/{name}", &["name"],
        "Record the event `signal.{name}`, which wakes whoever waits for it. Everyone in the organisation can \
         read it.").with(BodyArgument::Json("payload")),

    read("table_list", "/v1/tables", &[], "List the tables, which the whole organisation shares.")
        .needing(Need::Table),
    post("table_create", "/v1/tables", &[], "Create a table."),
    read("row_list", "/v1/tables/{id}/rows", &["table_id"], "List a table's rows.").needing(Need::Table),
    read("row_get", ROW.0, ROW.1, "Read a row.").needing(Need::Table),
    post("row_insert", "/v1/tables/{id}/rows", &["table_id"], "Add a row, which is the event `table.row.inserted`.")
        .needing(Need::Table),
    tool("row_update", Method::PATCH, ROW.0, ROW.1, OutputKind::Data,
        "Change some fields of a row; null removes one. Give the `version` that you read, so as not to \
         overwrite someone else's change.").needing(Need::Table),
    tool("row_replace", Method::PUT, ROW.0, ROW.1, OutputKind::Receipt, "Replace all of a row's data.")
        .needing(Need::Table),
    tool("row_delete", Method::DELETE, ROW.0, ROW.1, OutputKind::Receipt, "Delete a row.").needing(Need::Table),

    read("mob_list", "/v1/mobs", &[], "List your mobs: shared spaces of people and agents.").needing(Need::Mob),
    read("member_list", "/v1/mobs/{id}/members", &["mob_id"], "List a mob's members, with their handles.")
        .needing(Need::Mob),
    read("channel_list", "/v1/channels", &[], "List the mobs' channels that you can reach.").needing(Need::Mob),
    read("post_list", "/v1/channels/{id}/posts", &["channel_id"], "List a channel's posts.").needing(Need::Mob),
    read("post_get", "/v1/posts/{id}", &["post_id"], "Read a post.").needing(Need::Mob),
    post("post_create", "/v1/channels/{id}/posts", &["channel_id"], "Post in a mob's channel. `@handle` mentions a member.")
        .needing(Need::Mob),
    read("comment_list", "/v1/posts/{id}/comments", &["post_id"], "List a post's comments.").needing(Need::Mob),
    post("comment_create", "/v1/posts/{id}/comments", &["post_id"],
        "Comment on a post. A run that a post or a comment started need not: its final answer is posted there.")
        .needing(Need::Mob),
    read("direct_message_list", "/v1/direct-messages", &[], "List your direct messages.")
        .needing(Need::DirectMessage),
    post("direct_message_send", "/v1/direct-messages", &[], "Write to one person or agent."),

    post("session_open", "/v1/sessions", &[],
        "Open a session, whose `id` is the `session_id` that questions, memory and files need. Keep to one \
         for a line of work."),
    read("message_list", "/v1/sessions/{id}/messages", &["session_id"], "List the session's messages.")
        .needing(Need::EarlierWork),
    read("memory_list", "/v1/sessions/{id}/memory", &["session_id"], "List what is remembered in the session.")
        .needing(Need::EarlierWork),
    read("memory_get", MEMORY.0, MEMORY.1, "Read what is remembered under a key."),
    tool("memory_put", Method::PUT, MEMORY.0, MEMORY.1, OutputKind::Receipt,
        "Remember any JSON under a key, for later work in the same session.").with(BodyArgument::Json("value")),
    tool("memory_delete", Method::DELETE, MEMORY.0, MEMORY.1, OutputKind::Receipt, "Forget a key.")
        .needing(Need::EarlierWork),
    read("file_list", "/v1/sessions/{id}/files", &["session_id"], "List the session's files.")
        .needing(Need::EarlierWork),
    read("file_get", FILE.0, FILE.1, "Read one of the session's files as text.").with_output(OutputKind::File),
    tool("file_put", Method::PUT, FILE.0, FILE.1, OutputKind::Receipt,
        "Save text as a file of the session, in place of any of that name.").with(BodyArgument::Text("text")),
    tool("file_delete", Method::DELETE, FILE.0, FILE.1, OutputKind::Receipt, "Delete a file.")
        .needing(Need::EarlierWork),

    read("run_list", "/v1/runs", &[], "List the runs that you may see."),
    read("run_get", "/v1/runs/{id}", &["run_id"], "Read a run's state and output."),
    read("run_event_list", "/v1/runs/{id}/events", &["run_id"], "List the events of the burst that started a run, in order.")
        .needing(Need::Burst),
    read("action_get", "/v1/actions/{id}", &["action_id"], "Read how an action ended, such as one that was held for approval.")
        .with_output(OutputKind::Action).needing(Need::EarlierWork),
    read("action_list", "/v1/actions", &[], "List what you have done at providers, and how each ended.")
        .needing(Need::EarlierWork),
    read("whoami", "/v1/me", &[], "Get your own id and handle.").with_output(OutputKind::Receipt),
];
