// What several of the tests set up.

import { readFile } from "node:fs/promises";

import { Server } from "../interop/js/server.js";
import { Tab } from "./tab.js";

// Where the test adapter reads its version from.
const ROOM_FOR_TRAITS = "~".repeat(512);

// A server with a GitHub integration and a deployed agent, and a tab that is signed in to it.
export async function withAgent(context, options) {
  const server = await Server.withGitHub(context);
  const agent = await server.call("POST", "/v1/agents", { handle: "helper", state: "deployed" });
  return { server, agent, tab: await Tab.signIn(context, server, options) };
}

// The test adapter's component, which reports this version.
export async function adapter(version) {
  const buffer = await readFile(new URL("../adapters/rogue.wasm", import.meta.url));
  buffer.write(JSON.stringify({ version }).padEnd(ROOM_FOR_TRAITS.length), buffer.indexOf(ROOM_FOR_TRAITS));
  return buffer;
}

// A Slack integration that calls nothing but the test's own server.
export function connectSlack(server) {
  const secrets = { signing_secret: "a secret", bot_token: "a token" };
  const config = { api_base: new URL("/no-slack", server.url).href };
  return server.call("POST", "/v1/integrations", { provider: "slack", name: "chat", secrets, config });
}
