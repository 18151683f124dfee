import { describe, expect, test } from "vitest";
import { disruptionsOf, loggingService, module, secret, statesOf } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

describe("eight services that share one Secret", () => {
  const names = ["api", "auth", "billing", "cache", "cron", "mail", "search", "web"];
  const keyOf = (name) => (name === "api" || name === "billing" ? "DbPassword" : `${name}Token`);
  const values = Object.fromEntries(names.map((name) => [keyOf(name), `first-${keyOf(name)}`]));
  const modules = names.map((name) =>
    module(name, {
      files: [
        { path: `/etc/${name}.conf`, template: true, content: `key = {{ secrets.shared.${keyOf(name)} }}\n` },
      ],
      services: [loggingService(name, [`/etc/${name}.conf`])],
    }),
  );

  test("restart only for the keys that they use", async () => {
    const machine = new Machine();
    expect((await machine.apply([secret("shared", values), ...modules])).code).toBe(0);
    machine.takeLog();

    const added = await machine.apply(secret("shared", { ...values, foo: "unused" }));
    expect([added.code, added.json.level, added.json.changes, machine.takeLog()]).toEqual([
      0,
      "none",
      [],
      [],
    ]);

    const rotated = secret("shared", { ...values, foo: "unused", DbPassword: "second" });
    expect(disruptionsOf(await machine.plan(rotated))).toEqual([
      "restart service:api",
      "restart service:billing",
    ]);
    const changed = await machine.apply(rotated);
    expect(disruptionsOf(changed)).toEqual(["restart service:api", "restart service:billing"]);
    expect(machine.takeLog()).toEqual(["restart api", "restart billing"]);
    expect(machine.read("/etc/api.conf")).toBe("key = second\n");

    const before = machine.snapshot({ withState: true });
    const again = await machine.apply([rotated, ...modules]);
    expect([again.code, again.json.changes, again.json.disruptions]).toEqual([0, [], []]);
    expect(machine.snapshot({ withState: true })).toEqual(before);
  });
});

const app = (content, reads, more = {}) =>
  module("app", {
    files: [{ path: "/etc/app/app.json", content, ...more }],
    services: [loggingService("app", reads)],
  });

/** Gives what the service is told when the module goes from one form to the other. */
async function toldOf(first, second, files = {}) {
  const machine = new Machine(files);
  expect((await machine.apply(first, "--take")).code).toBe(0);
  machine.takeLog();
  expect((await machine.apply(second)).code).toBe(0);
  return machine.takeLog();
}

describe("what counts as a change", () => {
  const whole = ["/etc/app/app.json"];
  const host = [{ path: "/etc/app/app.json", keys: ["db.host"] }];
  const mixed = [{ path: "/etc/app/app.json", keys: ["log"], onChange: "reload" }, "/etc/app/app.json"];

  test.each([
    ["a value", '{"a":1}', '{"a":2}', whole, ["restart app"]],
    [
      "comments, spacing and key order",
      '{"a":1,"b":2}',
      '// note\n{\r\n  "b": 2,\r\n  "a": 1\r\n}',
      whole,
      [],
    ],
    ["the order of a list", '{"a":[1,2]}', '{"a":[2,1]}', whole, ["restart app"]],
    ["a file in a folder that is read", '{"a":1}', '{"a":2}', ["/etc/app"], ["restart app"]],
    ["a key that is read", '{"db":{"host":"a"}}', '{"db":{"host":"b"}}', host, ["restart app"]],
    ["a key that is read going away", '{"db":{"host":"a"}}', "{}", host, ["restart app"]],
    ["a key beside it", '{"db":{"host":"a"}}', '{"db":{"host":"a","port":1}}', host, []],
    ["a key that needs only a reload", '{"log":1,"a":1}', '{"log":2,"a":1}', mixed, ["reload app"]],
    ["that key and another", '{"log":1,"a":1}', '{"log":2,"a":2}', mixed, ["restart app"]],
    [
      "a file whose change needs nothing",
      '{"a":1}',
      '{"a":2}',
      ["/etc/app", { path: whole[0], onChange: "none" }],
      [],
    ],
  ])("%s", async (_, before, after, reads, told) => {
    expect(await toldOf(app(before, reads), app(after, reads))).toEqual(told);
  });

  test("not a mode, and not a new read", async () => {
    expect(await toldOf(app("{}", []), app("{}", whole, { mode: "0600" }))).toEqual([]);
  });

  test("a link that leads to other contents, and not one that leads to the same", async () => {
    const files = { "/srv/v1/app.conf": "one", "/srv/v2/app.conf": "two", "/srv/v3/app.conf": "one" };
    const at = (target) =>
      module("app", {
        links: [{ path: "/srv/current", target }],
        services: [loggingService("app", ["/srv/current/app.conf"])],
      });
    expect(await toldOf(at("v1"), at("v2"), files)).toEqual(["restart app"]);
    expect(await toldOf(at("v1"), at("v3"), files)).toEqual([]);
  });

  test("the order of sshd's Match blocks, though not of its other lines", async () => {
    const config = (content) =>
      module("ssh", {
        files: [{ path: "/etc/ssh/sshd_config", content }],
        services: [loggingService("sshd", ["/etc/ssh/sshd_config"])],
      });
    const [a, b] = ["Match User a\n X11Forwarding no\n", "Match Group b\n X11Forwarding yes\n"];
    expect(
      await toldOf(config(`Port 22\nUsePAM yes\n${a}${b}`), config(`UsePAM yes\n# x\nport  22\n${a}${b}`)),
    ).toEqual([]);
    expect(await toldOf(config(a + b), config(b + a))).toEqual(["restart sshd"]);
  });
});

test("modules that make one service due restart it once", async () => {
  const part = (name, value) => module(name, { files: [{ path: `/etc/app/${name}.conf`, content: value }] });
  const service = module("app", { services: [loggingService("app", ["/etc/app"])] });
  expect(await toldOf([service, part("a", "1"), part("b", "1")], [part("a", "2"), part("b", "2")])).toEqual([
    "restart app",
  ]);
});

test("adopting a machine whose files match writes nothing and restarts nothing", async () => {
  const machine = new Machine({ "/etc/app/app.conf": "port = 80\n" });
  const identity = () =>
    ["/etc/app/app.conf", "/etc/hosts", "/etc/docker/daemon.json", "/etc"].map(
      (path) => machine.stat(path).ctimeMs,
    );
  const before = identity();
  const adopted = module("app", {
    files: [{ path: "/etc/app/app.conf", content: "port = 80\n" }],
    directories: [{ path: "/etc/app" }],
    edits: [
      { path: "/etc/hosts", set: { "backup.lan": "10.0.0.5" } },
      {
        path: "/etc/docker/daemon.json",
        set: { "log-driver": "json-file" },
        add: { "insecure-registries": ["old.lan:5000"] },
      },
    ],
    services: [loggingService("app", ["/etc/app", "/etc/hosts"])],
  });
  const result = await machine.apply(adopted);
  expect([result.code, statesOf(result), result.json.changes, result.json.disruptions]).toEqual([
    0,
    { app: "Ready" },
    [],
    [],
  ]);
  expect((await machine.json("release", "app")).json.changes).toEqual([]);
  expect([identity(), machine.takeLog()]).toEqual([before, []]);
});

test("someone else's edit makes nothing due, and a plan that would load it says so", async () => {
  const machine = new Machine({ "/etc/app/theirs.conf": "a" });
  await machine.apply(app("{}", ["/etc/app"]));
  machine.takeLog();
  machine.write("/etc/app/theirs.conf", "b");
  expect((await machine.apply(app("{}", ["/etc/app"]))).json.disruptions).toEqual([]);
  const plan = await machine.plan(app('{"a":1}', ["/etc/app"]));
  expect(plan.json.warnings).toEqual(["app will also load someone else's change to /etc/app/theirs.conf"]);
});

test("a service that is stopped is not started by a change", async () => {
  const machine = new Machine();
  const service = loggingService("app", ["/etc/app.conf"]);
  service.commands.status = ["test", "-e", "running"];
  const result = await machine.apply(
    module("app", { files: [{ path: "/etc/app.conf", content: "1" }], services: [service] }),
  );
  expect([result.code, result.json.disruptions, machine.takeLog()]).toEqual([0, [], []]);
});

test("a waiting module's reads and health still count, and drift in an input forbids the restart", async () => {
  const machine = new Machine();
  const owner = (content) =>
    module("app", {
      files: [
        { path: "/etc/app/own.conf", content: "own" },
        ...(content ? [{ path: "/etc/motd", content }] : []),
      ],
      services: [
        loggingService("app", ["/etc/app"], {
          health: { command: ["grep", "-qv", "bad", "etc/app/extra.conf"], timeout: "1s" },
        }),
      ],
    });
  const extra = (content) => module("extra", { files: [{ path: "/etc/app/extra.conf", content }] });
  await machine.apply([owner(), extra("1")]);
  machine.takeLog();
  expect(statesOf(await machine.apply([owner("held"), extra("2")]))).toEqual({ app: "Held", extra: "Ready" });
  expect(machine.takeLog()).toEqual(["restart app"]);
  expect(statesOf(await machine.apply(extra("bad")))).toEqual({ app: "Held", extra: "Failed" });
  machine.takeLog();

  machine.write("/etc/app/own.conf", "half edited");
  const blocked = await machine.apply(extra("3"));
  expect(blocked.json.modules[1]).toMatchObject({ state: "Blocked", reason: "InputDrifted" });
  expect([machine.read("/etc/app/extra.conf"), machine.takeLog()]).toEqual(["2", []]);
});
