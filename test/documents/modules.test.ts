import { expect, test } from "vitest";
import { fromStored, storedForm } from "../../src/config/documents/index.ts";
import { errorsIn, errorsOf, load, machine, module, render, revisionOf, secret, shown } from "./support.ts";

const file = (fields, path = "/a") => `files: [{path: ${path}, ${fields}}]`;
const service = (fields) => `services: [{name: app, ${fields}}]`;
const edit = (fields) => `edits: [{path: /a.json, ${fields}}]`;

test.each([
  [file("content: x"), file("content: y", "//a"), "/a is declared twice, and its content differs"],
  [file("content: x"), file("content: x, mode: 0600"), "its mode differs"],
  [file("content: x"), file("state: absent"), "both as a whole file and as absent"],
  [file("content: x"), file("content: x", "/a/b/c"), "/a/b/c lies under /a"],
  ["links: [{path: /a, target: x}]", file("content: x", "/a/b"), "declared as a link"],
  [service("unit: x"), file("content: y", "/etc/systemd/system/app.service"), "its content differs"],
  [service("unit: x"), service("masked: true"), "a mask would take its place"],
  [service("enabled: true"), service("enabled: false"), "both enabled and disabled"],
  [service("state: running"), service("state: stopped"), "both running and stopped"],
  [service("reads: []"), service("commands: {restart: [x]}"), "both as a systemd unit and with commands"],
  [service("commands: {restart: [x]}"), service("commands: {restart: [y]}"), "two restart commands"],
  [
    "containers: [{name: web, image: a}]",
    "containers: [{name: web, image: b}]",
    "the container web is declared twice",
  ],
  [
    file("content: '{}'", "/etc/docker/daemon.json"),
    "registries: [{host: r.mesh, insecure: true}]",
    "a file to edit",
  ],
  [edit("set: {k: {l: 1}}"), edit("set: {k: {l: '1'}}"), "k.l in /a.json is given two values"],
  [edit("set: {k: 1}"), edit("set: {k: {l: 1}}"), "k.l in /a.json lies inside k"],
  [edit("set: {k: [1]}"), edit("add: {k: [2]}"), "both set whole and added to"],
  [edit("set: {k: {l: 1}}"), edit("remove: [k.l]"), "both given a value and removed"],
  [edit("set: {k: 1}"), edit("format: yaml, set: {l: 1}"), "both as json and as yaml"],
  [edit("set: {k: 1}, mode: 0600"), edit("set: {l: 1}, mode: 0644"), "differ in mode"],
  ["certificates: [{name: x}]", "secrets: [{name: x, generate: {p: {}}}]", "generated twice"],
  ["certificates: [{name: x}]", "certificates: [{name: y, issuer: x}]", "is not a CA"],
  ["needs: [b]", "needs: [a]", "needs form a cycle"],
])("%s beside %s is refused, naming both", async (a, b, message) => {
  const errors = await errorsIn(module("a", a), module("b", b));
  expect(errors).toEqual([expect.stringContaining(message)]);
  expect(errors[0]).toMatch(/module a \(site.yaml:6\).*module b \(site.yaml:12\)/);
});

test.each([
  [file("content: x"), file("content: x")],
  [file("state: absent"), file("state: absent", "/a/b")],
  ["directories: [{path: /a, mode: 0700}]", "directories: [{path: /a, owner: app}]"],
  [edit("set: {k: 1, l: 2}, add: {m: [x]}"), edit("set: {k: 1, n: 3}, add: {m: [x, y]}")],
  ["edits: [{path: /a.env, set: {K: 1}}]", "edits: [{path: /a.env, set: {K: '1'}}]"],
])("%s beside %s is accepted", async (a, b) => {
  expect(await errorsIn(module("a", a), module("b", b))).toEqual([]);
});

test("a conflict with a kept module names its entry, and a secret's value is not shown", async () => {
  const [kept] = await load(module("a", file("content: hunter1")));
  const given = await load(
    secret("s", "{k: hunter2}") + module("b", file('template: true, content: "{{ secrets.s.k }}"')),
  );
  const [error] = await errorsOf((async () => revisionOf([fromStored(storedForm(kept)), ...given]))());
  expect(error).toContain("module a (kept Module/a, spec.files[0]) and in module b (site.yaml:11)");
  expect(error).not.toContain("hunter");
});

test("a secret cannot be both given and generated", async () => {
  expect(await errorsIn(secret("x", "{}"), module("m", "certificates: [{name: x}]"))).toEqual([
    expect.stringContaining("both given and generated: in Secret/x (site.yaml:2) and in module m"),
  ]);
});

test("using another module's secret, issuer or registry implies needs, which order the modules", async () => {
  const { modules } = await render(
    module("a", file('template: true, content: "{{ secrets.db.p }}"')),
    module("b", "containers: [{name: web, image: 'r.mesh:5000/web'}]"),
    module("c", "certificates: [{name: ssl, issuer: ca}]"),
    module("d", "needs: [unknown]"),
    module("y", "secrets: [{name: db, generate: {p: {}}}]\ncertificates: [{name: ca, isCA: true}]"),
    module("z", "registries: [{host: 'r.mesh:5000', insecure: true}]"),
  );
  expect(modules.map(({ name, needs }) => [name, ...needs].join("<"))).toEqual([
    "d<unknown",
    "y",
    "a<y",
    "c<y",
    "z",
    "b<z",
  ]);
});

test("each cycle of needs is reported once, and those that only wait for one are not", async () => {
  const needs = { a: "b", b: "c", c: "b", d: "d", e: "a, d" };
  const errors = await errorsIn(
    ...Object.entries(needs).map(([name, list]) => module(name, `needs: [${list}]`)),
  );
  expect(errors).toEqual([
    expect.stringMatching(/cycle: module b .* needs c, module c .* needs b/),
    expect.stringMatching(/cycle: module d .* needs d/),
  ]);
});

test("a missing issuer blocks its module", async () => {
  const { modules } = await render(
    module("m", "certificates: [{name: root, isCA: true}, {name: a, issuer: rot}]"),
  );
  expect(modules[0].blocked).toEqual({
    reason: "MissingIssuer",
    message: expect.stringContaining("Did you mean root?"),
  });
});

test("what several modules say of one service is merged", async () => {
  const { consumers } = await render(
    module("a", `containers: [{name: web, image: i}]\n${service("reads: [{path: /a}], timeout: 5s")}`),
    module("b", "services: [{name: app.service, reads: [{path: /a}, {path: /b}], timeout: 9s}]"),
  );
  expect(consumers).toMatchObject([
    { name: "app.service", modules: ["a", "b"], reads: [{ path: "/a" }, { path: "/b" }], timeoutMs: 9000 },
    { name: "web" },
  ]);
});

test("an adopted machine holds what it finds, whatever the module says", async () => {
  const onFound = async (spec) =>
    (await render(module("m", "onFound: take"), machine("any", spec))).modules[0].onFound;
  expect([await onFound("{}"), await onFound("{adopted: true}")]).toEqual(["take", "hold"]);
});

test("several Machines, of which none is this one, give a warning", async () => {
  const { warnings } = await render(machine("a", "{}"), machine("b", "{}"));
  expect(warnings.map(shown)).toEqual([expect.stringContaining("none of the 2 Machines is named edge-7")]);
});
