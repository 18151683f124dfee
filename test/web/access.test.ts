import { expect, test } from "vitest";
import { keeping } from "../agent/running.ts";
import { lightfoot } from "../support/cli.ts";
import { module } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";
import { dashboard, site } from "./dashboard.ts";

const PATHS = ["/", "/page.js", "/page.css", "/icon.svg", "/api/state", "/api/explain?path=/"];
const greeting = module("greeting", { files: [{ path: "/etc/greeting", content: "hello\n" }] });

test("nothing is served without this run's token", async () => {
  const { root } = await keeping(greeting);
  const [ui, other] = await Promise.all([dashboard(["--root", root]), dashboard(["--root", root])]);
  expect(ui.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\?token=[\da-f]{48}$/);
  for (const path of PATHS) expect((await ui.get(path)).status, path).toBe(200);
  for (const token of [null, "", other.token, ui.token.slice(1), `${ui.token.slice(1)}é`])
    for (const path of [...PATHS, "/api/events", "/nothing"]) {
      const { status, body } = await ui.get(path, { token });
      expect([path, status]).toEqual([path, 401]);
      expect(body).toContain("the whole address that lightfoot ui printed");
    }
});

test("the token does not help under another host's name, from another origin, or to change anything", async () => {
  const machine = await keeping(greeting);
  const before = machine.snapshot({ withState: true });
  const ui = await dashboard(["--root", machine.root]);
  const statusWith = async (options) => (await ui.get("/api/state", options)).status;
  for (const host of ["site.test", "localhost.site.test:9750", "127.0.0.1.site.test", "site.test@127.0.0.1"])
    expect(await statusWith({ headers: { host } }), host).toBeOneOf([400, 403]);
  for (const host of ["localhost:8080", "LOCALHOST", "[::1]:9750"])
    expect(await statusWith({ headers: { host } }), host).toBe(200);
  for (const origin of ["http://site.test", "http://127.0.0.1:1", "null"])
    expect(await statusWith({ headers: { origin } }), origin).toBe(403);
  for (const method of ["POST", "PUT", "DELETE", "OPTIONS"]) expect(await statusWith({ method })).toBe(405);
  expect((await ui.get("/..%2fmain.cjs")).status).toBe(404);
  expect((await ui.get("/api/explain?path=etc")).status).toBe(400);
  expect(machine.snapshot({ withState: true })).toEqual(before);
});

test("every answer has the policy, a refusal too, and none sets a cookie", async () => {
  const ui = await dashboard(["--root", new Machine().root]);
  const answers = await Promise.all([
    ...[...PATHS, "/nothing"].map((path) => ui.get(path)),
    ui.get("/", { token: null }),
    ui.open("/api/events"),
  ]);
  for (const { headers } of answers) {
    expect(headers["content-security-policy"]).toMatch(
      /^default-src 'none'; script-src 'self'; .*frame-ancestors 'none'/,
    );
    expect(headers["content-security-policy"]).not.toMatch(/unsafe|\*|:/);
    expect(headers).toMatchObject({
      "cache-control": "no-store",
      "cross-origin-resource-policy": "same-origin",
      "referrer-policy": "no-referrer",
      "x-content-type-options": "nosniff",
    });
    expect(Object.keys(headers).join()).not.toMatch(/cookie|access-control/);
  }
});

test.each(["SIGINT", "SIGTERM", "SIGHUP"])("%s ends it, although a page is open", async (signal) => {
  const machine = await keeping(greeting);
  const ui = await dashboard(["--root", machine.root]);
  await (
    await ui.events()
  )(() => true);
  ui.child.kill(signal);
  expect((await ui.result).code).toBe(0);
});

test("bad input is refused at the start, and so is a port that is taken", async () => {
  const machine = new Machine();
  const refusals = [
    [["-f", site(machine, module("web", { fils: [] }))], /site.yaml:1.*fils/],
    [["--listen", "off"], /PORT, HOST:PORT/],
    [["--prune"], /--prune needs -f/],
    [["--kubeconfig", "admin.yaml"], /pool plan/],
  ];
  for (const [args, message] of refusals)
    expect(await machine.run("ui", ...args)).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringMatching(message),
    });
  expect((await lightfoot(["ui", "--root", machine.path("/none")])).code).toBe(2);

  const { host } = new URL((await dashboard(["--root", machine.root])).url);
  const second = await machine.run("ui", "--listen", host);
  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining("something else listens there") });
});
