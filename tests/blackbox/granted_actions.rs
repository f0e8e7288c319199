//! Which actions a grant covers, and that only a person ever widens it.

use crate::support::*;

struct Scene {
    server: Server,
    team: Team,
    provider: Mock,
    rogue: Integration,
}

fn hard_to_undo() -> Value {
    json!({ "x-irreversible": true })
}

impl Scene {
    /// The integration has the actions `get`, `post` and `tag`, and the irreversible `merge`.
    async fn new() -> Self {
        let ((server, team), provider) = (Server::with_team().await, Mock::start().await);
        server.admin.load_rogue(json!({ "actions": { "tag": {}, "merge": hard_to_undo() } })).await;
        let rogue = server
            .admin
            .integrate("rogue", json!({ "token": "t0ken" }), json!({ "home": provider.url }))
            .await;
        provider.on("/", [Reply::ok(json!({}))]);
        Self { server, team, provider, rogue }
    }

    fn try_grant(&self, terms: Value) -> Call {
        let grant = json!({ "agent_id": self.team.agent.id, "uses": ["act"] }).with(terms);
        self.team.admin.post(format!("{}/grants", self.rogue.path), grant)
    }

    /// Gives the grant's path.
    async fn grant(&self, terms: Value) -> String {
        format!("/v1/grants/{}", self.try_grant(terms).await.created().id())
    }

    async fn actions(&self, grant: &str) -> Value {
        self.team.admin.get(grant).await.ok()["actions"].take()
    }

    fn act(&self, name: &str) -> Call {
        self.team.agent.post(format!("{}/actions/{name}", self.rogue.path), json!({}))
    }

    async fn tools(&self) -> Vec<String> {
        let names = self.team.agent.mcp().tool_names().await;
        names.iter().filter_map(|name| name.strip_prefix("rogue__")).map(String::from).collect()
    }

    fn routine_calling(&self, name: &str) -> Value {
        let actions = json!([{ "integration_id": self.rogue.id, "names": [name] }]);
        json!({ "schedule": { "interval": "1h" }, "actions": actions })
    }

    async fn load_version_that_adds_one_and_hardens_one(&self) {
        let actions = json!({ "tag": hard_to_undo(), "merge": hard_to_undo(), "label": {} });
        self.team.admin.load_rogue(json!({ "actions": actions })).await;
    }
}

#[tokio::test]
async fn the_default_is_every_action_but_the_irreversible() {
    let it = Scene::new().await;

    let grant = it.grant(json!({})).await;

    assert_eq!(it.actions(&grant).await, json!(["get", "post", "tag"]));
    assert_eq!(it.tools().await, ["get", "post", "tag"]);
    it.act("Merge").await.refused(403).code("grant_not_eligible").saying("`merge`");
    assert!(it.provider.seen("/").is_empty() && it.team.admin.list("/v1/actions").await.is_empty());
    it.act("tag").await.ok();
    it.rogue.act("merge", json!({})).await.ok();
    let merge = it.team.admin.get("/v1/plugins/rogue").await.ok()["actions"].take();
    let merge = merge.items().iter().find(|action| action["name"] == "merge").unwrap();
    assert_eq!((&merge["irreversible"], &merge["input_schema"]), (&json!(true), &json!({})));
}

#[tokio::test]
async fn a_list_covers_exactly_what_it_names_and_outlasts_other_changes() {
    let it = Scene::new().await;
    let grant = it.grant(json!({ "actions": [" Merge", "get", "GET"] })).await;
    let patch = async |terms| it.team.admin.patch(&grant, terms).await.ok()["actions"].take();

    assert_eq!(it.tools().await, ["get", "merge"]);
    it.act("merge").await.ok();
    it.act("post").await.refused(403);
    assert_eq!(
        patch(json!({ "uses": ["watch", "act"], "audience": "organization" })).await,
        json!(["get", "merge"])
    );
    assert_eq!(patch(json!({ "actions": ["post"] })).await, json!(["post"]));
    it.act("merge").await.refused(403);
    assert_eq!(patch(json!({ "uses": ["watch"] })).await, json!([]));
    assert_eq!(patch(json!({ "uses": ["act"] })).await, json!(["get", "post", "tag"]));
}

#[tokio::test]
async fn a_list_that_cannot_be_meant_is_refused() {
    let it = Scene::new().await;
    for (terms, words) in [
        (json!({ "actions": ["get", "pots"] }), "no action `pots`; it has post, get"),
        (json!({ "actions": ["*"] }), "no action `*`"),
        (json!({ "actions": [] }), "at least one"),
        (json!({ "actions": ["get"], "uses": null }), "only with `act`"),
        (json!({ "actions": Vec::from_iter((0..=1000).map(|n| n.to_string())) }), "at most 1000"),
    ] {
        it.try_grant(terms).await.refused(422).at("actions").saying(words);
    }
    assert!(it.team.admin.list("/v1/grants").await.is_empty());
}

#[tokio::test]
async fn one_grant_must_cover_the_action_the_audience_and_the_mode() {
    let it = Scene::new().await;
    it.grant(json!({ "actions": ["get"] })).await;
    it.grant(json!({ "actions": ["post"] })).await;
    it.grant(json!({ "actions": ["merge"], "modes": ["interactive"] })).await;
    it.grant(json!({ "actions": ["tag"], "audience": ["admin"] })).await;

    it.try_grant(json!({ "actions": ["GET"] })).await.refused(409).code("already_granted");
    assert_eq!(it.tools().await, ["get", "post"]);
    it.act("merge").await.refused(403);
    it.act("tag").await.refused(403);
    it.team.start().await.token.post(format!("{}/actions/merge", it.rogue.path), json!({})).await.ok();
}

#[tokio::test]
async fn a_new_version_adds_nothing_and_takes_what_became_irreversible_for_good() {
    let mut it = Scene::new().await;
    let grant = it.grant(json!({})).await;
    let routine = it.team.routine(it.routine_calling("tag")).await;

    it.load_version_that_adds_one_and_hardens_one().await;

    for name in ["label", "tag"] {
        it.act(name).await.refused(403);
    }
    it.team.owner.until(&routine, "pause_reason", "needs_repair").await["pause_message"].assert_says("`tag`");
    it.team.admin.patch(&grant, json!({ "uses": ["watch", "act"] })).await.ok();
    assert_eq!(it.actions(&grant).await, json!(["get", "post"]));
    it.team.admin.order("/v1/plugins/rogue", "rollback").await.ok();
    it.server.crash_and_restart().await;
    assert_eq!(it.tools().await, ["get", "post"]);
}

#[tokio::test]
async fn a_named_action_stays_if_it_becomes_irreversible_or_goes_for_a_while() {
    let it = Scene::new().await;
    let grant = it.grant(json!({ "actions": ["tag"] })).await;
    it.load_version_that_adds_one_and_hardens_one().await;
    it.act("tag").await.ok();
    it.team.admin.patch(&grant, json!({ "actions": ["tag", "label"] })).await.ok();

    it.team.admin.order("/v1/plugins/rogue", "rollback").await.ok();

    it.team.admin.patch(&grant, json!({ "actions": ["get", "label"] })).await.ok();
    assert_eq!(it.tools().await, ["get"]);
}

#[tokio::test]
async fn a_routine_needs_each_of_its_actions_to_be_granted() {
    let it = Scene::new().await;
    let grant = it.grant(json!({})).await;
    it.team.try_routine(it.routine_calling("merge")).await.refused(403).at("actions").saying("`merge`");
    let routine = it.team.routine(it.routine_calling("post")).await;

    it.team.admin.patch(&grant, json!({ "actions": ["post"] })).await.ok();
    assert_eq!(it.team.owner.get(&routine).await.ok()["status"], "active");
    it.team.admin.patch(&grant, json!({ "actions": ["get"] })).await.ok();

    it.team.owner.order(&routine, "resume").await.refused(409).code("needs_repair").saying("`post`");
}

#[tokio::test]
async fn the_command_line_takes_and_shows_the_list() {
    let it = Scene::new().await;
    let create = ["grant", "create", &it.rogue.id, &it.team.agent.id, "--uses", "act"];

    let grant =
        it.server.run_json(&[&create[..], &["--actions", "get, merge,", "--action", "tag"]].concat()).await;

    assert_eq!(grant["actions"], json!(["get", "merge", "tag"]));
    it.server.run_json(&["grant", "update", grant.id(), "--actions", "post"]).await;
    assert!(it.server.run(&["grant", "list"]).await.output().contains("post"));
}
