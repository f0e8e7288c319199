// A person who was turned away from a chat links their identity, and is heard.

import assert from "node:assert/strict";
import { test } from "node:test";

import { withAgent } from "./fixtures.js";

test("a code from the integration's page links whoever sends it to the bot", async (context) => {
  const { server, agent, tab } = await withAgent(context);
  const secrets = { secret_token: "secret", bot_token: "1:token" };
  const config = { bot_username: "wakebot", api_base: new URL("/no-telegram", server.url).href };
  const bot = await server.call("POST", "/v1/integrations", { provider: "telegram", name: "bot", secrets, config });
  await server.call("POST", "/v1/bindings", { agent_id: agent.id, integration_id: bot.id });
  let updates = 0;
  const write = async (text) => {
    const message = { message_id: ++updates, chat: { id: 7001, type: "private" }, from: { id: 7001 }, text };
    const headers = { "x-telegram-bot-api-secret-token": "secret", "content-type": "application/json" };
    const body = JSON.stringify({ update_id: updates, message });
    assert.equal((await fetch(new URL(bot.ingest_path, server.url), { method: "POST", headers, body })).status, 200);
  };

  await write("Hello.");
  await tab.page.goto("/bindings");
  await tab.sees("1, most recently");

  await tab.page.goto(`/integrations/${bot.id}`);
  await tab.press("Get a code");
  await write(await tab.page.getByText(/^WL-/).textContent());
  await tab.page.reload();
  await tab.sees("7001");

  await write("Hello again.");
  const { key } = await server.call("POST", "/v1/keys", { principal_id: agent.id });
  assert.equal((await server.call("POST", "/v1/runs/claim", {}, key)).prompt, "Hello again.");
});
