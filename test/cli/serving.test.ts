// `status` is about what serves: health checks, files that have changed since they were loaded, and certificates in use.
import { X509Certificate } from "node:crypto";
import { expect, test } from "vitest";
import { keeping, until, watching } from "../agent/running.ts";
import { disruptionsOf, loggingService, module, secret, statesOf } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";
import { dashboard } from "../web/dashboard.ts";

const checked = (name, script, more = {}) => ({
  ...loggingService(name, []),
  health: { command: ["sh", "-c", script], timeout: "1s" },
  ...more,
});

test("a failing health check fails its module, in text, JSON and the dashboard, and nothing is changed", async () => {
  const machine = await keeping([
    module("good", { services: [checked("good", "true")] }),
    module("sick", { services: [checked("sick", "test ! -e ill")] }),
    module("waits", {
      services: [checked("waits", "test ! -e ill")],
      files: [{ path: "/etc/a", content: "" }],
    }),
  ]);
  expect((await machine.json("status")).code).toBe(0);
  machine.write("/ill", "");
  machine.write("/etc/a", "theirs");
  const before = machine.snapshot({ withState: true });
  const ui = await dashboard(["--root", machine.root]);
  const [status, text, state] = await Promise.all([
    machine.json("status"),
    machine.run("status"),
    ui.json("/api/state"),
  ]);
  expect([status.code, statesOf(status)]).toEqual([1, { good: "Ready", sick: "Failed", waits: "Drifted" }]);
  expect(status.json.modules[1].reason).toBe("Unhealthy");
  expect(status.json.unhealthy.map(({ target }) => target)).toEqual(["service:sick", "service:waits"]);
  expect(text.stdout).toContain("sick  Failed: sick was not healthy: its health command exited 1");
  expect(text.stdout).toContain("* waits was not healthy");
  expect(state.status.report).toEqual(status.json);
  expect(machine.snapshot({ withState: true })).toEqual(before);

  machine.remove("/ill");
  await (
    await ui.events()
  )(({ status }) => status.report.unhealthy === undefined);
});

test("the checks run side by side, one that hangs ends, and a secret in one is not shown", async () => {
  // Each passes only if all three have begun.
  const meeting = (name) =>
    checked(name, `touch ${name}; until test -e a -a -e b -a -e c; do sleep 0.05; done`);
  const hanging = checked("hangs", "echo {{ secrets.s.token }}; sleep 1000", { template: true });
  const machine = await keeping([
    secret("s", { token: "CANARY-token" }),
    module("three", { services: ["a", "b", "c"].map(meeting) }),
    module("hangs", { services: [hanging] }),
  ]);
  const status = await machine.json("status");
  expect(statesOf(status)).toEqual({ three: "Ready", hangs: "Failed" });
  expect(status.output).not.toContain("CANARY");
});

const app = (spec = {}, reads: unknown[] = ["/etc/app"]) =>
  module("app", { services: [loggingService("app", reads)], ...spec });

test("someone's edit of what a service reads is named, and leaves its module Ready", async () => {
  const machine = new Machine({
    "/etc/app/a.json": '{"a": 1}',
    "/etc/app/gone": "",
    "/etc/app/same.json": '{"a": 1}',
  });
  await machine.apply(app());
  machine.write("/etc/app/same.json", '{ "a":1 }\n');
  expect((await machine.json("status")).json.stale).toBeUndefined();
  machine.write("/etc/app/a.json", '{"a": 2}');
  machine.write("/etc/app/new", "");
  machine.remove("/etc/app/gone");
  const paths = ["/etc/app/a.json", "/etc/app/new", "/etc/app/gone"];
  const stale = [
    { target: "service:app", modules: ["app"], kind: "files", paths, needs: "restart", certain: true },
  ];
  const status = await machine.json("status");
  expect([status.code, statesOf(status), status.json.stale]).toEqual([0, { app: "Ready" }, stale]);
  expect((await machine.run("status")).stdout).toContain("* app runs on an older /etc/app/a.json");

  // An apply that does not restart it does not forget.
  await machine.apply(app({ files: [{ path: "/etc/other", content: "" }] }));
  expect([machine.takeLog(), (await machine.json("status")).json.stale]).toEqual([[], stale]);
});

test.for([
  [
    "an owned file",
    { files: [{ path: "/etc/app/a.env", content: "V=1\n" }] },
    { files: [{ path: "/etc/app/a.env", content: "V=2\n" }] },
    [],
  ],
  [
    "an owned key",
    { edits: [{ path: "/etc/app/a.env", set: { V: "1" } }] },
    { edits: [{ path: "/etc/app/a.env", set: { V: "2" } }] },
    [],
  ],
  ["a file that was not owned", {}, { files: [{ path: "/etc/app/a.env", content: "V=2\n" }] }, []],
  [
    "a take that only adds a comment",
    {},
    { files: [{ path: "/etc/app/a.env", content: "# Ours.\nV=2\n" }] },
    ["--take"],
  ],
])("a hand edit that is then declared is loaded: %s", async ([, first, second, args]) => {
  const machine = new Machine({ "/etc/app/a.env": "V=1\n" });
  await machine.apply(app(first));
  machine.write("/etc/app/a.env", "V=2\n");
  const result = await machine.apply(app(second), ...args);
  expect([result.code, machine.takeLog()]).toEqual([0, ["restart app"]]);
  expect((await machine.json("status")).json.stale).toBeUndefined();
});

test("declaring a value restarts nothing for an edit of another key, unless nobody can tell which was edited", async () => {
  const edits = (set) => ({ edits: [{ path: "/etc/app/a.env", set }] });
  const keyed = [{ path: "/etc/app/a.env", keys: ["V", "W"] }];
  for (const [reads, code, disruptions] of [
    [keyed, 0, []],
    [undefined, 3, ["restart service:app"]],
  ] as const) {
    const machine = new Machine({ "/etc/app/a.env": "V=1\nW=1\n" });
    await machine.apply(app({}, reads));
    machine.write("/etc/app/a.env", "V=1\nW=2\n");
    const result = await machine.apply(app(edits({ V: "1" }), reads));
    expect([result.code, disruptionsOf(result), machine.takeLog()]).toEqual([code, disruptions, []]);
  }
});

test("to adopt a key of a file that is as it was loaded restarts nothing, although its format is new to us", async () => {
  const machine = new Machine({ "/etc/app/a.conf": '{"a": 1}' });
  await machine.apply(app());
  const result = await machine.apply(
    app({ edits: [{ path: "/etc/app/a.conf", format: "json", set: { a: 1 } }] }),
  );
  expect([result.code, machine.takeLog()]).toEqual([0, []]);
  expect((await machine.json("status")).json.stale).toBeUndefined();
});

test("a certificate that is renewed in the store counts as expired while its file is", async () => {
  const machine = await keeping(
    module("web", {
      certificates: [{ name: "ssl", dnsNames: ["web.mesh"], duration: "1h" }],
      files: [
        { path: "/etc/tls.crt", template: true, content: '{{ secrets.ssl["tls.crt"] }}' },
        { path: "/etc/web.conf", content: "" },
      ],
    }),
  );
  machine.write("/etc/web.conf", "theirs");
  const expiresAt = new Date(new X509Certificate(machine.read("/etc/tls.crt")).validTo)
    .toISOString()
    .replace(".000", "");
  const node = ["--import", "data:text/javascript,const now = Date.now; Date.now = () => now() + 7_200_000;"];
  const later = (...args) => machine.start(args, { node }).result;
  expect((await later("apply")).code).toBe(3);

  const [listed] = (await later("secret", "list", "--json")).json.secrets;
  expect(listed.inUse).toEqual({ module: "web", path: "/etc/tls.crt", expiresAt });
  expect(listed.expiresAt > expiresAt).toBe(true);
  expect((await later("secret", "list")).stdout).toContain(`${expiresAt}  web.mesh`);
  expect((await later("status")).stdout).toContain(
    `/etc/tls.crt holds a certificate that expired at ${expiresAt}`,
  );
  const ui = await dashboard(["--root", machine.root], { node });
  expect((await ui.json("/api/state")).secrets.secrets).toEqual([listed]);
  const agent = await watching(machine);
  const expiry = async () =>
    (await agent.metrics())['lightfoot_certificate_expiry_timestamp_seconds{name="ssl"}'];
  expect(await expiry()).toBe(Date.parse(expiresAt) / 1000);

  machine.write("/etc/web.conf", "");
  await until(async () => (await expiry()) === Date.parse(listed.expiresAt) / 1000);
  expect((await later("secret", "list", "--json")).json.secrets[0].inUse).toBeUndefined();
});
