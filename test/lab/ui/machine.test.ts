import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { keeping } from "../../agent/running.ts";
import { loggingService, module } from "../../support/documents.ts";
import { Machine } from "../../support/machine.ts";
import { dashboard, site } from "../../web/dashboard.ts";
import { focused, pages, shows, tab } from "./pages.ts";

const { open, blank } = pages();

const web = module("web", {
  certificates: [{ name: "ca", isCA: true, duration: "30d" }],
  files: [{ path: "/etc/web.conf", content: "port 80\n" }],
  edits: [{ path: "/etc/hosts", set: { "web.mesh": "10.9.0.2" } }],
  services: [loggingService("web", ["/etc/hosts"])],
});
const base = module("base", { edits: [{ path: "/etc/hosts", set: { "db.mesh": "10.9.0.1" } }] });

test("drift appears without a reload of the page, and goes when it is forced", async () => {
  const machine = await keeping([web, base]);
  const page = await open((await dashboard(["--root", machine.root])).url);
  const card = page.getByRole("article", { name: "web" });
  await shows(card, "Ready");
  machine.write("/etc/web.conf", "port 81\n");
  await shows(card, "Drifted");
  expect(await card.locator(".diff").textContent()).toBe("-port 81+port 80");
  expect(await card.locator(".command code").textContent()).toBe(
    `lightfoot force web --root ${machine.root}`,
  );
  await machine.run("force", "web", "--reason", "a typo");
  await page.getByRole("heading", { name: "Everything is as declared" }).waitFor();

  await tab(page, "History").click();
  await shows(page.getByRole("main"), /force web.*a typo.*Forced \/etc\/web.conf for web/);
  await tab(page, "Files").click();
  await shows(page.getByRole("row"), /db.mesh\s*base/);
  await shows(page.getByRole("row"), /web.mesh\s*web/);
  await shows(page.getByRole("row"), "Restarts web");
  await tab(page, "Certificates").click();
  await shows(page.getByRole("row"), /Valid.*in 30 days.*in 20 days/);
});

test("markup in a path, a name, a value, a message or an error stays text", async () => {
  const markup = (place) => `<img src=x alt=${place}><b id="markup">`;
  const path = `/etc/${markup("path")}.json`;
  const marked = (value) =>
    module("web", {
      edits: [{ path, set: { [markup("key")]: value } }],
      services: [loggingService("web", [path], { validate: ["sh", "-c", `! grep bad etc/*.json`] })],
    });
  const machine = new Machine();
  expect((await machine.apply(marked("good"), "--reason", markup("reason"))).code).toBe(0);
  expect((await machine.apply(marked(`bad ${markup("message")}`))).code).toBe(1);
  const documents = site(machine, marked(`${markup("value")}\u202e`));
  const page = await open((await dashboard(["--root", machine.root, "-f", documents])).url);
  const asText = async (...places) => {
    for (const place of places) await shows(page.getByRole("main"), `<img src=x alt=${place}><b id=`);
    expect(await page.locator("img, #markup").count()).toBe(0);
  };

  await page.getByRole("button", { name: "Key <img" }).click();
  await asText("path", "key", "value");
  await shows(page.getByRole("region", { name: "Details" }), "\\u{202e}");
  for (const [view, ...places] of [
    ["Modules", "message"],
    ["Files", "path", "key"],
    ["History", "reason", "message"],
  ]) {
    await tab(page, view).click();
    await asText(...places);
  }
  await page.evaluate(
    (hash) => (location.hash = hash),
    `#/files/${encodeURIComponent(`/${markup("address")}`)}`,
  );
  await asText("address");
  site(machine, module("web", { [markup("error")]: 1 }));
  await tab(page, "Plan").click();
  await asText("error");
});

test("a page of another origin can neither read it nor frame it, even with the token", async () => {
  const ui = await dashboard(["--root", (await keeping(base)).root]);
  const other = createServer((_, response) =>
    response.setHeader("content-type", "text/html").end("<p>Other</p>"),
  );
  await once(other.listen(0, "127.0.0.1"), "listening");
  const page = await blank();
  onTestFinished(async () => void (await page.close(), other.close()));
  await page.goto(`http://127.0.0.1:${other.address().port}`);
  const outcomes = await page.evaluate(async (url) => {
    const frame = Object.assign(document.createElement("iframe"), { src: url });
    await new Promise((resolve) => document.body.appendChild(frame).addEventListener("load", resolve));
    const state = url.replace("/?", "/api/state?");
    const tries = [fetch(location.href), fetch(state), fetch(state, { mode: "no-cors" })];
    return (await Promise.allSettled(tries)).map(({ status }) => status);
  }, ui.url);
  expect(outcomes).toEqual(["fulfilled", "rejected", "rejected"]);
  expect(page.frames().map((frame) => frame.url())[1]).toMatch(/^chrome-error:/);
});

test("an empty machine says what to do, by keyboard, in both themes and a narrow window; so does a server that has gone", async () => {
  const ui = await dashboard(["--root", new Machine().root]);
  const page = await open(ui.url, { colorScheme: "dark", viewport: { width: 360, height: 700 } });
  const brightness = () =>
    page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.documentElement).backgroundColor)));
  expect(await brightness()).toBeLessThan(50);
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await expect.poll(brightness, { timeout: 60_000 }).toBeGreaterThan(200);

  for (const [view, words] of [
    ["Modules", "lightfoot init"],
    ["Plan", "lightfoot ui -f"],
    ["Files", "No module owns a file yet"],
    ["Certificates", "No certificates"],
    ["History", "Nothing has been done"],
  ]) {
    await page.keyboard.press("Tab");
    expect(await focused(page)).toBe(view);
    await page.keyboard.press("Enter");
    await shows(page.getByRole("main"), words);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
  }
  ui.child.kill();
  await shows(page.getByRole("alert"), "may be out of date");
});
