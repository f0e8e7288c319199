// A tab of Chromium, signed in to a server's console.

import assert from "node:assert/strict";
import { env } from "node:process";

import { chromium } from "playwright-core";

import { KEY } from "../interop/js/server.js";

const PATIENCE_MILLIS = 60_000;

export class Tab {
  // The requests by which the tab has tried to change something.
  calls = [];

  // The test fails if a script throws, or if a page breaks its own security policy.
  static async signIn(test, server, options = {}) {
    const browser = await chromium.launch({ executablePath: env.CHROMIUM });
    const [tab, faults] = [new Tab(), []];
    test.after(() => browser.close().then(() => assert.deepEqual(faults, [])));
    tab.page = await browser.newPage({ baseURL: server.url.href, ...options });
    tab.page.setDefaultTimeout(PATIENCE_MILLIS);
    tab.page.on("pageerror", (error) => faults.push(error.message));
    tab.page.on("console", (line) => line.text().includes("Content Security Policy") && faults.push(line.text()));
    tab.page.on("dialog", (dialog) => dialog.accept());

    await tab.page.goto("/");
    await tab.page.getByLabel("Your key").fill(KEY);
    await tab.page.keyboard.press("Enter");
    await tab.page.waitForURL("/");
    tab.page.on("request", (request) => request.method() !== "GET" && tab.calls.push(request));
    return tab;
  }

  card(title) {
    return this.page.getByRole("region", { name: title, exact: true });
  }

  async follow(name, within = this.page) {
    await within.getByRole("link", { name, exact: typeof name === "string" }).first().click();
    await this.page.waitForLoadState();
  }

  button(name, within = this.page) {
    return within.getByRole("button", { name, exact: true });
  }

  async press(name, within = this.page) {
    await this.button(name, within).click();
  }

  // Waits until the page has refreshed twice, so that it has shown all that it is going to.
  async refreshes() {
    for (let count = 0; count < 2; count++) await this.page.waitForResponse(this.page.url());
  }

  async sees(words, within = this.page) {
    await within.getByText(words).filter({ visible: true }).first().waitFor();
  }

  // Fills in the fields, by their names, of the one open form that has this button, and sends it.
  async submit(button, fields = {}) {
    const form = this.page.locator("form", { has: this.page.getByRole("button", { name: button, exact: true }) });
    for (const [name, value] of Object.entries(fields)) {
      const field = form.locator(`[name="${name}"]`);
      await (value.label ? field.selectOption(value) : value.file ? field.setInputFiles(value.file) : field.fill(value));
    }
    await this.press(button, form);
  }

  async unfold(summary, within = this.page) {
    await within.locator("summary", { hasText: summary }).click();
  }

  // Presses Tab until something with these words has the focus.
  async tabTo(words) {
    for (let presses = 0; presses < 100; presses++) {
      await this.page.keyboard.press("Tab");
      if (await this.page.evaluate((words) => document.activeElement.textContent === words, words)) return;
    }
    assert.fail(`the keyboard never reaches "${words}"`);
  }
}
