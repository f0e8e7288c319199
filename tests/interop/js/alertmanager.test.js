// A storm of alerts from the real Alertmanager becomes one run for each group.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { Server } from "./server.js";

const TOKEN = "the-token-of-alertmanager";
const SERVICES = ["checkout", "search"];
const HOSTS = Array.from({ length: 100 }, (_, number) => `host-${number}`).sort();
const PATIENCE = { timeout: 120_000 };

// Gives the address to which alerts are posted.
async function startAlertmanager(test, url, groupBy) {
  const folder = await mkdtemp(join(tmpdir(), "alertmanager-"));
  const route = { receiver: "wakeline", group_by: groupBy, group_wait: "10ms", group_interval: "100ms" };
  const webhook = { url, http_config: { authorization: { credentials: TOKEN } } };
  const config = { route, receivers: [{ name: "wakeline", webhook_configs: [webhook] }] };
  await writeFile(join(folder, "config.yml"), JSON.stringify(config));
  const flags = ["--config.file=config.yml", "--storage.path=.", "--web.listen-address=127.0.0.1:0", "--cluster.listen-address="];
  const process = spawn("prometheus-alertmanager", flags, { cwd: folder, env: {}, stdio: ["ignore", "ignore", "pipe"] });
  test.after(async () => {
    process.kill("SIGKILL");
    await once(process, "exit");
    await rm(folder, { recursive: true });
  });
  for await (const line of createInterface(process.stderr)) {
    const address = /Listening on.*address=(127\.0\.0\.1:[1-9]\d*)/.exec(line)?.[1];
    if (!address) continue;
    process.stderr.resume();
    return `http://${address}/api/v2/alerts`;
  }
  assert.fail("Alertmanager did not start");
}

// Fires an alert for each host of each service, in waves, and gives the jobs that this comes to.
async function storm(test, groupBy, debounce) {
  const server = await Server.start(test);
  const source = await server.call("POST", "/v1/integrations", { provider: "webhook", name: "alerts", secrets: { token: TOKEN } });
  const agent = await server.call("POST", "/v1/agents", { handle: "on-call", state: "deployed" });
  await server.call("POST", `/v1/integrations/${source.id}/grants`, { agent_id: agent.id });
  const trigger = { event: { event_type: "webhook.received" }, concurrency_key: "event.commonLabels.service", debounce };
  await server.call("POST", "/v1/routines", { name: "storm", agent_id: agent.id, prompt: "Find the cause.", ...trigger });
  const address = await startAlertmanager(test, new URL(source.ingest_path, server.url), groupBy);

  for (let first = 0; first < HOSTS.length; first += 10) {
    const hosts = HOSTS.slice(first, first + 10);
    const alerts = SERVICES.flatMap((service) => hosts.map((instance) => ({ labels: { alertname: "Down", service, instance } })));
    const answer = await fetch(address, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(alerts) });
    assert.equal(answer.status, 200);
    await setTimeout(150);
  }

  const { key } = await server.call("POST", "/v1/keys", { principal_id: agent.id });
  const jobs = await Promise.all(SERVICES.map(() => server.call("POST", "/v1/runs/claim", { block: "60s" }, key)));
  assert.equal((await server.call("GET", "/v1/runs")).items.length, SERVICES.length);
  return jobs;
}

function assertHoldEveryAlert(jobs) {
  assert.deepEqual(jobs.map((job) => job.concurrency_key).sort(), SERVICES);
  for (const job of jobs) {
    const labels = job.envelopes.flatMap(({ event }) => event.alerts.map((alert) => alert.labels));
    assert.deepEqual([...new Set(labels.map((it) => it.instance))].sort(), HOSTS);
    assert.ok(job.envelopes.length > 1 && labels.every((it) => it.service === job.concurrency_key));
  }
}

test("200 alerts in two of Alertmanager's groups give two runs that hold them all", PATIENCE, async (context) => {
  assertHoldEveryAlert(await storm(context, ["service"], { period: "5s" }));
});

test("200 alerts that come as a webhook each give two runs that hold them all", PATIENCE, async (context) => {
  assertHoldEveryAlert(await storm(context, ["..."], { period: "1h", max_events: HOSTS.length }));
});
