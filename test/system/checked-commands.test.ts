// Commands with a check, a user, declared writes, or something to do on release.
import { chmodSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { disruptionsOf, loggingService, module, secret, statesOf } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

const sh = (script) => ["sh", "-c", script];
const making = (name, more = {}) => ({
  name,
  run: sh(`echo ${name} >> log; touch ${name}`),
  check: ["test", "-e", name],
  ...more,
});
const site = (commands, more = {}) => module("m", { commands, ...more });

async function applied(machine, documents, code = 0, ...args) {
  const result = await machine.apply(documents, ...args);
  expect(result.code, result.output).toBe(code);
  return { ...result, log: machine.takeLog() };
}

test("it runs only when its check fails, and a later failure is drift", async () => {
  const machine = new Machine({ "/there": "" });
  const documents = site([making("db"), making("there")]);
  const plan = await machine.given("plan", documents);
  expect(plan.stdout).toMatch(/\+ command db +run, because its check fails/);
  expect(plan.stdout).toContain("command there  run if its check fails by then");
  expect((await applied(machine, documents)).log).toEqual(["db"]);
  expect((await applied(machine, site([making("db", { environment: { A: "b" } })]))).log).toEqual([]);

  machine.remove("/db");
  expect((await machine.json("status")).json.modules).toMatchObject([
    { state: "Drifted", message: "someone else changed what command db checks" },
  ]);
  expect((await machine.json("apply")).code).toBe(3);
  expect((await machine.json("force", "m")).code).toBe(0);
  expect(machine.takeLog()).toEqual(["db"]);
  machine.remove("/db");
  const reverting = site([making("db", { environment: { A: "b" } })], { onDrift: "revert" });
  expect((await applied(machine, reverting)).log).toEqual(["db"]);
});

test("a check that still fails undoes the module, and one that hangs blocks it", async () => {
  const machine = new Machine();
  const files = [{ path: "/etc/new", content: "" }];
  const { json } = await applied(
    machine,
    site([making("db", { check: sh("echo nope; exit 3") })], { files }),
    1,
  );
  expect(json.modules[0].message).toBe("command db ran, and then its check exited 3:\nnope");
  expect(machine.has("/etc/new")).toBe(false);
  const hung = await applied(machine, site([making("db", { check: ["sleep", "60"], timeout: "50ms" })]), 3);
  expect([hung.json.modules[0].reason, hung.log]).toEqual(["StatusUnknown", []]);
});

test("a check that the same apply brings, or whose reads change, is asked again after the writes", async () => {
  const machine = new Machine();
  const named = (name, comment = "") =>
    site(
      [
        {
          name: "set",
          run: sh("echo set >> log; head -1 etc/name > live"),
          check: ["./is"],
          reads: [{ path: "/etc/name" }],
        },
      ],
      {
        files: [
          { path: "/is", mode: "0755", content: "#!/bin/sh\nhead -1 etc/name | cmp -s - live\n" },
          { path: "/etc/name", content: `${name}\n${comment}` },
        ],
      },
    );
  machine.write("/live", "a\n");
  expect((await machine.given("plan", named("a"))).stdout).toContain("run if its check fails by then");
  const first = await applied(machine, named("a"));
  expect([first.log, first.json.changes.map(({ resource }) => resource)]).toEqual([
    [],
    ["file:/is", "file:/etc/name"],
  ]);
  expect((await applied(machine, named("a", "# note"))).log).toEqual([]);
  expect((await applied(machine, named("b"))).log).toEqual(["set"]);
});

test("what found sees holds the module until it is taken", async () => {
  const machine = new Machine({ "/theirs": "" });
  const documents = site([making("role", { found: ["test", "-e", "theirs"] })]);
  const held = await applied(machine, documents, 3);
  expect([statesOf(held), held.log]).toEqual([{ m: "Held" }, []]);
  expect((await applied(machine, documents, 0, "--take")).log).toEqual(["role"]);
});

test("commands run before the services, or after the one that they name, whose being down is no drift", async () => {
  const machine = new Machine();
  const server = {
    name: "server",
    state: "running",
    commands: {
      start: sh("echo start >> log; touch up"),
      stop: sh("echo stop >> log; rm up"),
      status: ["test", "-e", "up"],
    },
  };
  const late = making("late", {
    after: "server",
    check: sh("test -e up -a -e late"),
    onRelease: sh("echo unlate >> log"),
  });
  const early = making("early", { onRelease: sh("echo unearly >> log") });
  const documents = site([late, early, making("kernel", { live: true })], { services: [server] });
  const first = await applied(machine, documents);
  expect(first.log).toEqual(["early", "start", "late"]);
  expect(first.json.changes.find(({ resource }) => resource === "command:kernel").skipped).toBe(true);
  machine.remove("/up");
  expect((await applied(machine, documents)).log).toEqual(["start"]);
  expect((await machine.json("release", "m")).code).toBe(0);
  expect(machine.takeLog()).toEqual(["unlate", "stop", "unearly"]);
  expect((await machine.apply(site([late]))).output).toContain("names no service or container");
});

test("onRelease takes back only what ran: on a rename, on an undo, and with an approval if the module is left out", async () => {
  const machine = new Machine({ "/there": "" });
  const undoable = (file, name = file) =>
    making(file, { name, onRelease: sh(`echo un${file} >> log; rm ${file}`) });
  const failing = { name: "fails", run: ["false"] };
  expect((await applied(machine, site([undoable("a"), undoable("there"), failing]), 1)).log).toEqual([
    "a",
    "una",
  ]);
  await applied(machine, site([undoable("a"), undoable("there")]));
  expect((await applied(machine, site([undoable("a", "renamed")]))).log).toEqual([]);
  expect((await applied(machine, site([{ ...undoable("a", "changed"), cwd: "/" }]))).log).toEqual([
    "una",
    "a",
  ]);

  const other = module("other", {});
  const waiting = await applied(machine, other, 3, "--prune");
  expect([statesOf(waiting).m, waiting.log]).toEqual(["AwaitingApproval", []]);
  expect((await applied(machine, other, 0, "--prune", "--approve", waiting.json.approval)).log).toEqual([
    "una",
  ]);
  expect([machine.has("/a"), machine.has("/there")]).toEqual([false, true]);
});

test("writes name their readers first, order the commands, and restart only for changed bytes", async () => {
  const machine = new Machine();
  const app = (source) =>
    site(
      [
        {
          name: "pack",
          run: sh("echo pack >> log; cp built packed"),
          reads: [{ path: "/built" }],
          writes: ["/packed"],
        },
        {
          name: "build",
          run: sh("echo build >> log; head -1 src > built"),
          reads: [{ path: "/src" }],
          writes: ["/built"],
        },
      ],
      { files: [{ path: "/src", content: source }], services: [loggingService("app", ["/packed"])] },
    );
  expect((await applied(machine, app("1\n"))).log).toEqual(["build", "pack", "restart app"]);
  const same = await applied(machine, app("1\n# note\n"));
  expect([same.log, disruptionsOf(same)]).toEqual([["build"], []]);

  const waiting = await applied(machine, app("2\n"), 3, "--allow", "none");
  expect([waiting.log, waiting.json.disruptions]).toMatchObject([
    [],
    [{ target: "service:app", action: "restart", because: "command pack may change /packed" }],
  ]);
  const approved = await applied(
    machine,
    app("2\n"),
    0,
    "--allow",
    "none",
    "--approve",
    waiting.json.approval,
  );
  expect(approved.log).toEqual(["build", "pack", "restart app"]);
  expect((await applied(machine, app("3\n"), 3, "--allow", "none")).log).toEqual([]);
});

test("a command that outlives a killed run is waited for, and not repeated if its check then passes", async () => {
  const machine = new Machine();
  const run = sh(
    "while [ ! -s var/lib/lightfoot/running ]; do sleep 0.02; done; kill -9 $PPID; sleep 1; echo db >> log; touch db",
  );
  expect((await machine.apply(site([making("db", { run })]))).signal).toBe("SIGKILL");
  expect(statesOf(await machine.json("apply"))).toEqual({ m: "Ready" });
  expect(machine.takeLog()).toEqual(["db"]);
});

test("user, cwd and stdin give it the account's home and a clean environment, and show no secret", async () => {
  const [uid, gid] = process.getuid() === 0 ? [4321, 4321] : [process.getuid(), process.getgid()];
  const machine = new Machine({ "/etc/passwd": `app:x:${uid}:${gid}::/srv:/bin/sh\n`, "/srv/seen": "" });
  chmodSync(machine.outside, 0o755);
  chmodSync(machine.path("/srv/seen"), 0o666);
  const command = {
    name: "who",
    run: sh('echo "$(id -u) $USER $HOME $PWD [$OURS] $ODD $(cat)" > seen'),
    user: "app",
    cwd: "/srv",
    environment: { ODD: "a  'b' ${c} \\n #" },
    stdin: "{{ secrets.db.password }}",
    template: true,
  };
  const documents = [secret("db", { password: "hunter2-hunter2" }), site([command])];
  const input = documents.map((each) => JSON.stringify(each)).join("\n---\n");
  const result = await machine.start(["apply", "-f", "-", "--verbose"], { input, env: { OURS: "x" } }).result;
  expect(result.code, result.output).toBe(0);
  expect(result.output).not.toContain("hunter2");
  const home = machine.path("/srv");
  expect(machine.read("/srv/seen")).toBe(`${uid} app ${home} ${home} [] a  'b' \${c} \n # hunter2-hunter2\n`);
  const unknown = await applied(machine, site([{ name: "who", run: ["true"], user: "nobody-here" }]), 3);
  expect(unknown.json.modules[0].reason).toBe("UnknownAccount");
});

test("commands that the released version has run do not run again", async () => {
  const machine = new Machine(
    JSON.parse(readFileSync(new URL("../released/ad265a1-commands.json", import.meta.url), "utf8")),
  );
  expect(machine.takeLog()).toEqual(["ran", "ran again"]);
  const { code, json } = await machine.json("apply");
  expect([code, json.changes, machine.takeLog()]).toEqual([0, [], []]);
});
