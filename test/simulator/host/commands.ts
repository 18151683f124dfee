import { isHealthy, isValid, reload, start, stop } from "./services.ts";

const exited = (exitCode) => ({
  ok: exitCode === 0,
  exitCode,
  ending: `exited ${exitCode}`,
  stdout: "",
  stderr: "",
});
const unfinished = (ending) => ({ ...exited(undefined), ending });

/** A supervisor that is not systemd. A kill can come between the two halves of its restart. */
function supervise(process, verb, name) {
  const { world } = process;
  if (verb === "status") return world.services[name].running;
  process.effect(verb, name);
  if (verb === "reload") return reload(world, name, "lightfoot");
  if (verb !== "start") stop(world, name, "lightfoot", verb);
  if (verb === "restart") process.effect("start", name);
  return verb === "stop" || start(world, name, "lightfoot");
}

/** Each tells whether it succeeded, or with a number, how many milliseconds it needs. */
const PROGRAMS = {
  true: () => true,
  false: () => false,
  sleep: (_, seconds) => Number(seconds) * 1000,
  sv: supervise,
  lint: ({ world }, path) => world.disk.text(path)?.includes("malformed") === false,
  check: ({ world }, name) => isValid(world, name),
  probe: ({ world }, name) => isHealthy(world, name),
};

export function simulatedCommands(process) {
  const run = ([name, ...words], timeoutMs) => {
    if (!Object.hasOwn(PROGRAMS, name)) return unfinished("was not found");
    const fault = process.commandFault(words.at(-1), name === "sv" ? words[0] : name);
    // To exit 1 is how a status command says "stopped", so that fault would be a lie.
    if (fault === "fails" && words[0] !== "status") return exited(1);
    const result = fault === "hangs" ? Infinity : PROGRAMS[name](process, ...words);
    if (result === false && words[0] !== "status") process.world.witness.sawFlaw();
    const neededMs = fault ? Infinity : typeof result === "number" ? result : 0;
    process.world.now += Math.min(neededMs, timeoutMs);
    if (neededMs > timeoutMs) return unfinished(`timed out after ${timeoutMs / 1000}s`);
    return exited(result === false ? 1 : 0);
  };
  return {
    async run(argv, timeoutMs) {
      const result = run(argv, timeoutMs);
      process.wait();
      return result;
    },
  };
}
