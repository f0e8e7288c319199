// A server of the test's own, which it can crash.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createHmac, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { env } from "node:process";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";

export const KEY = "wlk_interop";
export const SECRET = "a webhook secret";

export class Server {
  headers = { authorization: `Bearer ${KEY}` };

  static async start(test, flags = []) {
    const server = new Server();
    server.flags = flags;
    server.data = await mkdtemp(join(tmpdir(), "wakeline-"));
    test.after(() => server.kill().then(() => rm(server.data, { recursive: true })));
    await server.listen("127.0.0.1:0");
    return server;
  }

  static async withGitHub(test) {
    const server = await Server.start(test);
    const integration = { provider: "github", name: "github", secrets: { webhook_secret: SECRET } };
    server.github = await server.call("POST", "/v1/integrations", integration);
    return server;
  }

  async listen(address) {
    const flags = ["serve", "--listen", address, "--data", this.data, "--cache", env.WAKELINE_CACHE];
    const options = { env: { WAKELINE_ADMIN_KEY: KEY, PATH: env.PATH }, stdio: ["ignore", "pipe", "ignore"] };
    this.process = spawn(env.WAKELINE_BINARY, [...flags, ...this.flags], options);
    const [welcome] = await once(createInterface(this.process.stdout), "line");
    this.url = new URL(welcome.split(" ").at(-1));
  }

  async kill() {
    this.process.kill("SIGKILL");
    await once(this.process, "exit");
  }

  async crashAndRestart() {
    await this.kill();
    await this.listen(this.url.host);
  }

  async call(method, path, body, key = KEY) {
    const headers = { authorization: `Bearer ${key}` };
    const response = await fetch(new URL(path, this.url), { method, headers, body: JSON.stringify(body) });
    assert.ok(response.ok, `${path} answered ${response.status}`);
    return response.json();
  }

  // Sends a signed webhook as soon as something waits.
  async pushTo(ref) {
    while ((await this.call("GET", "/v1/waits?status=pending")).items.length === 0) {
      await setTimeout(20);
    }
    assert.equal(await this.deliver(this.github.ingest_path, "push", { ref }), 200);
  }

  // As GitHub would. Gives the status.
  async deliver(url, event, payload, secret = SECRET) {
    const body = JSON.stringify({ ...payload, repository: { full_name: "example/widgets" } });
    const headers = {
      "content-type": "application/json",
      "x-github-event": event,
      "x-github-delivery": randomUUID(),
      "x-hub-signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`,
    };
    return (await fetch(new URL(url, this.url), { method: "POST", headers, body })).status;
  }
}
