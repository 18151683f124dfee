import { expect, test } from "vitest";
import { asText, module } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

const sh = (script) => ["sh", "-c", script];

/** A service that runs while its marker is there, and notes what it loaded. */
const service = (name, { start = "true", stop = "true", ...fields } = {}) => {
  const load = sh(`rm -f ${name}.up; ${start} && cp etc/${name}.conf ${name}.up`);
  const commands = {
    start: load,
    restart: load,
    stop: sh(`${stop} && rm ${name}.up`),
    status: sh(`test -e ${name}.up`),
  };
  return { name, state: "running", commands, reads: [{ path: `/etc/${name}.conf` }], ...fields };
};
const shop = (content, ...services) =>
  module("shop", { files: services.map(({ name }) => ({ path: `/etc/${name}.conf`, content })), services });
const failing = (script = "true") => ({ command: sh(`${script}; false`), timeout: "200ms" });

test("an undo starts a service that needs one which comes back after it", async () => {
  const machine = new Machine();
  const services = [
    service("web", { start: "test -e db.up" }),
    service("db", { start: "grep -q old etc/db.conf" }),
  ];
  machine.write("/db.up", "old");
  expect((await machine.apply(shop("old", ...services))).code).toBe(0);
  const { code, json } = await machine.apply(shop("new", ...services));
  expect([code, machine.read("/web.up"), machine.read("/db.up")]).toEqual([1, "old", "old"]);
  expect(json.modules[0].message).not.toContain("went wrong");
});

test("an undo does not restart a service onto a file that someone has changed meanwhile", async () => {
  const machine = new Machine();
  await machine.apply(shop("old", service("a"), service("b")));
  const health = failing("echo draft > etc/b.conf");
  const { json } = await machine.apply(shop("new", service("a", { health }), service("b")));
  expect(["/a.up", "/b.up", "/etc/b.conf"].map((path) => machine.read(path))).toEqual([
    "old",
    "new",
    "draft\n",
  ]);
  expect(json.modules[0].message).toContain("b is left running");
});

test.for(["at once", "after a good version"])("a release %s stops what an undo could not", async (when) => {
  const machine = new Machine();
  const stop = "test -e stoppable";
  expect((await machine.apply(shop("bad", service("a", { stop, health: failing() })))).code).toBe(1);
  if (when !== "at once") expect((await machine.apply(shop("good", service("a", { stop })))).code).toBe(0);

  const refused = await machine.json("release", "shop");
  expect([refused.code, machine.has("/a.up")]).toEqual([1, true]);
  expect(refused.json.disruptions).toMatchObject([{ action: "stop", done: false }]);
  machine.write("/stoppable", "");
  expect([(await machine.json("release", "shop")).code, machine.has("/a.up")]).toEqual([0, false]);
});

test.for([
  { at: "before a command reads it", first: "kill -9 $PPID", state: "Pending" },
  { at: "after all has read it", last: "kill -9 $PPID", state: "Drifted" },
])(
  "resume is not Ready over a file that was edited $at",
  async ({ first = "true", last = "true", state }) => {
    const machine = new Machine();
    const once = (script) => sh(`test -e resumed || ${script}`);
    const commands = [
      { name: "first", run: once(first) },
      { name: "copy", run: sh("cp etc/a.conf copied"), reads: [{ path: "/etc/a.conf" }] },
      { name: "last", run: once(last) },
    ];
    await machine.start(["apply", "-f", "-"], {
      input: asText(module("m", { files: [{ path: "/etc/a.conf", content: "ours" }], commands })),
    }).result;
    machine.write("/etc/a.conf", "theirs");
    machine.write("/resumed", "");
    expect((await machine.json("resume")).json.modules[0].state).toBe(state);
    expect(machine.has("/copied") && machine.read("/copied")).toBe(state === "Drifted" && "ours");
  },
);
