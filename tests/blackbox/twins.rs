//! A set-up script that is run twice makes nothing twice.

use crate::support::*;

#[tokio::test]
async fn a_name_is_taken_once_among_its_owners_records_in_any_letter_case() {
    let (server, team) = Server::with_team().await;
    let (admin, owner, mob) = (&server.admin, &team.owner, team.owner.mob().await);
    let routine = json!({ "agent_id": team.agent.id, "prompt": "Go.", "schedule": { "interval": "24h" } });
    let kinds = [
        (admin, "/v1/integrations".to_owned(), "integrations", github::integration()),
        (
            owner,
            "/v1/integrations".into(),
            "integrations",
            github::integration().with(json!({ "owner_id": owner.id })),
        ),
        (owner, "/v1/routines".into(), "routines", routine),
        (owner, "/v1/mobs".into(), "mobs", json!({})),
        (admin, "/v1/mobs".into(), "mobs", json!({})),
        (owner, format!("{}/webhooks", mob.path), "webhooks", json!({ "channel_id": mob.channel })),
    ];

    for (caller, collection, kind, body) in kinds {
        let create = |name| caller.post(&collection, body.clone().with(json!({ "name": name })));
        let (first, other) = (create("Büro").await.created(), create("other").await.created());
        let [first_path, other_path] = [&first, &other].map(|it| format!("/v1/{kind}/{}", it.id()));

        create(" BÜRO ").await.refused(409).code("name_taken").at("name").saying(first.id());
        caller.patch(&other_path, json!({ "name": "büro" })).await.refused(409).code("name_taken");
        caller.patch(&first_path, json!({ "name": "BÜRO" })).await.ok();
        caller.patch(&other_path, json!({ "name": "renamed" })).await.ok();
        caller.delete(&first_path).await.deleted();
        for freed in ["Büro", "other"] {
            create(freed).await.created();
        }
    }
}

#[tokio::test]
async fn the_same_grant_is_given_once_so_that_revoking_it_ends_it() {
    let (server, team) = Server::with_team().await;
    let (admin, github) = (&server.admin, GitHub::connect(&server.admin).await);
    let watching = admin.grant(&github.id, &team.agent, json!({})).await;
    let acting = admin.grant(&github.id, &team.agent, json!({ "uses": ["act"] })).await;

    let again = admin.post(format!("{}/grants", github.path), json!({ "agent_id": team.agent.id })).await;
    again.refused(409).code("already_granted").saying(&watching);
    admin.patch(format!("/v1/grants/{acting}"), json!({ "uses": ["watch"] })).await.refused(409);

    assert_eq!(admin.get(format!("/v1/grants/{acting}")).await.ok()["uses"], json!(["act"]));
    admin.delete(format!("/v1/grants/{watching}")).await.deleted();
    team.agent.get(format!("/v1/events/{}", github.push().await)).await.refused(404);
}
