import { describe, expect, test } from "vitest";
import { declaredGenerated } from "../../src/config/render/index.ts";
import { claimsOf, errorsIn, load, module, render } from "./support.ts";

const withMode = (mode) => `files: [{path: /a, content: "", mode: ${mode}}]`;

describe("mode", () => {
  test.each([
    ...["0644", '"0644"', '"644"', "0o644", "420"].map((mode) => [mode, 0o644]),
    ["384", 0o600],
    ["493", 0o755],
    ["511", 0o777],
    ["256", 0o400],
    ["416", 0o640],
    ["0420", 0o420],
    ["04755", 0o4755],
    ['"1777"', 0o1777],
    ["0", 0],
    ["0000", 0],
  ])("%s is understood", async (mode, bits) => {
    expect((await claimsOf(withMode(mode)))[0].desired.mode).toBe(bits);
  });

  test.each([644, 400, 600, 755, 777, 440, 1777, 4755])("%i is refused as forgotten octal", async (mode) => {
    expect(await errorsIn(module("m", withMode(mode)))).toEqual([
      expect.stringContaining(`Write "0${mode}"`),
    ]);
  });

  test.each(["0648", "u+rw", "-1", "4.5", "99999", '""'])("%s is refused", async (mode) => {
    expect(await errorsIn(module("m", withMode(mode)))).toEqual([expect.stringContaining("octal digits")]);
  });
});

test("files, folders and links become claims on normalised paths, with only the permissions given", async () => {
  const spec = `files:
- {path: /etc//./a/, content: "é", validate: [check, "{}", 5]}
- {path: /b, base64: "AP 8=", owner: "1000", group: app}
- {path: /c, state: absent}
directories: [{path: /d}]
links: [{path: /e, target: ../v2}]`;
  expect((await claimsOf(spec)).map(({ path, desired }) => [path, desired])).toStrictEqual([
    ["/d", { type: "directory" }],
    ["/etc/a", { type: "file", bytes: "\xc3\xa9", validate: ["check", "{}", "5"] }],
    ["/b", { type: "file", bytes: "\x00\xff", owner: 1000, group: "app" }],
    ["/c", { type: "absent" }],
    ["/e", { type: "link", target: "../v2" }],
  ]);
});

test("a unit becomes files, an install claim, a run claim and a consumer", async () => {
  const spec = `services:
- name: app
  unit: "[Service]\\n"
  dropins: {10-a: a, 20-b.conf: b}
  enabled: yes
  state: running
  reads: [{path: /etc/a}, {path: /etc/b.json, keys: [db.host], onChange: reload}]
  validate: [app, --check]
  health: {tcp: 8080, timeout: 1m30s}`;
  const { modules, consumers } = await render(module("m", spec));
  expect(modules[0].claims).toMatchObject([
    { path: "/etc/systemd/system/app.service", desired: { bytes: "[Service]\n" } },
    { path: "/etc/systemd/system/app.service.d/10-a.conf" },
    { path: "/etc/systemd/system/app.service.d/20-b.conf" },
    { primitive: "install", unit: "app.service", enabled: true },
    { primitive: "run", service: "app.service", running: true, origin: { pointer: ["spec", "services", 0] } },
  ]);
  expect(consumers).toEqual([
    {
      type: "unit",
      name: "app.service",
      modules: ["m"],
      reads: [
        { path: "/etc/a", onChange: "restart" },
        { path: "/etc/b.json", keys: ["db.host"], onChange: "reload", format: "json" },
      ],
      validate: [["app", "--check"]],
      health: [{ probe: { tcp: { host: "127.0.0.1", port: 8080 } }, timeoutMs: 90_000 }],
      sensitive: false,
    },
  ]);
});

test("a service with commands claims nothing, and a template unit consumes nothing", async () => {
  const spec = `services: [{name: old, commands: {restart: [sv, restart, old]}}, {name: "getty@", dropins: {a: x}}]`;
  const { modules, consumers } = await render(module("m", spec));
  expect(modules[0].claims.map(({ path }) => path)).toEqual(["/etc/systemd/system/getty@.service.d/a.conf"]);
  expect(consumers).toMatchObject([
    { type: "commands", name: "old", commands: { restart: ["sv", "restart", "old"] } },
  ]);
});

test("secrets and certificates get their defaults", async () => {
  const spec = `secrets: [{name: db, generate: {password: , pin: {length: 4, alphabet: 0123456789}}}]
certificates: [{name: ca, isCA: true}, {name: ssl, issuer: ca, dnsNames: ["*.Bücher.mesh."], ipAddresses: ["::1"]}]`;
  const day = 86_400_000;
  expect(declaredGenerated(await load(module("m", spec)), { hostname: "h" })).toMatchObject([
    {
      type: "secret",
      module: "m",
      generate: { password: { length: 32 }, pin: { length: 4, alphabet: "0123456789" } },
    },
    { name: "ca", isCA: true, durationMs: 3650 * day },
    {
      name: "ssl",
      issuer: "ca",
      dnsNames: ["*.xn--bcher-kva.mesh"],
      ipAddresses: ["::1"],
      durationMs: 90 * day,
    },
  ]);
});

test.each([
  ["files: [{path: /a/../b, content: x}]", "path must not hold '..'"],
  ["files: [{path: /, content: x}]", "path must not be / itself"],
  ["files: [{path: /var/lib//lightfoot/x, content: x}]", "where Lightfoot keeps its state"],
  ['files: [{path: "/a\\nb", content: x}]', "control character"],
  [`files: [{path: /${"é".repeat(128)}, content: x}]`, "path is too long"],
  ["files: [{path: /a, content: }]", "content has no value"],
  ["files: [{path: /a, content: {a: 1}}]", "content must be text, not a mapping"],
  ['files: [{path: /a, content: "\\ud83d"}]', "half of a surrogate pair"],
  ["files: [{path: /a, base64: '!!x*'}]", "base64 is not base64"],
  ["files: [{path: /a, source: ''}]", "source must not be empty"],
  ["files: [{path: /a, state: absent, mode: 0644}]", "mode cannot be given with state: absent"],
  ["files: [{path: /a, content: x, owner: 'a:b'}]", "the group in group"],
  ["files: [/a]", "files[0] must be a mapping, not text"],
  ["files: {path: /a}", "files must be a list, not a mapping"],
  ["links: [{path: /a}]", "target is required"],
  ["services: [{name: ../a}]", "name must be up to 255"],
  ["services: [{name: a, unit: ' '}]", "would take for a mask"],
  ["services: [{name: a, dropins: {../x: y}}]", "must be named like a file"],
  ["services: [{name: a, masked: true, state: running}]", "masked cannot be given with state: running"],
  ["services: [{name: a@, state: running}]", "cannot be given for a template unit"],
  ["services: [{name: a, enabled: maybe}]", "enabled must be true or false"],
  ["services: [{name: a, commands: {restart: [x]}, enabled: true}]", "is for systemd units"],
  ["services: [{name: a, commands: {reload: [x]}, reads: [{path: /a}]}]", "needs commands.restart"],
  ["services: [{name: a, commands: {restart: []}}]", "must start with the program"],
  ["services: [{name: a, health: {tcp: 1, command: [x]}}]", "exactly one of http, tcp and command"],
  ["services: [{name: a, health: {http: 'localhost:80'}}]", "must be an http or https URL"],
  ["services: [{name: a, timeout: 30}]", "a length of time with its unit"],
  ["services: [{name: a, reads: [{path: /a.conf, keys: [k]}]}]", "needs a format that has keys"],
  ["secrets: [{name: a, generate: {}}]", "at least one key"],
  ["secrets: [{name: a, generate: {p: {length: 0}}}]", "from 1 to 4096"],
  ["certificates: [{name: a, dnsNames: [10.0.0.1]}]", "Move it to ipAddresses"],
  ["certificates: [{name: a, dnsNames: ['a:443']}]", "must be a host name"],
  ["certificates: [{name: a, duration: 1d, renewBefore: 2d}]", "must be shorter than duration"],
  ["certificates: [{name: a, issuer: a}]", "is the certificate itself"],
])("%s is refused", async (spec, error) => {
  const errors = await errorsIn(module("m", spec));
  expect(errors).toEqual([expect.stringContaining(error)]);
  expect(errors[0]).toMatch(/^site.yaml:6: /);
});
