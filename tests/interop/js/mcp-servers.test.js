// The official MCP servers as a model's tools: git over standard input, and "everything" over HTTP.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { env, execPath } from "node:process";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { Server } from "./server.js";

const EVERYTHING = "node_modules/@modelcontextprotocol/server-everything/dist/index.js";
const TOKEN = "the-token-of-everything";
const PATIENCE = { timeout: 300_000 };

async function startEverything(test) {
  const options = { env: { ITS_TOKEN: TOKEN }, stdio: ["ignore", "pipe", "ignore"] };
  const process = spawn(execPath, ["--import", "./loopback.js", EVERYTHING, "streamableHttp"], options);
  test.after(() => process.kill("SIGKILL"));
  for await (const line of createInterface(process.stdout)) {
    if (line.startsWith("port ")) {
      process.stdout.resume();
      return { process, url: `http://127.0.0.1:${line.split(" ")[1]}/mcp` };
    }
  }
  assert.fail("the everything server did not start");
}

function connect(server, { url }) {
  const integration = { provider: "mcp", name: "everything", config: { url }, secrets: { token: TOKEN } };
  return server.call("POST", "/v1/integrations", integration);
}

// Does a run on a model that takes each step in turn, and gives the last request that the model got.
// A step is a tool's name and arguments, or a function that gives them.
async function run(test, server, integrations, steps) {
  let asked;
  const model = createServer(async (request, response) => {
    asked = await json(request);
    const done = results(asked).length;
    const [name, input] = (typeof steps[done] === "function" ? await steps[done]() : steps[done]) ?? [];
    const call = { id: `call_${done}`, type: "function", function: { name, arguments: JSON.stringify(input) } };
    const choice = name
      ? { finish_reason: "tool_calls", message: { role: "assistant", content: null, tool_calls: [call] } }
      : { finish_reason: "stop", message: { role: "assistant", content: "Done." } };
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ choices: [choice], usage: { prompt_tokens: 1, completion_tokens: 1 } }));
  });
  await once(model.listen(0, "127.0.0.1"), "listening");
  test.after(() => model.close());

  const base_url = `http://127.0.0.1:${model.address().port}/v1`;
  const runtime = { kind: "model", api: "openai", base_url, model: "scripted" };
  const agent = await server.call("POST", "/v1/agents", { handle: "helper", state: "deployed", runtime });
  for (const { id } of integrations) {
    await server.call("POST", `/v1/integrations/${id}/grants`, { agent_id: agent.id, uses: ["act"] });
  }
  let started = await server.call("POST", `/v1/agents/${agent.id}/trigger`, { prompt: "Go." });
  while (!started.ended_at) {
    await setTimeout(20);
    started = await server.call("GET", `/v1/runs/${started.id}`);
  }
  assert.deepEqual([started.error, started.output], [null, "Done."]);
  return asked;
}

function results(asked) {
  return asked.messages.filter(({ role }) => role === "tool").map(({ content }) => content);
}

test("a model's run commits with git over standard input, and uses everything over HTTP", PATIENCE, async (t) => {
  const folder = await mkdtemp(join(tmpdir(), "wakeline-"));
  t.after(() => rm(folder, { recursive: true }));
  const repo_path = join(folder, "repository");
  execFileSync("git", ["init", "--quiet", repo_path]);
  await writeFile(join(repo_path, "notes.txt"), "Some notes.\n");
  const git = { command: env.MCP_SERVER_GIT, args: ["--repository", repo_path] };
  await writeFile(join(folder, "mcp.json"), JSON.stringify({ mcpServers: { git } }));
  const server = await Server.start(t, ["--mcp-servers", join(folder, "mcp.json")]);
  await connect(server, await startEverything(t));
  const { items: integrations } = await server.call("GET", "/v1/integrations");

  const asked = await run(t, server, integrations, [
    ["mcp__git__git_add", { repo_path, files: ["notes.txt"] }],
    ["mcp__git__git_commit", { repo_path, message: "Add notes, naïvely ✓" }],
    ["mcp__git__git_status", { repo_path: folder }],
    ["mcp__everything__get-sum", { a: 2, b: 40 }],
    ["mcp__everything__get-sum", { a: "two" }],
    ["mcp__everything__get-env", {}],
  ]);

  const subject = execFileSync("git", ["-C", repo_path, "log", "--format=%s"], { encoding: "utf8" });
  assert.equal(subject, "Add notes, naïvely ✓\n");
  const [, , outside, sum, wrong, environment] = results(asked);
  assert.match(outside, /provider_refused.*outside/);
  assert.match(sum, /is 42/);
  assert.match(wrong, /expected number/);
  assert.match(environment, /ITS_TOKEN.*\[secret\]/);
  assert.ok(!JSON.stringify(asked).includes(TOKEN));
  const offered = asked.tools.map((tool) => tool.function.name);
  assert.ok(offered.includes("mcp__git__git_log") && !offered.includes("mcp__git__git_reset"));
  for (const { omitted_tools, mcp_server } of (await server.call("GET", "/v1/integrations")).items) {
    assert.deepEqual([omitted_tools, mcp_server.state], [[], "connected"]);
  }
});

test("a model is told when a server hangs and when it has died, and its run goes on", PATIENCE, async (t) => {
  const [server, everything] = await Promise.all([Server.start(t), startEverything(t)]);
  const kill = async () => {
    everything.process.kill("SIGKILL");
    await once(everything.process, "exit");
    return ["mcp__everything__echo", { message: "Anyone there?" }];
  };

  const steps = [["mcp__everything__trigger-long-running-operation", { duration: 600, steps: 1 }], kill];
  const [hung, dead] = results(await run(t, server, [await connect(server, everything)], steps));

  assert.match(hung, /outcome_unknown.*did not answer within 30s/);
  assert.match(dead, /provider_unavailable.*cannot be reached/);
});
