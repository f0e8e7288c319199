// Only the thing that was pressed is done, and it is done once.

import assert from "node:assert/strict";
import { test } from "node:test";

import { adapter, withAgent } from "./fixtures.js";

// Two questions wait for the administrator, and the tab shows them.
async function withQuestions(context, options) {
  const { server, agent, tab } = await withAgent(context, options);
  const { key } = await server.call("POST", "/v1/keys", { principal_id: agent.id });
  const session = await server.call("POST", "/v1/sessions", { agent_id: agent.id, audience: ["admin"] }, key);
  const ask = (prompt) => server.call("POST", "/v1/interactions", { kind: "approval", prompt, targets: ["admin"], session_id: session.id }, key);
  const [first] = [await ask("Fix the typo?"), await ask("Drop the database?")];
  await tab.page.goto("/questions");
  return {
    tab,
    ask,
    card: (prompt) => tab.card("helper asks").filter({ hasText: prompt }),
    rejectFirst: () => server.call("POST", `/v1/interactions/${first.id}/respond`, { answer: "rejected" }),
    answers: async () => (await server.call("GET", "/v1/interactions")).items.map((it) => it.answer),
  };
}

async function centreOf(locator) {
  await locator.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await locator.boundingBox();
  return [x + width / 2, y + height / 2];
}

// Each gesture presses a button, lets `between` happen, and presses again without aiming again.
const GESTURES = {
  async "a double click"({ mouse }, button, between) {
    await mouse.move(...(await centreOf(button)));
    for (const clickCount of [1, 2]) {
      await mouse.down({ clickCount });
      await mouse.up({ clickCount });
      if (clickCount === 1) await between();
    }
  },
  async "a second click"({ mouse }, button, between) {
    const point = await centreOf(button);
    await mouse.click(...point);
    await between();
    await mouse.click(...point);
  },
  async "a double tap"({ touchscreen }, button, between) {
    const point = await centreOf(button);
    await touchscreen.tap(...point);
    await between();
    await touchscreen.tap(...point);
  },
  async "a held Enter"({ keyboard }, button, between) {
    await button.focus();
    await keyboard.down("Enter");
    await between();
    await keyboard.down("Enter");
    await keyboard.up("Enter");
  },
  async "a second Enter"({ keyboard }, button, between) {
    await button.press("Enter");
    await between();
    await keyboard.press("Enter");
  },
};

// Does `act` with the page's clock stopped, so that a slow machine cannot stretch one gesture into two.
async function inOneInstant({ page }, act) {
  await page.clock.pauseAt(await page.evaluate(() => Date.now() + 5000));
  await act();
  await page.clock.resume();
}

const calledBy = (tab) => tab.calls.map((it) => new URL(it.url()).pathname.split("/").at(-1));

for (const [name, gesture] of Object.entries(GESTURES)) {
  test(`${name} is one action`, async (context) => {
    const { tab, card, answers } = await withQuestions(context, { hasTouch: true });
    const { page } = tab;
    await page.clock.install();
    const check = (title, call, act) =>
      context.test(title, async () => {
        tab.calls.length = 0;
        await act();
        await tab.refreshes();
        assert.deepEqual(calledBy(tab), [call]);
      });
    const twice = (button, between) => inOneInstant(tab, () => gesture(page, button, between));

    await check("on Approve, with another question waiting", "respond", async () => {
      await page.reload();
      await twice(tab.button("Approve", card("typo")), () => tab.sees("Done."));
      assert.deepEqual(await answers(), ["approved", null]);
    });

    await check("on Make a key, which stays on the page", "keys", async () => {
      await tab.follow("helper");
      await tab.unfold("Connect a worker");
      await twice(tab.button("Make a key"), () => tab.sees(/^wlk_/));
    });

    await check("on Pause, which turns into Resume", "pause", async () => {
      await page.goto("/routines/new?on=schedule");
      await tab.submit("Create", { name: "digest", prompt: "Sum up.", "schedule.interval": "12h" });
      await tab.sees(/^active$/);
      await page.waitForLoadState();
      tab.calls.length = 0;
      await twice(tab.button("Pause"), () => tab.button("Resume").waitFor());
    });
  });
}

test("a form that leads to another page is sent once, however long that page takes", async (context) => {
  const { server, agent, tab } = await withAgent(context);
  const mob = await server.call("POST", "/v1/mobs", { name: "ops" });
  const channel = await server.call("POST", `/v1/mobs/${mob.id}/channels`, { name: "alerts" });
  // A browser stays where it is when a page answers 204, as it does while a page is slow.
  await tab.page.route((url) => /^\/(runs|posts)\//.test(url.pathname), (route) => route.fulfill({ status: 204 }));

  for (const [path, summary, field, label] of [
    [`/agents/${agent.id}`, "Ask it for something", "Prompt", "Start a run"],
    [`/channels/${channel.id}`, "New post", "Body", "Post"],
  ]) {
    await tab.page.goto(path);
    await tab.unfold(summary);
    await tab.page.getByRole("textbox", { name: field }).fill("Hello.");
    const leaving = tab.page.waitForResponse((it) => it.status() === 204);
    await GESTURES["a second click"](tab.page, tab.button(label), () => leaving);
    await tab.page.keyboard.press("Enter");
    await tab.refreshes();
  }

  assert.deepEqual(calledBy(tab), ["trigger", "posts"]);
});

test("a second Enter does not pass the warning that the first one raised", async (context) => {
  const { server, agent, tab } = await withAgent(context);
  await tab.page.clock.install();
  await tab.page.goto(`/agents/${agent.id}`);
  await tab.unfold("Edit");
  await tab.page.getByLabel("Active time for each run").fill("5m");
  await server.call("PATCH", `/v1/agents/${agent.id}`, { active_time_limit: "7m" });

  await inOneInstant(tab, () => GESTURES["a second Enter"](tab.page, tab.button("Save"), () => tab.sees("Nothing was saved")));

  await tab.refreshes();
  assert.deepEqual(calledBy(tab), []);
});

test("a button that has just changed works once the gesture is over", async (context) => {
  const { server, agent, tab } = await withAgent(context);
  const routine = await server.call("POST", "/v1/routines", { agent_id: agent.id, name: "digest", prompt: "Sum up.", schedule: { interval: "12h" } });
  await tab.page.goto(`/routines/${routine.id}`);
  const point = await centreOf(tab.button("Pause"));

  await tab.page.mouse.click(...point);
  await tab.refreshes();
  await tab.page.mouse.click(...point);

  await tab.sees(/^active$/);
  assert.deepEqual(calledBy(tab), ["pause", "resume"]);
});

test("the pointer does not hold back the result of its own press", async (context) => {
  const { server, tab } = await withAgent(context);
  const mob = await server.call("POST", "/v1/mobs", { name: "ops" });
  const channel = await server.call("POST", `/v1/mobs/${mob.id}/channels`, { name: "alerts" });
  const post = await server.call("POST", `/v1/channels/${channel.id}/posts`, { body: "An outage!" });
  await tab.page.goto(`/posts/${post.id}`);

  await tab.submit("Comment", { body: "It is over." });
  await tab.sees("Done.");

  assert.match(await tab.card("Comments").textContent(), /It is over/);
});

test("a question that someone else answers stays under the pointer, and the rest of the page goes on", async (context) => {
  const { tab, ask, card, rejectFirst, answers } = await withQuestions(context);
  const point = await centreOf(tab.button("Approve", card("typo")));
  await tab.page.mouse.move(...point);

  await ask("Rotate the keys?");
  await rejectFirst();
  await tab.sees("rejected", tab.card("All questions"));
  await card("Rotate").waitFor();
  await tab.page.mouse.click(...point);

  await Promise.race([tab.sees(/./, card("typo").getByRole("alert")), tab.sees("Done.")]);
  assert.deepEqual(await answers(), ["rejected", null, null]);
  await card("typo").waitFor({ state: "detached" });
});

test("a resting pointer holds nothing for good, and its first click does not press what came under it", async (context) => {
  const { tab, card, rejectFirst, answers } = await withQuestions(context);
  const point = await centreOf(tab.button("Approve", card("typo")));
  await tab.page.mouse.move(...point);

  await rejectFirst();
  await card("typo").waitFor({ state: "detached" });
  await tab.refreshes();
  await tab.page.mouse.click(...point);
  await tab.refreshes();
  assert.deepEqual(await answers(), ["rejected", null]);

  await tab.page.mouse.click(...point);
  await tab.sees("Done.");
  assert.deepEqual(await answers(), ["rejected", "approved"]);
});

test("a tap that lands just as the cards move presses nothing", async (context) => {
  const { tab, card, rejectFirst, answers } = await withQuestions(context, { hasTouch: true, viewport: { width: 390, height: 800 } });
  await tab.page.clock.install();
  await tab.page.reload();
  const point = await centreOf(tab.button("Approve", card("typo")));

  // One refresh is kept on its way until the question has been answered and the clock has stopped.
  const route = await new Promise((keep) => tab.page.route("/questions", keep, { times: 1 }));
  await inOneInstant(tab, async () => {
    await rejectFirst();
    await route.continue();
    await card("typo").waitFor({ state: "detached" });
    await tab.page.touchscreen.tap(...point);
  });

  await tab.refreshes();
  assert.deepEqual(await answers(), ["rejected", null]);
});

test("a link under the pointer keeps its place as a list grows, and the list catches up", async (context) => {
  const { server, tab } = await withAgent(context);
  await server.deliver(server.github.ingest_path, "push", { ref: "main" });
  await tab.page.goto("/events");
  const link = tab.page.getByRole("link", { name: "github.push" });
  const point = await centreOf(link);
  await tab.page.mouse.move(...point);

  await server.deliver(server.github.ingest_path, "issues", { action: "opened" });
  await tab.refreshes();
  assert.deepEqual(await centreOf(link), point);

  await tab.sees("github.issues.opened");
});

test("Roll back goes to the version that it names, or nowhere", async (context) => {
  const { server, tab } = await withAgent(context);
  for (const version of ["1.0.0", "2.0.0", "3.0.0"]) {
    const upload = { method: "POST", headers: server.headers, body: await adapter(version) };
    assert.ok((await fetch(new URL("/v1/plugins", server.url), upload)).ok);
  }
  await tab.page.goto("/plugins/rogue");
  await tab.page.getByLabel("New origins to allow").focus();

  await server.call("POST", "/v1/plugins/rogue/rollback", {});
  const answer = tab.page.waitForResponse(/rollback/);
  await tab.press("Roll back to 2.0.0");

  assert.equal((await answer).status(), 409);
  await tab.sees("version 2.0.0 serves", tab.page.getByRole("alert"));
  assert.equal((await server.call("GET", "/v1/plugins/rogue")).version, "2.0.0");
});
