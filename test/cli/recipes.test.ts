import * as fs from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { loggingService, machineWith, module, recipe } from "../support/documents.ts";
import { Machine, STATE } from "../support/machine.ts";

const site = recipe("site", {
  parameters: {
    name: { type: "string" },
    port: { type: "integer", default: 80 },
    tls: { type: "boolean", default: false },
  },
  directories: [{ path: "/etc/sites" }],
  files: [
    { path: "/etc/sites/{{ params.name }}.conf", content: "listen {{ params.port }}\n" },
    { when: "params.tls", path: "/etc/sites/{{ params.name }}.tls", content: "on\n" },
  ],
  edits: [{ path: "/etc/hosts", lines: ["10.1.0.1 {{ params.name }}"] }],
  services: [
    loggingService("site-{{ params.name }}", ["/etc/sites/{{ params.name }}.conf"], {
      commands: { restart: ["sh", "-c", "echo restart {{ params.name }} >> log"] },
    }),
    loggingService("proxy", [{ path: "/etc/sites/{{ params.name }}.tls", onChange: "reload" }]),
  ],
});
const sites = module("sites", {
  use: [{ recipe: "site", forEach: "machine.vars.sites", with: "{{ item }}" }],
});
const withSites = (...list) => [site, sites, machineWith({ sites: list })];
const [A, B, C] = [{ name: "a" }, { name: "b", port: 81, tls: true }, { name: "c" }];

const writtenOut = (list) => {
  const sorted = list.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  return module("sites", {
    directories: [{ path: "/etc/sites" }],
    files: sorted.flatMap(({ name, port = 80, tls }) => [
      { path: `/etc/sites/${name}.conf`, content: `listen ${port}\n` },
      ...(tls ? [{ path: `/etc/sites/${name}.tls`, content: "on\n" }] : []),
    ]),
    edits: sorted.map(({ name }) => ({ path: "/etc/hosts", lines: [`10.1.0.1 ${name}`] })),
    services: sorted.flatMap(({ name }) => [
      loggingService(`site-${name}`, [`/etc/sites/${name}.conf`], {
        commands: { restart: ["sh", "-c", `echo restart ${name} >> log`] },
      }),
      loggingService("proxy", [{ path: `/etc/sites/${name}.tls`, onChange: "reload" }]),
    ]),
  });
};

async function applied(documents, ...args) {
  const machine = new Machine();
  const result = await machine.apply(documents, ...args);
  expect(result.code, result.output).toBe(0);
  machine.takeLog();
  return machine;
}

/** The ledger, without what names the kept documents and counts the runs. */
function ledgerOf(machine) {
  const { documents: _, sequence: __, ...rest } = JSON.parse(machine.read(`${STATE}/ledger.json`)).body;
  return rest;
}

describe("a list", () => {
  const item = fc.record({
    name: fc.stringMatching(/^[a-e]{1,2}$/),
    port: fc.integer({ min: 1, max: 9 }),
    tls: fc.boolean(),
  });
  const orders = fc
    .uniqueArray(item, { selector: ({ name }) => name, minLength: 3, maxLength: 6 })
    .chain((list) => fc.tuple(fc.constant(list), fc.shuffledSubarray(list, { minLength: list.length })));
  const uses = (list) => [
    site,
    module("sites", { use: list.map((each) => ({ recipe: "site", with: each })) }),
  ];
  const literal = (list) => [site, module("sites", { use: [{ ...sites.spec.use[0], forEach: list }] })];

  test.each(fc.sample(orders, { seed: 17, numRuns: 3 }).map((pair, index) => [index, ...pair]))(
    "gives the machine of its entries written out, and in another order changes nothing (%i)",
    async (index, list, shuffled) => {
      const form = [(each) => withSites(...each), uses, literal][index];
      const [machine, plain] = await Promise.all([applied(form(list)), applied(writtenOut(list))]);
      expect(machine.snapshot()).toEqual(plain.snapshot());
      const [files, ledger] = [machine.snapshot(), ledgerOf(machine)];
      const changed = (each) => form(each.map((own) => ({ ...own, port: 100 })));
      const [one, other] = await Promise.all([machine.plan(changed(list)), machine.plan(changed(shuffled))]);
      expect(one.json.approval).toMatch(/^\w{12}$/);
      expect(other.json).toEqual(one.json);

      for (const order of [shuffled, list.toReversed()]) {
        const again = await machine.apply(form(order));
        expect([again.code, again.json.changes, again.json.disruptions]).toEqual([0, [], []]);
      }
      expect([machine.snapshot(), ledgerOf(machine), machine.takeLog()]).toEqual([files, ledger, []]);
      const swap = await machine.plan(writtenOut(list));
      expect([swap.json.changes, swap.json.disruptions]).toEqual([[], []]);
    },
  );

  test("disturbs only the readers of the item that changes, and releases only the one that goes", async () => {
    const machine = await applied(withSites(A, B, C));
    await machine.apply(machineWith({ sites: [C, { ...B, port: 82 }, A] }));
    expect([machine.takeLog(), machine.read("/etc/sites/b.conf")]).toEqual([["restart b"], "listen 82\n"]);

    const removed = await machine.apply(machineWith({ sites: [{ ...B, port: 82 }, C] }));
    expect(removed.code).toBe(0);
    expect(fs.readdirSync(machine.path("/etc/sites")).toSorted()).toEqual(["b.conf", "b.tls", "c.conf"]);
    expect(machine.read("/etc/hosts")).toMatch(/NAS\n10.1.0.1 b\n10.1.0.1 c\n$/);
    expect(machine.takeLog().filter((line) => line !== "restart a")).toEqual([]);
  });
});
