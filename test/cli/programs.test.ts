// Under --root a unit's action is only shown, which is enough to see what a Program says. The lab runs them.
import { readFileSync } from "node:fs";
import { load } from "js-yaml";
import { expect, test } from "vitest";
import { fromStored } from "../../src/config/documents/stored.ts";
import { inferFormat } from "../../src/formats/index.ts";
import { shippedCatalog, withFolders } from "../../src/config/programs/index.ts";
import { syntaxOfEdit } from "../../src/config/kinds/edits.ts";
import { lightfoot } from "../support/cli.ts";
import { disruptionsOf, module, programDocument } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

const file = (path, content = "a\n") => module("it", { files: [{ path, content }] });
const APP = programDocument("app", {
  units: [{ name: "app@{site}", vars: { folder: "/etc/app/{site}" } }],
  reads: [
    { path: "{folder}/*.conf", format: "ini", dialect: "plain", onChange: "reload" },
    { path: "{folder}/*.conf", keys: ["port"] },
  ],
});
const app = (set, path = "/etc/app/east/main.conf") =>
  module("it", { onFound: "take", edits: [{ path, set: { main: set } }] });

test("the catalogue is listed, and each entry is printed as it is written and means what was built", async () => {
  const { programs } = (await lightfoot(["programs", "--json"])).json;
  expect((await lightfoot(["programs"])).stdout).toMatch(/^postgresql +The PostgreSQL database/m);
  for (const { name, spec } of programs) {
    const written = load(readFileSync(`catalog/programs/${name}.yaml`, "utf8"));
    expect(fromStored(JSON.stringify(written)).settings).toEqual(spec);
  }
  expect((await lightfoot(["programs", "redis"])).stdout).toBe(
    readFileSync("catalog/programs/redis.yaml", "utf8"),
  );
  expect(await lightfoot(["programs", "postgres"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("postgresql"),
  });
});

test("the catalogue gives no file another format than its path does", () => {
  const paths = shippedCatalog()
    .instances(withFolders(["/etc/postgresql/15/main/pg_hba.conf", "/etc/php/8.2/fpm/php.ini"]))
    .flatMap(({ program }) => program.reads)
    .map(({ path, names }) => (names ? `${path}/${names.replaceAll("*", "y")}` : path))
    .filter((path) => inferFormat(path) && shippedCatalog().formatOf(path));
  expect(paths.length).toBeGreaterThan(20);
  for (const path of paths)
    expect([path, syntaxOfEdit({ ...shippedCatalog().formatOf(path), path })]).toEqual([
      path,
      inferFormat(path),
    ]);
});

test.for([
  ["/etc/postgresql/17/my-shop/pg_hba.conf", "reload service:postgresql@17-my-shop.service"],
  ["/var/lib/pgsql/data/pg_hba.conf", "reload service:postgresql.service"],
  ["/var/lib/pgsql/16/data/pg_hba.conf", "reload service:postgresql-16.service"],
  ["/etc/php/8.4/fpm/pool.d/shop.conf", "reload service:php8.4-fpm.service"],
  ["/etc/php-fpm.d/shop.conf", "reload service:php-fpm.service"],
  ["/etc/httpd/conf.d/shop.conf", "reload service:httpd.service"],
  ["/etc/apache2/mods-enabled/mpm_event.conf", "restart service:apache2.service"],
  ["/etc/redis/redis-cache.conf", "restart service:redis-server@cache.service"],
  ["/etc/redis/redis.conf", "restart service:redis-server.service"],
  ["/etc/rsyslog.d/shop.conf.off", undefined],
  ["/etc/apache2/sites-available/shop.conf", undefined],
  ["/etc/postgresql/15/$(reboot)/pg_hba.conf", undefined],
])("%s calls for %s", async ([path, expected]) => {
  expect(disruptionsOf(await new Machine().plan(file(path, "a b\n")))).toEqual(expected ? [expected] : []);
});

test("a user's Program gives the format and each key's need, is remembered, and can be forgotten", async () => {
  const machine = new Machine({ "/etc/app/east/main.conf": "[main]\nport = 1\n" });
  expect((await machine.apply(app({ level: 1 }))).code).toBe(2);
  expect(disruptionsOf(await machine.apply(APP))).toEqual([]);
  expect(disruptionsOf(await machine.apply(app({ level: 1 }), "--prune"))).toEqual([
    "reload service:app@east.service",
  ]);
  expect((await machine.apply(app({ level: 1, port: 2 }))).json.disruptions).toMatchObject([
    { action: "restart", because: "main.port is read only at start" },
  ]);
  expect((await machine.json("status")).code).toBe(0);
  expect((await machine.json("release", "Program/app")).code).toBe(2);
  expect(disruptionsOf(await machine.json("release", "it", "Program/app"))).toEqual([
    "restart service:app@east.service",
  ]);
  expect(machine.read("/etc/app/east/main.conf")).toBe("[main]\nport = 1\n");
  expect(disruptionsOf(await machine.apply(file("/etc/app/east/other.conf")))).toEqual([]);
});

test("a report says what became of a Program, and which key is no longer declared", async () => {
  const machine = new Machine({ "/etc/app/east/main.conf": "[main]\nport = 1\n" });
  expect((await machine.given("apply", APP)).stdout).toContain("Program/app  added");
  await machine.apply(app({ level: 1, port: 2 }));
  expect((await machine.given("plan", app({ port: 3 }))).stdout).toContain(
    "main.conf  main.level is no longer declared",
  );
  expect((await machine.run("release", "it", "Program/app")).stdout).toContain("Program/app  forgotten");
});

test("a rollback to before a Program was given still tells that program", async () => {
  const machine = new Machine();
  await machine.apply(file("/etc/app/east/main.conf", "[main]\nlevel = 1\n"));
  await machine.apply([APP, file("/etc/app/east/main.conf", "[main]\nlevel = 2\n")]);
  expect(disruptionsOf(await machine.json("rollback", "1"))).toEqual(["reload service:app@east.service"]);
});

test("a Program replaces the catalogue's of its name, and comes before one of its unit", async () => {
  const planned = async (...documents) =>
    disruptionsOf(await new Machine().plan([...documents, file("/etc/nginx/nginx.conf")]));
  const copy = (await lightfoot(["programs", "nginx"])).stdout;
  expect(await planned(copy.replace("onChange: reload", "onChange: restart"))).toEqual([
    "restart service:nginx.service",
  ]);
  expect(await planned(programDocument("nginx", {}))).toEqual([]);
  expect(
    await planned(programDocument("mine", { units: ["nginx"], reads: [{ path: "/etc/nginx" }] })),
  ).toEqual(["restart service:nginx.service"]);
});

test("lines that are no settings, as those of a key, are never shown as names", async () => {
  const keyed = { path: "/etc/app", format: "keyvalue", dialect: "plain" };
  const program = programDocument("app", {
    units: ["app"],
    reads: [keyed, { ...keyed, keys: ["level"], onChange: "reload" }],
  });
  const files = [
    {
      path: "/etc/app/key",
      mode: "0600",
      content: "-----BEGIN KEY-----\nTheSecretItself\n-----END KEY-----\n",
    },
  ];
  const machine = new Machine();
  const result = await machine.apply([program, module("it", { files })]);
  expect(disruptionsOf(result)).toEqual(["restart service:app.service"]);
  expect(result.output).not.toMatch(/TheSecretItself/i);
});

test.for([
  ["reads: [{path: etc/app}]", "spec.reads[0].path must be an absolute path"],
  ['reads: [{path: "/etc/{site}"}]', "has a placeholder that no unit gives a value"],
  ["reads: [{path: /etc/*/app.conf}]", "may have * only in its last part"],
  ["reads: [{path: /etc/app, keys: [a]}]", "needs a format that has keys"],
  ["reads: [{path: /etc/app, format: json, dialect: php}]", "is not one of the format json"],
  ["reads: [{path: /etc/app, onChange: reboot}]", "must be restart, reload or none"],
  ["validate: app --check", "must be a list of arguments"],
  ["readBack: {refused: '[emerg'}", "must be a regular expression"],
  ["listens: {port: Port}", "must have a group"],
  ["readback: {}", "readBack"],
])("%s is refused, with its line", async ([line, words]) => {
  const input = `apiVersion: lightfoot.dev/v1\nkind: Program\nmetadata: {name: app}\nspec:\n  units: [app]\n  ${line}\n`;
  const { code, stderr } = await lightfoot(["validate", "-f", "-"], { input });
  expect([code, stderr]).toEqual([2, expect.stringContaining(words)]);
  expect(stderr).toMatch(/:6:\d+/);
});

test("two Programs of one unit are refused, and so is a reload with no unit", async () => {
  const machine = new Machine();
  const twins = ["a", "b"].map((name) => programDocument(name, { units: ["app"] }));
  expect((await machine.given("apply", twins)).stderr).toContain("app.service is also a unit of Program/a");
  const alone = programDocument("tool", { reads: [{ path: "/etc/tool", onChange: "reload" }] });
  expect((await machine.given("apply", alone)).stderr).toContain("needs onChange: none");
  expect(machine.has("/var/lib/lightfoot")).toBe(false);
});
