// The official TypeScript MCP clients, of the present revision and of earlier ones.

import assert from "node:assert/strict";
import { test } from "node:test";

import * as present from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

import { Server } from "./server.js";

const earlier = { Client, StreamableHTTPClientTransport };
const WAIT = { name: "event_wait", arguments: { event_type: "github.push" } };
const PRESENT = { versionNegotiation: { mode: { pin: "2026-07-28" } } };
const PATIENCE = { timeout: 120_000 };

async function connect(context, server, library, options) {
  const client = new library.Client({ name: "interop", version: "1" }, options);
  const requestInit = { headers: server.headers };
  const url = new URL("/mcp?block=50s", server.url);
  await client.connect(new library.StreamableHTTPClientTransport(url, { requestInit }));
  context.after(() => client.close());
  return client;
}

for (const [name, library, options] of [
  ["version 1", earlier, {}],
  ["version 2", present, PRESENT],
]) {
  test(`${name} lists the tools, waits, and is woken by a webhook`, PATIENCE, async (context) => {
    const server = await Server.withGitHub(context);
    const client = await connect(context, server, library, options);

    const { tools } = await client.listTools();
    const [result] = await Promise.all([client.callTool(WAIT), server.pushTo("main")]);

    assert.equal(tools.find((tool) => tool.name === "event_wait").inputSchema.type, "object");
    assert.equal(result.structuredContent.result.event.ref, "main");
  });
}

test("a task is still there after a crash, and a webhook completes it", PATIENCE, async (context) => {
  const server = await Server.withGitHub(context);
  const [before, after] = [new TasksClientExtension(), new TasksClientExtension()];
  await connect(context, server, present, { ...PRESENT, extensions: [before] });
  const { task } = await before.callTool(WAIT);

  await server.crashAndRestart();

  await connect(context, server, present, { ...PRESENT, extensions: [after] });
  assert.equal((await after.get(task.taskId)).status, "working");
  const [ended] = await Promise.all([after.waitFor(task.taskId), server.pushTo("later")]);
  assert.equal(ended.result.structuredContent.result.event.ref, "later");
});
