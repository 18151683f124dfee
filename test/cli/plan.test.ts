import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { lightfoot } from "../support/cli.ts";
import { asText, disruptionsOf, loggingService, module, secret } from "../support/documents.ts";
import { Machine, scratchFolder } from "../support/machine.ts";

const web = (port, onChange = "restart") =>
  module("web", {
    files: [{ path: "/etc/web.conf", content: `user = www\nport = ${port}\n` }],
    services: [loggingService("web", [{ path: "/etc/web.conf", onChange }])],
  });

async function withWeb() {
  const machine = new Machine();
  await machine.apply(web(80));
  writeFileSync(
    join(machine.outside, "new site.yaml"),
    asText([web(8080), module("net", { edits: [{ path: "/etc/hosts", set: { db: "10.0.0.9" } }] })]),
  );
  return {
    machine,
    plan: (env = {}) =>
      lightfoot(["plan", "-f", "new site.yaml", "--root", "root"], { cwd: machine.outside, env }),
  };
}

test("the plan groups by module, puts each restart beside its reason, and ends with what to run", async () => {
  const { machine, plan } = await withWeb();
  const before = machine.snapshot({ withState: true });
  expect(await plan()).toMatchObject({
    code: 0,
    stdout: `net  Pending
  ~ /etc/hosts
      + db: "10.0.0.9"

web  Pending
  ~ /etc/web.conf
        user = www
      - port = 80
      + port = 8080
  ! restart web  because /etc/web.conf changed

Plan: 2 to update; 1 restart (level restart). 2 modules: 2 Pending.
Next: lightfoot apply -f 'new site.yaml' --root root
`,
  });
  expect(machine.snapshot({ withState: true })).toEqual(before);
});

test("colour is for terminals, and NO_COLOR wins", async () => {
  const { plan } = await withWeb();
  expect((await plan({ FORCE_COLOR: "1" })).stdout).toContain("\x1b[32m+ port = 8080\x1b[39m");
  expect((await plan({ FORCE_COLOR: "1", NO_COLOR: "1" })).stdout).not.toContain("\x1b");
});

test("what a file holds cannot drive the terminal", async () => {
  const machine = new Machine({ "/etc/web.conf": "\x1b[2Jgone\rback\n" });
  expect((await machine.given("plan", web(80))).stdout).toContain(String.raw`- \u{1b}[2Jgone\rback`);
});

test("a plan and a dry run leave a fresh machine untouched", async () => {
  const machine = new Machine();
  const before = machine.snapshot({ withState: true });
  const generating = module("db", {
    secrets: [{ name: "db", generate: { password: {} } }],
    files: [{ path: "/etc/db", template: true, content: "{{ secrets.db.password }}" }],
  });
  const planned = await machine.plan(generating);
  expect(planned.json.changes).toMatchObject([
    { resource: "secret:db" },
    { resource: "file:/etc/db", knownAfterApply: true },
  ]);
  expect((await machine.apply(generating, "--dry-run")).json).toEqual(planned.json);
  expect([(await machine.run("status")).stdout, machine.snapshot({ withState: true })]).toEqual([
    "This machine has no modules.\n",
    before,
  ]);
});

test.each([
  [[], web(81), 0],
  [["--exit-code"], web(80), 0],
  [["--exit-code"], web(81), 3],
  [["--allow", "reload"], web(81), 3],
  [["--allow", "reload"], web(81, "reload"), 0],
  [[], module("motd", { files: [{ path: "/etc/motd", content: "x" }] }), 0],
  [["--allow", "cutover"], module("motd", { files: [{ path: "/etc/motd", content: "x" }] }), 3],
])("exit code of plan %j, case %#", async (flags, documents, code) => {
  expect((await (await withWeb()).machine.plan(documents, ...flags)).code).toBe(code);
});

describe("plan --from", () => {
  function compare(from, to, ...flags) {
    const cwd = scratchFolder();
    writeFileSync(join(cwd, "old.yaml"), asText(from));
    writeFileSync(join(cwd, "new.yaml"), asText(to));
    return lightfoot(["plan", "--from", "old.yaml", "-f", "new.yaml", "--json", ...flags], { cwd });
  }
  const site = (values, debug) => [
    secret("shared", values),
    module("db", {
      secrets: [{ name: "db", generate: { password: {} } }],
      files: [
        { path: "/etc/db.conf", template: true, content: "{{ secrets.shared.a }} {{ secrets.db.password }}" },
      ],
      edits: [
        {
          path: "/etc/docker/daemon.json",
          set: debug === undefined ? { labels: [] } : { labels: [], debug },
        },
      ],
      services: [{ name: "db.service", reads: [{ path: "/etc/db.conf" }] }],
    }),
  ];

  test("sees that an unused key disturbs nothing", async () => {
    const { code, json } = await compare(
      site({ a: "1" }),
      site({ a: "1", b: "2" }),
      "--allow",
      "none",
      "--exit-code",
    );
    expect([code, json.changes]).toEqual([0, []]);
  });

  test("gates a restart, with no machine", async () => {
    const result = await compare(site({ a: "1" }, true), site({ a: "2" }), "--allow", "reload");
    expect([result.code, disruptionsOf(result)]).toEqual([
      3,
      ["restart service:db.service", "reload service:docker.service"],
    ]);
  });

  test("releases a module that only the old set has", async () => {
    expect((await compare([web(80), secret("s", {})], secret("s", {}))).json.changes).toMatchObject([
      { module: "web", action: "delete" },
    ]);
  });
});
