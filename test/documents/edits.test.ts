import { describe, expect, test } from "vitest";
import { fromStored, storedForm } from "../../src/config/documents/index.ts";
import { claimsOf, errorsIn, load, machine, module, render, revisionOf, secret } from "./support.ts";

const partsIn = async (edit, ...others) =>
  (await claimsOf(`edits: [${edit}]`, ...others)).map(({ part, key, value }) => [part ?? key, value]);
const key = (...path) => ({ type: "key", path });

test("each leaf, item and removal is a claim of its own, in the order written", async () => {
  const edit = "{path: /a.json, set: {z: {y: 1.50}, b: True}, add: {list: [x]}, remove: [debug, [a.b]]}";
  expect(await partsIn(edit)).toEqual([
    [key("z", "y"), 1.5],
    [key("b"), true],
    [{ type: "item", path: ["list"], item: "x" }, true],
    ["debug", undefined],
    [["a.b"], undefined],
  ]);
});

test("a number keeps its spelling in a format where everything is text", async () => {
  expect(await partsIn("{path: /a.env, set: {UMASK: 0027, V: 1.10}}")).toEqual([
    [key("UMASK"), "0027"],
    [key("V"), "1.10"],
  ]);
});

test("a block is named after its module, and carries the entry's permissions and check", async () => {
  expect(
    await claimsOf(`edits: [{path: /a, format: text, block: "x\\n", mode: 0600, validate: [sh, -n, "{}"]}]`),
  ).toMatchObject([
    {
      format: "text",
      part: { type: "block", name: "m" },
      permissions: { mode: 0o600 },
      validate: ["sh", "-n", "{}"],
    },
  ]);
});

test("a template gives typed values, and a whole mapping", async () => {
  const edit = `{path: /a.yaml, template: true, set: {pods: "{{ machine.vars.n }}", more: "{{ machine.vars.more }}"}}`;
  expect(await partsIn(edit, machine("a", "{vars: {n: 150, more: {k: v}}}"))).toEqual([
    [key("pods"), 150],
    [key("more", "k"), "v"],
  ]);
});

test("a secret that its format cannot hold blocks the module, and is not shown", async () => {
  const spec = `edits: [{path: /a, format: docker-env, template: true, set: {K: "{{ secrets.s.k }}"}}]`;
  const { modules } = await render(module("m", spec), secret("s", '{k: "hunter2\\nX=1"}'));
  expect(modules[0].blocked.reason).toBe("InvalidValue");
  expect(modules[0].blocked.message).not.toContain("hunter2");
});

test("a kept edit means the same", async () => {
  const documents = await load(
    module("m", "edits: [{path: /a.toml, set: {z: 1.0, a: 0x10}}, {path: /a.env, set: {Z: 010, A: 1}}]"),
  );
  const claims = (given) => JSON.stringify(revisionOf(given).modules[0].claims);
  expect(claims([fromStored(storedForm(documents[0]))])).toBe(claims(documents));
});

test("an edit tells the format to those that read keys of its file", async () => {
  const { consumers } = await render(
    module("a", "services: [{name: app, reads: [{path: /a.conf, keys: [s.k]}]}]"),
    module("b", "edits: [{path: /a.conf, format: ini, set: {s: {k: v}}}]"),
  );
  expect(consumers[0].reads[0].format).toBe("ini");
});

test.each([
  ["{path: /a.conf, set: {k: v}}", "format is required"],
  ["{path: /a.json}", "set is required, or else"],
  ["{path: /a.json, format: xml, set: {k: v}}", "format must be json, yaml"],
  ["{path: /a.json, set: {k: 0644}}", "leading zero"],
  ["{path: /a.json, set: {k: 12345678901234567890}}", "too large to be kept exactly"],
  ["{path: /a.json, lines: [x]}", "lines cannot be used"],
  ["{path: /a, format: text, set: {k: v}}", "set cannot be used"],
  ["{path: /etc/hosts, set: {db: nowhere}}", "set cannot be used"],
])("%s is refused", async (edit, error) => {
  expect(await errorsIn(module("m", `edits: [${edit}]`))).toEqual([expect.stringContaining(error)]);
});

describe("owning the whole of a shared file", () => {
  const hintFor = async (path, content, more = "") => {
    const { warnings } = await render(
      module("m", `files: [{path: ${path}, content: ${JSON.stringify(content)}${more}}]`),
    );
    expect(warnings).toMatchObject([{ message: expect.stringContaining(`owns the whole of ${path}`) }]);
    return warnings[0].hint;
  };

  test.each([
    ["/etc/docker/daemon.json", '{"log-opts": {"max-size": "10m"}, "dns": ["10.9.0.1"]}', ["key", "item"]],
    ["/etc/hosts", "# ours\n10.9.0.1 registry.mesh\n", ["key"]],
    ["/etc/resolv.conf", "nameserver 10.9.0.1\nsearch mesh\n", ["item", "item"]],
    ["/etc/ssh/sshd_config", "PasswordAuthentication no\n", ["key"]],
    ["/etc/systemd/journald.conf", "[Journal]\nStorage=persistent\n", ["key"]],
    ["/etc/environment", 'EDITOR="vi -n"\n', ["key"]],
    ["/etc/fstab", "# disks\r\n/dev/sdb /data ext4 defaults 0 2\r\n", ["line"]],
  ])("%s shows an edit that can be pasted", async (path, content, types) => {
    const hint = await hintFor(path, content);
    const claims = await claimsOf(hint.slice(hint.indexOf("edits:")));
    expect(claims.map((claim) => [claim.path, claim.part.type])).toEqual(types.map((type) => [path, type]));
  });

  test.each([
    ["/etc/environment", "K=hunter2\n", ", mode: 0600"],
    ["/etc/environment", "K=hunter2\n", ", sensitive: true"],
    ["/etc/shadow", "root:hunter2:::::::\n", ""],
    ["/root/.docker/config.json", '{"auths": {"r": {"auth": "hunter2"}}}', ""],
    ["/etc/docker/daemon.json", '{"hunter2', ""],
  ])("%s shows no content that is private or does not parse (%#)", async (path, content, more) => {
    const hint = await hintFor(path, content, more);
    expect(hint).toContain("edits:");
    expect(hint).not.toContain("hunter2");
  });
});
