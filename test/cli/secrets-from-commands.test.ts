import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { valuesInOutput } from "../../src/config/documents/command-secrets.ts";
import { lightfoot } from "../support/cli.ts";
import { asText, loggingService, module, recipe, secret } from "../support/documents.ts";
import { Machine, STATE } from "../support/machine.ts";

const reading = (path, value) => ({ path, template: true, content: `{{ ${value} }}` });
const shell = (script, more = {}) => ({ name: "api", from: { command: ["sh", "-c", script], ...more } });
const LOGGED = shell("echo ran >> runs; cat values");

const app = (entry = LOGGED, motd = "one") =>
  module("app", {
    secrets: [entry],
    files: [reading("/etc/app/token", "secrets.api.token"), { path: "/etc/app.motd", content: motd }],
    services: [loggingService("app", ["/etc/app"])],
  });

/** A machine, and a folder of documents beside it. */
function siteWith(documents, values = { token: "first-t0ken", spare: "a" }) {
  const machine = new Machine();
  const folder = join(machine.outside, "site");
  fs.mkdirSync(folder);
  const write = (name, text) => fs.writeFileSync(join(folder, name), text);
  write("app.yaml", asText(documents));
  write("values", JSON.stringify(values));
  const runs = () =>
    fs.existsSync(`${folder}/runs`) ? fs.readFileSync(`${folder}/runs`, "utf8").length / 4 : 0;
  return { machine, folder, write, runs, apply: () => machine.run("apply", "-f", folder, "-v") };
}

test.each([
  ["hunter2\n", { value: "hunter2" }],
  [" two words \r\n", { value: " two words " }],
  ["line\nline\n", { value: "line\nline\n" }],
  ["{not json\n", { value: "{not json" }],
  ["[1]", { value: "[1]" }],
  ["\xff\x00\x01", { value: "\xff\x00\x01" }],
  [
    '\xef\xbb\xbf{"pin": 12345678901234567890, "db": {"v": 1.10, "keys": ["a 1\\"2"]}, "on": true, "no": null}\r\n',
    { "db.keys.0": 'a 1"2', "db.v": "1.10", on: "true", pin: "12345678901234567890" },
  ],
])("the output %j gives %j", (output, expected) => {
  expect(Object.fromEntries(valuesInOutput(output))).toEqual(expected);
});

test("only a key that is read restarts anything, and the kept values serve every later command", async () => {
  const { machine, write, runs, apply } = siteWith(app());
  const first = await apply();
  expect([first.code, machine.read("/etc/app/token"), machine.mode("/etc/app/token")]).toEqual([
    0,
    "first-t0ken",
    0o600,
  ]);
  machine.takeLog();

  write("values", JSON.stringify({ token: "first-t0ken", spare: "b" }));
  await apply();
  expect(machine.takeLog()).toEqual([]);
  write("values", JSON.stringify({ token: "second-t0ken" }));
  write("app.yaml", asText(app(LOGGED, "two")));
  const third = await apply();
  expect(machine.takeLog()).toEqual(["restart app"]);

  const later = [await machine.run("status"), await machine.run("rollback", "-v")];
  expect(later.map(({ code }) => code)).toEqual([0, 0]);
  expect([machine.read("/etc/app.motd"), machine.read("/etc/app/token"), runs()]).toEqual([
    "one",
    "second-t0ken",
    3,
  ]);
  expect([first, third, ...later].map(({ output }) => output).join()).not.toContain("t0ken");
  const stored = Object.entries(machine.snapshot({ withState: true })).flatMap(([path, text]) =>
    text.includes("t0ken") || text.includes(btoa("second-t0ken")) ? path.replace(/\/[^/]*$/, "") : [],
  );
  expect(stored).toEqual(["/etc/app", `${STATE}/secrets/documents`]);

  expect((await machine.apply(app({ name: "api", generate: { token: {} } }))).code).toBe(0);
  expect(machine.read("/etc/app/token")).toMatch(/^\w{32}$/);
});

test("validate and plan --from run nothing, and a changed command counts as a changed value", async () => {
  const [old, changed] = [siteWith(app()), siteWith(app(shell("echo ran >> runs; echo other")))];
  const [valid, same, different] = await Promise.all([
    lightfoot(["validate", "--strict", "-f", old.folder]),
    lightfoot(["plan", "--json", "--from", old.folder, "-f", old.folder]),
    lightfoot(["plan", "--json", "--from", old.folder, "-f", changed.folder]),
  ]);
  expect(valid.stdout).toBe("1 document, no errors.\n");
  expect([same.json.level, different.json.level]).toEqual(["none", "restart"]);
  expect([old.runs(), changed.runs()]).toEqual([0, 0]);
});

test.each([
  [app(shell("cat values; cat values >&2; exit 3")), /app\.yaml:1.*secrets\[0\]\.from failed: sh exited 3/s],
  [app(shell("cat values; sleep 60", { timeout: "100ms" })), /timed out after 0.1s/],
  [app(shell("yes t0ken")), /printed more than 1 MiB/],
  [app(shell("echo")), /printed nothing/],
  [app(shell(`printf '{"my t%sken": 1}' 0`)), /printed a key twice, or one that/],
  [app({ name: "api", from: { command: ["no-such-program"] } }), /no-such-program was not found/],
  [app({ ...shell("echo {{ machine.name }}"), template: true }), /cannot be in a Recipe, be a template/],
  [app({ ...LOGGED, when: "true" }), /or have when or forEach/],
  [recipe("api", { secrets: [LOGGED] }), /Recipe\/api: .*cannot be in a Recipe/],
  [app({ ...LOGGED, generate: { token: {} } }), /either generate or from/],
  [[app(), secret("api", {})], /Secret\/api is declared twice/],
])("a bad command or entry changes nothing, and shows no output: %#", async (documents, message) => {
  const { machine, apply, runs } = siteWith(documents);
  const before = machine.snapshot({ withState: true });
  const { code, output } = await apply();
  expect([code, runs()]).toEqual([2, 0]);
  expect(output).toMatch(message);
  expect(output).not.toContain("t0ken");
  expect(machine.snapshot({ withState: true })).toEqual(before);
});
