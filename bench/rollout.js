// The pure rollout alone, over up to 50,000 pretend machines.
import { loadLab } from "./lab.js";
import { median } from "./measure.js";

const SIZES = [500, 5000, 50_000];

export async function run() {
  const { World, decide } = await loadLab("../../rollout/world.ts");
  const rows = SIZES.map((size) => {
    const world = new World(size, { maxUnavailable: "10%" }, false);
    const times = [];
    world.publish("restart");
    do {
      const facts = world.facts();
      const began = performance.now();
      decide(facts);
      times.push(performance.now() - began);
      world.control();
      for (const machine of world.machines) world.work(machine);
      if (world.disrupted().length > size / 10) throw new Error("The budget was exceeded.");
    } while (world.phase() === "Updating");
    if (world.phase() !== "Updated") throw new Error("The rollout stalled.");
    return { machines: size, decisions: times.length, "ms a decision": +median(times).toFixed(1) };
  });
  console.table(rows);
}
