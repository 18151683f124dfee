import { createServer } from "node:http";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { asText, loggingService, module, statesOf } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

/** A real process, which notes what it loaded, and dies a moment after it has loaded "crash". */
const DAEMON = `
case $1 in
  serve) conf=$(cat etc/app.conf); echo "$conf" > loaded; echo $$ > pid
         if [ "$conf" = crash ]; then sleep 0.2; else while [ "$(cat pid 2>/dev/null)" = $$ ]; do sleep 0.1; done; exit; fi; rm pid ;;
  stop) rm -f pid ;;
  restart) rm -f pid; sh daemon.sh serve >/dev/null 2>&1 & until [ -s pid ]; do sleep 0.02; done; echo restart >> log ;;
esac`;

const served = (content, service = {}, file = {}) =>
  module("app", {
    files: [
      { path: "/etc/app.conf", content, ...file },
      { path: `/etc/app.d/${content}`, content },
    ],
    services: [
      {
        name: "app",
        state: "running",
        commands: {
          start: ["sh", "daemon.sh", "restart"],
          restart: ["sh", "daemon.sh", "restart"],
          stop: ["sh", "daemon.sh", "stop"],
          status: ["test", "-s", "pid"],
        },
        reads: [{ path: "/etc/app.conf" }],
        ...service,
      },
    ],
  });

async function serving() {
  const machine = new Machine({ "/daemon.sh": DAEMON });
  expect((await machine.apply(served("good"))).code).toBe(0);
  machine.takeLog();
  const etc = () => Object.entries(machine.snapshot()).filter(([path]) => path.startsWith("/etc"));
  const before = etc();
  const expectAsBefore = async (result, reason, restarts) => {
    expect([result.code, result.json.modules]).toMatchObject([1, [{ state: "Failed", reason }]]);
    expect([etc(), machine.read("/loaded"), machine.has("/pid"), machine.takeLog().length]).toEqual([
      before,
      "good\n",
      true,
      restarts,
    ]);
    const status = await machine.json("status");
    expect([status.code, status.json.modules]).toEqual([1, result.json.modules]);
  };
  return { machine, expectAsBefore };
}

const refusing = (path) => [
  "sh",
  "-c",
  'if grep -q bad "$0"; then echo "line 1: no good" >&2; exit 1; fi',
  path,
];

describe("a change that fails leaves the old files and a running service", () => {
  test("a file's validate", async () => {
    const { machine, expectAsBefore } = await serving();
    const inode = machine.stat("/etc/app.conf").ino;
    const result = await machine.apply(served("bad", {}, { validate: refusing("{}") }));
    await expectAsBefore(result, "ValidateFailed", 0);
    expect([result.json.modules[0].message, machine.stat("/etc/app.conf").ino]).toEqual([
      expect.stringContaining("line 1: no good"),
      inode,
    ]);
  });

  test("a service's validate", async () => {
    const { machine, expectAsBefore } = await serving();
    await expectAsBefore(
      await machine.apply(served("bad", { validate: refusing("etc/app.conf") })),
      "ValidateFailed",
      0,
    );
  });

  test("its health, after which a mended module is applied", async () => {
    const { machine, expectAsBefore } = await serving();
    const health = { command: refusing("loaded"), timeout: "1s" };
    await expectAsBefore(await machine.apply(served("bad", { health })), "HealthFailed", 2);
    expect([(await machine.apply(served("better", { health }))).code, machine.read("/loaded")]).toEqual([
      0,
      "better\n",
    ]);
  });

  test("a process that dies a moment after it starts", async () => {
    const { machine, expectAsBefore } = await serving();
    await expectAsBefore(await machine.apply(served("crash")), "NotRunning", 2);
  });

  test("a restart command that fails, which is undone with the old command", async () => {
    const { machine, expectAsBefore } = await serving();
    const { commands } = served("").spec.services[0];
    await expectAsBefore(
      await machine.apply(
        served("new", { commands: { ...commands, restart: ["sh", "-c", "rm pid; exit 7"] } }),
      ),
      "RestartFailed",
      1,
    );
  });

  test("a command that hangs is ended at its timeout", async () => {
    const { machine, expectAsBefore } = await serving();
    const result = await machine.apply(served("new", { validate: ["sleep", "600"], timeout: "2s" }));
    await expectAsBefore(result, "ValidateFailed", 0);
    expect(result.json.modules[0].message).toContain("timed out after 2s");
  });

  test("a command that does not exist", async () => {
    const { machine, expectAsBefore } = await serving();
    await expectAsBefore(
      await machine.apply(served("new", { validate: ["no-such-program"] })),
      "ValidateFailed",
      0,
    );
  });
});

test("a service that goes down is Failed in the status, and apply starts it", async () => {
  const { machine } = await serving();
  machine.remove("/pid");
  const status = await machine.json("status");
  expect([status.code, status.json.modules]).toMatchObject([1, [{ state: "Failed", reason: "NotRunning" }]]);
  expect([(await machine.run("apply")).code, machine.has("/pid")]).toEqual([0, true]);
  await machine.run("release", "app");
  expect(machine.has("/pid")).toBe(false);
});

test("health over HTTP and TCP", async () => {
  const machine = new Machine();
  const server = createServer((_, response) =>
    response.writeHead(machine.read("/etc/app.conf") === "bad" ? 503 : 200).end(),
  );
  await new Promise((resolve) => server.listen(0, "127.0.0.1", () => resolve(undefined)));
  onTestFinished(() => void server.close());
  const { port } = Object(server.address());
  const applied = async (content, probe) => {
    const services = [loggingService("app", ["/etc/app.conf"], { health: { ...probe, timeout: "1s" } })];
    return (await machine.apply(module("app", { files: [{ path: "/etc/app.conf", content }], services })))
      .json.modules[0].message;
  };
  expect(await applied("1", { http: `http://127.0.0.1:${port}/up` })).toBe("as declared");
  expect(await applied("bad", { http: `http://127.0.0.1:${port}/up` })).toContain("answered 503");
  expect(await applied("2", { tcp: port })).toBe("as declared");
  await new Promise((resolve) => server.close(resolve));
  expect(await applied("3", { tcp: port })).toContain("refused the connection");
  expect(machine.read("/etc/app.conf")).toBe("2");
});

test("modules that make one service due are undone together, key by key, and others go on", async () => {
  const machine = new Machine({ "/etc/app.json": '{"theirs": 1}\n' });
  const key = (name, spec = {}) =>
    module(name, { edits: [{ path: "/etc/app.json", set: { [name]: 1 } }], ...spec });
  const service = loggingService("app", [{ path: "/etc/app.json", keys: ["a", "b"] }], {
    validate: ["false"],
  });
  const result = await machine.apply([
    key("a", { services: [service] }),
    key("b"),
    key("c"),
    key("d", { needs: ["b"] }),
  ]);
  expect([result.code, statesOf(result)]).toEqual([
    1,
    { a: "Failed", b: "Failed", c: "Ready", d: "Blocked" },
  ]);
  expect(machine.read("/etc/app.json")).toBe('{"theirs": 1, "c": 1}\n');
});

test("an undo keeps what someone has meanwhile written to a key that the change left as it was", async () => {
  const machine = new Machine({ "/etc/app.json": "{}\n" });
  const app = (size, service) =>
    module("app", {
      edits: [{ path: "/etc/app.json", set: { size, mode: "ours" }, remove: [["debug"]] }],
      services: [loggingService("app", [{ path: "/etc/app.json", keys: ["size"] }], service)],
    });
  expect((await machine.apply(app(1))).code).toBe(0);
  const meddleAndFail = `echo '{"size": 2, "mode": "theirs", "debug": true}' > etc/app.json; false`;
  expect((await machine.apply(app(2, { validate: ["sh", "-c", meddleAndFail] }))).code).toBe(1);
  expect(JSON.parse(machine.read("/etc/app.json"))).toEqual({ size: 1, mode: "theirs", debug: true });
  expect(statesOf(await machine.apply(app(1)))).toEqual({ app: "Drifted" });
});

test("an undo keeps what someone has meanwhile written to a key that the change gave up", async () => {
  const machine = new Machine({ "/etc/app.json": "{}\n" });
  const app = (edit, service) =>
    module("app", {
      edits: [{ path: "/etc/app.json", ...edit }],
      services: [loggingService("app", [{ path: "/etc/app.json", keys: ["size"] }], service)],
    });
  expect((await machine.apply(app({ set: { size: 1 }, remove: [["debug"]] }))).code).toBe(0);
  const validate = ["sh", "-c", `echo '{"size": 2, "debug": true}' > etc/app.json; false`];
  expect((await machine.apply(app({ set: { size: 2 } }, { validate }))).code).toBe(1);
  expect(JSON.parse(machine.read("/etc/app.json"))).toEqual({ size: 1, debug: true });
});

test("a service that an undo could not stop is restarted by the next apply", async () => {
  const machine = new Machine();
  const commands = {
    start: ["touch", "running"],
    stop: ["false"],
    status: ["test", "-e", "running"],
    restart: ["sh", "-c", "echo restart >> log"],
  };
  const app = (content, service) =>
    module("app", {
      files: [{ path: "/etc/app.conf", content }],
      services: [{ name: "app", commands, reads: [{ path: "/etc/app.conf" }], ...service }],
    });
  expect((await machine.apply(app("good"))).code).toBe(0);
  const unhealthy = { state: "running", health: { command: ["false"], timeout: "1s" } };
  expect((await machine.apply(app("bad", unhealthy))).code).toBe(1);
  expect([machine.read("/etc/app.conf"), machine.takeLog()]).toEqual(["good", []]);
  expect([(await machine.apply(app("good"))).code, machine.takeLog()]).toEqual([0, ["restart"]]);
});

test("a module is applied after those that it needs", async () => {
  const machine = new Machine();
  const step = (name, needs) =>
    module(name, {
      needs,
      files: [{ path: `/etc/${name}`, content: "1" }],
      services: [loggingService(name, [`/etc/${name}`])],
    });
  const result = await machine.apply([
    step("a", ["c"]),
    step("b", []),
    step("c", ["b"]),
    step("d", ["absent"]),
  ]);
  expect([machine.takeLog(), statesOf(result).d]).toEqual([
    ["restart b", "restart c", "restart a"],
    "Blocked",
  ]);
});

describe("a second apply at the same moment", () => {
  async function holding(machine = new Machine()) {
    const validate = ["sh", "-c", "touch waiting; until [ -e go ]; do sleep 0.05; done"];
    const first = machine.start(["apply", "-f", "-"], {
      input: asText(module("a", { files: [{ path: "/etc/a", content: "1", validate }] })),
    });
    onTestFinished(() => machine.write("/go", ""));
    await vi.waitUntil(() => machine.has("/waiting"), 60_000);
    return { machine, first };
  }

  test("waits, and says for whom", async () => {
    const { machine, first } = await holding();
    const second = machine.start(["apply", "-f", "-", "--json"], {
      input: asText(module("b", { files: [{ path: "/etc/b", content: "1" }] })),
    });
    await vi.waitUntil(
      () => second.text.stderr.includes(`process ${first.child.pid} (lightfoot apply)`),
      60_000,
    );
    expect((await machine.json("status")).json.modules).toMatchObject([
      { name: "a", state: "Pending", reason: "Interrupted" },
    ]);
    machine.write("/go", "");
    expect([(await first.result).code, statesOf(await second.result)]).toEqual([
      0,
      { a: "Ready", b: "Ready" },
    ]);
  });

  test("or gives up, naming the holder", async () => {
    const { machine, first } = await holding();
    const second = await machine.run("apply", "--lock-wait", "0");
    expect([second.code, second.stderr]).toEqual([1, expect.stringContaining(`process ${first.child.pid}`)]);
    machine.write("/go", "");
    await first.result;
  });

  test("and so does secret delete", async () => {
    const machine = new Machine();
    await machine.apply(module("a", { secrets: [{ name: "old", generate: { password: {} } }] }));
    await machine.apply(module("a", {}));
    const { first } = await holding(machine);
    const second = await machine.run("secret", "delete", "old", "--lock-wait", "0");
    expect([second.code, second.stderr]).toEqual([1, expect.not.stringMatching(/waiting/i)]);
    machine.write("/go", "");
    await first.result;
  });
});
