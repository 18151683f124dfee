// What must hold whenever a command and its recovery have ended, whatever befell them.
import { FORCE_FILE, STATE_FOLDER } from "../../../src/model/paths.ts";
import { differing, valuesOf } from "../host/services.ts";
import { brokenForContainers, meetsFoundContainer } from "./containers.ts";
import { undeclaredIn } from "./declared.ts";
import {
  diedAtBootWithDrift,
  diedUnseen,
  mayBeOwed,
  wasFaultedInUndo,
  wasStoppedByOthers,
} from "./excuses.ts";
import { generatedValues, hasDebt, keptDocument, machineFiles } from "./state.ts";
import { awaitsScript, closeSystem, mayFindOwn, SYSTEM_PROMISES } from "./system.ts";

export class Violation extends Error {
  constructor(promise, detail) {
    super(`${promise}: ${detail}`);
    this.promise = promise;
  }
}

/**
 * Each yields what is wrong. `before` is the world in which the command was given. A resume has no `statuses`.
 * What Lightfoot says or stores can make a check stricter, but only what the simulator did can excuse anything.
 */
const PROMISES = {
  "nothing is disturbed that no plan named": function* ({ world: { witness }, before }) {
    for (const { name, action, collateral, level } of witness.disturbed) {
      const wasRunning =
        name === "machine" || (before.services[name].running && !witness.stoppedByOthers.includes(name));
      // An undo stops what its module started.
      if (action === "stop" && !collateral && !wasRunning) continue;
      // An upgrade that was begun while its service was down must be finished, whoever has started the service since.
      if (!wasRunning && witness.restartedByScripts.includes(name) && witness.wasInterrupted) continue;
      const isNamed = (each) =>
        each === `${action} ${name}` || (action !== "stop" && each === `restart ${name}`);
      if (!witness.named.some(isNamed)) yield `${action} ${name}`;
      if (level > witness.level) yield `${action} ${name}, which nobody allowed`;
    }
  },

  "only what reads a change is disturbed": function* ({ world: { witness } }) {
    for (const { name, action, collateral } of witness.disturbed) {
      // What started amid the command may have loaded anything, as far as Lightfoot can tell.
      if (witness.startedByOthers.includes(name)) continue;
      // Nothing tells an edit that is made while a command runs from that command's own write.
      if (witness.edited.some((edit) => edit.name === name && edit.isAmidJob)) continue;
      const loads = !collateral && (action === "restart" || action === "reload");
      if (loads && !witness.rewritten.includes(name) && !witness.wasForestalled(name))
        yield `${action} ${name}`;
    }
  },

  "no restart is lost": function* ({ world, before, statuses }) {
    for (const [name, { inputs }] of Object.entries(world.site.services)) {
      const { running, loaded } = world.services[name];
      if (!running || isOwed(world, name, statuses) || awaitsScript(world, name)) continue;
      for (const [index, input] of inputs.entries()) {
        if (world.witness.tornReadings.includes(loaded[index])) continue;
        const values = valuesOf(world.disk, input);
        // An undo may put someone's edit back, beside a service that runs as it did.
        // Under --root, it cannot be seen that a boot has started it with other values since.
        const isBootUnseen = world.site.underRoot && world.boot !== before.boot;
        const held = before.services[name].loaded[index];
        const isAsBefore = (file) =>
          values[file] === valuesOf(before.disk, input)[file] &&
          (loaded[index][file] === held?.[file] ||
            (isBootUnseen && before.services[name].running && values[file] === held?.[file])) &&
          !isOwed(before, name);
        const isExcused = (file) =>
          world.witness.isExcused(name, index, file, values[file]) || isAsBefore(file);
        if (differing(values, loaded[index]).every(isExcused)) continue;
        yield `${name} runs with ${JSON.stringify(loaded[index])}, and ${input.path} has ${JSON.stringify(values)}`;
      }
    }
  },

  "a restart is put off only for a reason": function* ({ world, before }) {
    for (const name of Object.keys(world.services))
      if (isOwed(world, name) && !isOwed(before, name) && !mayBeOwed(world, name))
        yield `${name} is owed one`;
  },

  "what was running still runs": function* ({ world, before, statuses }) {
    const isAdmitted = (test) => statuses?.some(test) ?? true;
    for (const [name, { running, downBy, startedBy }] of Object.entries(world.services)) {
      const isOurDoing = ["a restart", "a reboot", "its configuration"].includes(downBy);
      if (running || !isOurDoing || !before.services[name].running) continue;
      if (wasStoppedByOthers(world, name) || diedUnseen(world, name)) continue;
      // A boot may start what Lightfoot has stopped, which then need not come up.
      const isStop = (each) => each.name === name && each.action === "stop";
      if (startedBy !== "lightfoot" && world.witness.disturbed.some(isStop)) continue;
      // These two are excused only if the status owns up to them.
      if (wasFaultedInUndo(world, name) && isAdmitted(({ state }) => state !== "Ready")) continue;
      if (diedAtBootWithDrift(world, name) && isAdmitted(({ state }) => state === "Drifted")) continue;
      yield `${name} is down after ${downBy}`;
    }
  },

  "no key is replaced": function* ({ world }) {
    const { handedOut, rotations } = world.witness;
    const generated = generatedValues(world);
    for (const [name, values] of Object.entries(handedOut)) {
      const { password, "tls.key": key } = generated[name] ?? {};
      const stored = password ?? key;
      const count = values.length + (values.some((value) => stored?.includes(value)) ? 0 : 1);
      if (count > 1 + (rotations[name] ?? 0)) yield `${name} has had ${count} values`;
    }
  },

  "no override covers later drift": function* ({ world, machine, heedsForceFile }) {
    for (const { mark, module, spot, isThere, covered } of world.witness.marks) {
      const isPolicy = machine.insistent.includes(module) && !spot.isTheirs;
      if (isThere && !covered && !isPolicy && !holds(world, spot, mark))
        yield `${mark} is gone from ${spot.path}`;
    }
    if (heedsForceFile && world.disk.at(FORCE_FILE)) yield "the force file is still there";
  },

  "no original is lost": function* ({ world }) {
    let lost = world.witness.marks.filter(({ spot, mark }) => !spot.isByTool && !holds(world, spot, mark));
    if (lost.length > 0)
      world.disk.walk(
        STATE_FOLDER,
        (_, { bytes }) => void (lost = lost.filter(({ mark }) => !bytes.includes(mark))),
      );
    for (const { mark, spot } of lost) yield `${mark} of ${spot.path} is kept nowhere`;
  },

  "status tells the truth": function* ({ world, statuses, isProven }) {
    const { meddled, marks, touched } = world.witness;
    for (const { name, state, message } of statuses ?? []) {
      const isFound =
        marks.some(({ module, spot }) => module === name && !spot.isTheirs) ||
        touched.includes("/") ||
        meetsFoundContainer(world, name) ||
        mayFindOwn(world, name);
      const hasCause =
        meddled.includes(name) ||
        (state === "Held" && isFound) ||
        hasMovedService(world, name, { isHeld: state === "Held" });
      if ((state === "Drifted" || state === "Held") && !hasCause) yield `${name} is ${state}: ${message}`;
      if (state === "Ready" && !isProven) yield* undeclaredIn(world, name);
    }
  },

  "nothing temporary is left": function* ({ world }) {
    const left = [];
    world.disk.walk("/", (path) => {
      if (/\.lightfoot-|lightfoot-resume|lightfoot\/(tmp\/|intent|journal)/.test(path)) left.push(path);
    });
    yield* left;
  },

  ...SYSTEM_PROMISES,
};

const holds = ({ disk }, { path }, mark) => disk.at(path)?.bytes.includes(mark) === true;

/** Whether someone else, or a boot, was the last to start or stop a service whose state the module declares. */
function hasMovedService(world, module, { isHeld }) {
  const declared = keptDocument(world, `Module/${module}`)?.spec.services ?? [];
  return declared.some(({ name, state }) => {
    const { running, downBy, startedBy } = world.services[name] ?? {};
    if (state === undefined) return false;
    // A vendor's unit was running before any module declared it stopped.
    if (running && isHeld && !world.site.services[name].isOurs) return state === "stopped";
    if (running || downBy === "its configuration") return startedBy !== "lightfoot";
    return downBy !== "lightfoot" && downBy !== "a restart";
  });
}

const isOwed = (world, name, statuses) => hasDebt(world, `service:${name}`, statuses);

/** Throws at the first promise that is broken. */
export function checkPromises(scene) {
  for (const [promise, check] of Object.entries(PROMISES))
    for (const detail of check(scene)) throw new Violation(promise, detail);
  if (scene.world.docker)
    for (const [promise, detail] of brokenForContainers(scene)) throw new Violation(promise, detail);
}

/** The command is over, so its overrides are spent. */
export function closeCommand(world, statuses, machine) {
  const { witness } = world;
  const isWaiting = (module) => !statuses.some(({ name, state }) => name === module && state === "Ready");
  witness.marks = witness.marks.map((each) => ({
    ...each,
    covered: false,
    isThere: holds(world, each.spot, each.mark),
  }));
  witness.meddled = witness.meddled.filter(isWaiting);
  closeSystem(world, machine, isWaiting);
  witness.rewritten = witness.rewritten.filter((name) => isOwed(world, name, statuses));
}

/** Once every module is released, all that nobody else touched is as it was found. */
export function checkGivenBack(world) {
  const { first, touched } = world.witness;
  const files = machineFiles(world);
  for (const path of touched.includes("/") ? [] : new Set([...Object.keys(first), ...Object.keys(files)])) {
    if (files[path] === first[path] || touched.some((each) => each.startsWith(path))) continue;
    const detail = `${path} is ${JSON.stringify(files[path])}, and was found as ${JSON.stringify(first[path])}`;
    throw new Violation("no original is lost", detail);
  }
}
