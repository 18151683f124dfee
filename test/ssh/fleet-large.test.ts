// More machines than connections. They are pretended, since each real session is a process.
import { setImmediate as turn } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { fromObject } from "#config/documents/stored.ts";
import { Fleet } from "#ssh/fleet/index.ts";
import { hostOfMachine } from "#ssh/inventory/machines.ts";

const MACHINES = 200;

const seen = vi.hoisted(() => ({
  open: 0,
  mostOpen: 0,
  logins: 0,
  down: 0,
  mostDown: 0,
  applied: new Map(),
}));

vi.mock("#ssh/session/index.ts", async (original) => ({
  ...(await original()),
  openSession: pretendSession,
}));

async function pretendSession({ name }) {
  seen.logins++;
  seen.mostOpen = Math.max(seen.mostOpen, ++seen.open);
  await turn();
  let end;
  let isLocked = false;
  const ended = new Promise((resolve) => (end = resolve)).then(() => void seen.open--);
  const ask = async (request, given) => {
    await turn();
    isLocked ||= request === "look" && given.lock !== undefined;
    if (request === "look")
      return { facts: {}, memo: {}, isOnTrial: false, modules: [], generated: [], earlier: [] };
    if (!isLocked) throw new Error(`${name} was sent an order without its lock`);
    if (given.orders.grant) {
      seen.mostDown = Math.max(seen.mostDown, ++seen.down);
      for (let turns = 0; turns < 20; turns++) await turn();
      seen.applied.set(name, (seen.applied.get(name) ?? 0) + 1);
      seen.down--;
    }
    return answerOf(name);
  };
  return { hello: { bootId: "1" }, ended, ask, close: () => (end(), ended) };
}

function answerOf(name) {
  const plan = {
    id: name,
    level: "restart",
    levelToApprove: "restart",
    changes: 1,
    resources: [],
    disruptions: [],
  };
  const state = seen.applied.has(name)
    ? { applied: "r", grant: { number: 1, revision: "r", phase: "Done" } }
    : { plan };
  const head = { version: 1, agentVersion: "1", state: "Ready", reason: "AsDeclared", message: "" };
  const report = { version: 1, level: "none", modules: [], changes: [], disruptions: [], warnings: [] };
  return {
    target: "r",
    report: { ...head, offered: "r", modules: [], ...state },
    done: [],
    shown: { report, text: [] },
  };
}

test.each([5, "100%"])(
  "with a budget of %s, each is updated once over a few connections",
  async (maxUnavailable) => {
    Object.assign(seen, { mostOpen: 0, logins: 0, mostDown: 0, applied: new Map() });
    const names = new Set(Array.from({ length: MACHINES }, (_, index) => `web-${index}`));
    const hosts = [...names].map((name) => hostOfMachine(fromObject("Machine", { name }, { spec: {} })));
    const files = [{ path: "/etc/name", content: "{{ machine.name }}", template: true }];
    const documents = [fromObject("Module", { name: "web" }, { spec: { files } })];
    const watcher = { activity() {}, event() {}, tally() {} };
    const fleet = new Fleet({ hosts, given: names, chosen: names }, { watcher });
    const { machines } = await fleet.run({
      mode: "apply",
      site: { documents, file: [], prune: false },
      pace: { maxUnavailable },
      lockWaitMs: 0,
      text: { verbose: false },
    });
    await fleet.close();
    expect(new Set(machines.map(({ state }) => state))).toEqual(new Set(["Ready"]));
    expect([...seen.applied.values()]).toEqual(Array(MACHINES).fill(1));
    expect([seen.open, seen.mostOpen]).toEqual([0, 35]);
    expect(seen.mostDown).toBe(maxUnavailable === 5 ? 5 : 35);
    expect(seen.logins).toBeLessThanOrEqual(3 * MACHINES);
  },
);
