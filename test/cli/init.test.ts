import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { module } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

const UNITS = "/etc/systemd/system";
const INSTALL = "[Install]\nWantedBy=multi-user.target\n";

function livedIn() {
  const machine = new Machine({
    "/etc/app/app.conf": "\ufeffa = {{ b }}\r\nno last newline",
    "/etc/app/sub/logo": Buffer.from([0, 255, 1]),
    [`${UNITS}/app.service`]: `[Service]\nExecStart=/bin/app -c /etc/app/app.conf\n${INSTALL}`,
    "/usr/lib/systemd/system/vendor.service": `[Service]\nExecStart=/bin/vendor\n${INSTALL}`,
    "/usr/lib/systemd/system/partly.service": `[Service]\nExecStart=/bin/partly\n${INSTALL}Alias=other.service\n`,
    [`${UNITS}/vendor.service.d/10-nice.conf`]: "[Service]\nNice=5\n",
  });
  machine.write("/etc/app/key", "hunter2\n", 0o600);
  machine.link("/etc/app/current", "sub");
  machine.link(`${UNITS}/masked.service`, "/dev/null");
  machine.link(`${UNITS}/multi-user.target.wants/app.service`, `${UNITS}/app.service`);
  machine.link(`${UNITS}/multi-user.target.wants/partly.service`, "/usr/lib/systemd/system/partly.service");
  execFileSync("mkfifo", [machine.path("/etc/app/pipe")]);
  return machine;
}

const init = (machine, ...args) => machine.start(["init", ...args], { cwd: machine.outside }).result;

test("the first apply changes nothing, and the module then makes the same on another machine", async () => {
  const machine = livedIn();
  const before = machine.snapshot({ withState: true });
  const units = ["app", "vendor", "masked.service", "partly"].flatMap((unit) => ["--unit", unit]);
  const result = await init(machine, "first", "--path", "/etc/app/", ...units);
  expect(result.code, result.output).toBe(0);
  expect(machine.snapshot({ withState: true })).toEqual(before);
  expect(result.stderr).toMatch(
    /\/etc\/app\/pipe is left out[^]*partly.service has only some[^]*may hold secrets: \/etc\/app\/key/,
  );
  expect(result.output).not.toContain("hunter2");

  const file = join(machine.outside, "first.yaml");
  const { spec } = parse(readFileSync(file, "utf8"));
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(spec.services).toEqual([
    {
      name: "app.service",
      enabled: true,
      reads: [{ path: "/etc/app/app.conf" }],
      unit: machine.read(`${UNITS}/app.service`),
    },
    { name: "vendor.service", enabled: false, dropins: { "10-nice.conf": "[Service]\nNice=5\n" } },
    { name: "masked.service", masked: true },
    { name: "partly.service" },
  ]);
  const { json } = await machine.json("apply", "-f", file);
  expect(json).toMatchObject({ modules: [{ state: "Ready" }], changes: [], disruptions: [] });

  const other = new Machine();
  await other.run("apply", "-f", file);
  machine.remove("/etc/app/pipe");
  const app = (each) => Object.entries(each.snapshot()).filter(([path]) => /app/.test(path));
  expect(app(other)).toEqual(app(machine));
});

test("a file in a private folder is sensitive, and the whole of a shared file gets the usual warning", async () => {
  const machine = new Machine({ "/private/token": "t" });
  chmodSync(machine.path("/private"), 0o700);
  const { stdout, stderr } = await init(
    machine,
    "a",
    "--path",
    "/private/token",
    "--path",
    "/etc/hosts",
    "-o",
    "-",
  );
  expect(parse(stdout).spec.files.map(({ sensitive }) => sensitive)).toEqual([true, undefined]);
  expect(stderr).toMatch(/warning: .*\/etc\/hosts[^]*edits/);
});

test("what cannot be declared is refused, and no file is written or replaced", async () => {
  const machine = livedIn();
  await machine.apply(module("hosts", { edits: [{ path: "/etc/hosts", set: { a: "10.0.0.1" } }] }));
  writeFileSync(join(machine.outside, "there.yaml"), "mine");
  for (const [args, message] of [
    [["a"], "needs something to declare"],
    [["a", "--path", "/gone", "--unit", "gone"], /\/gone does not exist\n.*no unit gone.service/],
    [["a", "--path", "/etc/app/pipe"], "is a pipe"],
    [["a", "--path", "etc/motd"], "not an absolute path"],
    [["a", "--path", "/"], "/ is the whole machine"],
    [["a", "--container", "web"], "cannot be used with --root"],
    [["a", "--path", "/etc/hosts"], "Module/hosts"],
    [["a b", "--path", "/etc/motd"], "metadata.name must be"],
    [["hosts", "--path", "/etc/motd"], "has a module hosts already"],
    [["there", "--path", "/etc/motd"], "there.yaml is there already"],
  ]) {
    const { code, stderr } = await init(machine, ...args);
    expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
  }
  expect(existsSync(join(machine.outside, "a.yaml"))).toBe(false);
  expect(readFileSync(join(machine.outside, "there.yaml"), "utf8")).toBe("mine");
});

test("a unit's file is declared once, when a path or another unit brings it too", async () => {
  const machine = livedIn();
  machine.write(`${UNITS}/job@.service`, `[Service]\nExecStart=/bin/job %i\n${INSTALL}`);
  for (const args of [
    ["--path", UNITS, "--unit", "app", "--unit", "vendor", "--unit", "masked"],
    ["--unit", "job@", "--unit", "job@one"],
  ]) {
    const { code, stdout, stderr } = await init(machine, "a", ...args, "-o", "-");
    expect(code, stderr).toBe(0);
    expect(stdout.match(/ExecStart=\/bin\/job/g)).toHaveLength(1);
  }
});

test("an odd name in a folder is left out, and a named link says that it is not followed", async () => {
  const machine = new Machine({ "/etc/app/ok": "", "/etc/app/new\nline": "" });
  writeFileSync(Buffer.concat([Buffer.from(machine.path("/etc/app/x")), Buffer.from([255])]), "");
  machine.link("/etc/current", "motd");
  const { stdout, stderr } = await init(
    machine,
    "a",
    "--path",
    "/etc/app",
    "--path",
    "/etc/current",
    "-o",
    "-",
  );
  expect(parse(stdout).spec.files.map(({ path }) => path)).toEqual(["/etc/app/ok"]);
  expect(stderr.match(/is left out: it is named with characters/g)).toHaveLength(2);
  expect(stderr).toContain("/etc/current is a link");
});

test("a file with tabs is written as a block, which reads back exactly", async () => {
  const texts = ["Syslog\t\tyes\n\tindented\n", "\tfirst\n\t\nlast\t", " a\n\tb\n\n", "\n\ta\n"];
  const machine = new Machine(Object.fromEntries(texts.map((text, index) => [`/etc/app/${index}`, text])));
  const { stdout } = await init(machine, "tabs", "--path", "/etc/app", "-o", "-");
  expect(stdout).toMatch(/content: \|\n +Syslog\t\tyes\n/);
  expect(parse(stdout).spec.files.map(({ content }) => content)).toEqual(texts);
});
