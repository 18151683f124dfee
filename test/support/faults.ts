import { readFileSync } from "node:fs";
import { join } from "node:path";
import { asText } from "./documents.ts";

const PRELOAD = join(import.meta.dirname, "faults.cjs");

/** Runs a command under the faults that `faults.cjs` describes. */
export function withFaults(machine, args, documents, env, wrapper = []) {
  const given = documents ? ["-f", "-"] : [];
  return machine.start([...args, ...given, "--json"], {
    input: asText(documents ?? []),
    env,
    wrapper,
    node: ["--require", PRELOAD],
  }).result;
}

/** The steps of an unbroken run, as the kills count them unless `everySync`. It changes the machine. */
export async function traced(machine, args, documents, { everySync = false, wrapper = [], env = {} } = {}) {
  const file = join(machine.outside, "trace");
  const result = await withFaults(
    machine,
    args,
    documents,
    { ...env, FAULT_TRACE: file, ...(everySync ? {} : { FAULT_KILL_AT: "0" }) },
    wrapper,
  );
  return {
    result,
    steps: readFileSync(file, "utf8").replaceAll(machine.root, "").split("\n").filter(Boolean),
  };
}

/** Kills the command before each of its steps in turn, on a copy of the machine each time. Gives their number. */
export async function killedAtEachStep(machine, args, documents, check) {
  const { steps } = await traced(machine.copy(), args, documents);
  const queue = [...steps.entries()];
  const work = async () => {
    for (let next = queue.shift(); next; next = queue.shift()) {
      const [index, step] = next;
      const twin = machine.copy();
      try {
        const { signal } = await withFaults(twin, args, documents, { FAULT_KILL_AT: String(index + 1) });
        if (signal !== "SIGKILL") throw new Error("the process was not killed");
        await check(twin);
      } catch (error) {
        queue.length = 0;
        throw Object.assign(error, { message: `killed before step ${index + 1}, ${step}: ${error.message}` });
      }
    }
  };
  await Promise.all([work(), work()]);
  return steps.length;
}
