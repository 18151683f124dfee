// A fleet's renderer with no transport. Its generated values are kept in memory.
import { fromObject } from "../../src/config/documents/stored.ts";
import { FleetRenderer, targetsOfAll } from "../../src/fleet/revisions/fleet-renderer.ts";
import { documentsOf, modulesInUse, select } from "../../src/fleet/revisions/selection.ts";
import { fingerprinter } from "../../src/model/fingerprint.ts";

const named = (specs) => Object.entries(specs).map(([name, spec]) => ({ name, spec }));

export class Site {
  /** How many revisions have been rendered. */
  renders = 0;
  held = new Map();
  facts = {};
  modules = {};
  recipes = {};
  vars = undefined;
  /** The stored pins of a rollback. */
  pins = [];
  #renderer = new FleetRenderer(fingerprinter("00".repeat(32)), (payload) => {
    this.renders++;
    return Buffer.from(JSON.stringify(payload));
  });

  constructor({ machines = { a: {} }, secrets = {}, ...rest }) {
    Object.assign(this, rest);
    this.machines = named(machines).map(({ name, spec }) => ({
      name,
      document: fromObject("Machine", { name }, { spec }),
    }));
    this.values = named(secrets).map(({ name, spec }) => ({
      document: fromObject("Secret", { name }, { stringData: spec }),
      version: name,
    }));
  }

  /** Gives the rendered pool, with each machine's revision as text, or why it has none, in `sent`. */
  async render() {
    const spec = { moduleSelector: {}, machineSelector: {}, vars: this.vars };
    const pool = { name: "all", spec, selectors: spec, recipes: named(this.recipes) };
    const [selection] = select([pool], named(this.modules), this.machines);
    const { pools } = await this.#renderer.render({
      pools: [await modulesInUse(selection, this.pins, undefined, ({ used }) => documentsOf(used))],
      roster: this.machines.map(({ document }) => document),
      values: this.values,
      store: {
        held: this.held,
        describeLoss: () => "lost",
        save: async (record) => void this.held.set(record.name, { record, lineages: {} }),
      },
      appliedBy: () => undefined,
      factsOf: (name) => this.facts[name],
    });
    const sent = Array.from(targetsOfAll(pools[0]), ([name, { payload, reason, message }]) => [
      name,
      payload ? String(payload) : `${reason}: ${message}`,
    ]);
    return { ...pools[0], sent: Object.fromEntries(sent) };
  }
}
