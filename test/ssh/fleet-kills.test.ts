import { join } from "node:path";
import { expect, test } from "vitest";
import { Site, states } from "./fleet-support.ts";

const APPLY = ["apply", "-f", "site", "--canary", "1", "--json"];
const soon = (look) => expect.poll(look, { timeout: 120_000 });

test("killed after any request, the next command converges within the budget, and restarts each once", async () => {
  const site = new Site("a", "b");
  await site.declare(site.app("v0")).apply();
  const node = ["--require", join(import.meta.dirname, "kill-at-request.cjs")];
  let kills = 0;
  for (let hasEnded = false; !hasEnded; kills++) {
    const version = `v${kills + 1}`;
    site.declare(site.app(version)).takeLog();
    const first = await site.start(APPLY, { node, env: { KILL_AT_REQUEST: String(kills + 1) } }).result;
    hasEnded = first.signal !== "SIGKILL";
    const last = hasEnded ? first : await site.run(...APPLY);
    expect([version, last.code, site.takeLog().toSorted()]).toEqual([
      version,
      0,
      [`${version} a`, `${version} b`],
    ]);
  }
  expect(kills).toBeGreaterThan(6);
});

test("Ctrl-C names the machine at work, and a second operator waits for it", async () => {
  const site = new Site("a", "b");
  site.declare(site.app("v1")).hold();
  const first = site.start(APPLY);
  await soon(site.log).toEqual(["v1 a"]);
  const second = site.start(APPLY);
  await soon(() => second.text.stderr).toContain("a is busy");
  first.child.kill("SIGINT");
  await soon(() => first.text.stderr).toContain("Interrupted. a will finish the change under way");
  const impatient = await site.apply("--lock-wait", "0", "-l", "b");
  expect([impatient.code, site.log()]).toEqual([1, ["v1 a"]]);
  site.letGo();
  expect(states(await second.result)).toEqual({ a: "Ready", b: "Ready" });
  expect(site.log()).toEqual(["v1 a", "v1 b"]);
});

test("after a dropped link the outcome is fetched; until it can be, it is unknown and uses the budget", async () => {
  const site = new Site("a", "b");
  site.declare(site.app("v1")).hold();
  const first = site.start(APPLY);
  await soon(site.log).toEqual(["v1 a"]);
  site.ssh.cut("a");
  await soon(() => first.text.stderr).toContain("a: the link dropped");
  site.letGo();
  expect(states(await first.result)).toEqual({ a: "Ready", b: "Ready" });
  expect(site.takeLog()).toEqual(["v1 a", "v1 b"]);

  site.declare(site.app("v2")).hold();
  const second = site.start(["apply", "-f", "site", "--json"], { env: { LIGHTFOOT_SSH_TIMEOUT: "4s" } });
  await soon(site.log).toEqual(["v2 a"]);
  site.ssh.setDown("a");
  site.ssh.cut("a");
  const lost = await second.result;
  expect([lost.code, states(lost)]).toEqual([1, { a: "Unknown", b: "Pending" }]);
  site.letGo();
  expect((await site.apply()).json.machines[1]).toMatchObject({
    state: "Pending",
    reason: "BudgetExhausted",
  });
  site.ssh.setDown("a", false);
  expect(states(await site.apply())).toEqual({ a: "Ready", b: "Ready" });
  expect(site.takeLog()).toEqual(["v2 a", "v2 b"]);
});
