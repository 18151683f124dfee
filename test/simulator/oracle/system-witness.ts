// What the simulator saw of packages, accounts and jobs. It is one field of the witness, and is replaced whole.
import { parentOf } from "../../../src/model/paths.ts";
import { differing } from "../host/services.ts";
import { machineFiles } from "./state.ts";

export const NOTHING_SEEN = {
  /** By job: its last try, and its last success. Each has the `words` and the `values` that it ran with. */
  tried: {},
  succeeded: {},
  /** The jobs that ran again with no cause. */
  repeated: [],
  /** The jobs that have been undeclared since their last try. */
  forgotten: [],
  /** What others have put in jobs' inputs since a job last read them, as `[file, value]`. */
  theirInputs: [],
  /** The facts as the last command, or someone else, left them. */
  facts: {},
  /** The facts that a module has declared, or that a package which it asked for depends on. */
  claimed: [],
  /** The modules that may find a package, its file or an account which was there before they declared it. */
  mayFind: [],
  /** Whether a release has left the user behind. Its password is then an original, which stays whenever it is dropped. */
  wasUserLeft: false,
};

export const seenIn = ({ witness }) => witness.system ?? NOTHING_SEEN;

export function note(world, fields) {
  world.witness.system = { ...seenIn(world), ...fields };
}

export const isTheirInput = (world, file, value) =>
  seenIn(world).theirInputs.some((each) => each[0] === file && each[1] === value);

/** Someone else's edit makes nothing due, but a file that Lightfoot has written again does. */
function isSameRun(world, last, { words, values, stamps }) {
  const written = differing(stamps, last.stamps).filter((file) => !isTheirInput(world, file, values[file]));
  return written.length === 0 && words.join() === last.words.join();
}

export function sawJobBegin(world, name, run) {
  const { tried, succeeded, repeated, forgotten } = seenIn(world);
  const { mayRepeat } = world.witness;
  const isDone = tried[name] && tried[name] === succeeded[name] && isSameRun(world, tried[name], run);
  const hasCause = !isDone || forgotten.includes(name);
  note(world, {
    tried: { ...tried, [name]: run },
    repeated: hasCause || mayRepeat.includes(name) ? repeated : [...repeated, name],
    forgotten: forgotten.filter((each) => each !== name),
  });
  if (!hasCause) world.witness.mayRepeat = mayRepeat.toSpliced(mayRepeat.indexOf(name), 1);
}

export function sawJobSucceed(world, name) {
  const { tried, succeeded, theirInputs } = seenIn(world);
  const hasRead = tried[name].words.length > 2;
  note(world, { succeeded: { ...succeeded, [name]: tried[name] }, theirInputs: hasRead ? [] : theirInputs });
}

/** A crash, or a journal with no room, can hide from Lightfoot that a job has ended. */
export function sawInterruption(world) {
  world.witness.wasInterrupted = true;
  world.witness.mayRepeat = [...world.witness.mayRepeat, ...Object.keys(seenIn(world).tried)];
}

/** That includes a job that hangs after its work, which has failed as far as Lightfoot can tell. */
export function sawJobFail(world, name) {
  const { tried } = seenIn(world);
  note(world, { tried: { ...tried, [name]: { ...tried[name] } } });
}

/** An edit amid a command may replace our write, and both the change and its undo still run the job that reads it. */
export function sawInputEdited(world, file, value) {
  world.witness.mayRepeat = [...world.witness.mayRepeat, "index", "index"];
  note(world, { theirInputs: [...seenIn(world).theirInputs, [file, value]] });
}

export function sawNeeded(world, names) {
  const { claimed } = seenIn(world);
  note(world, { claimed: [...new Set([...claimed, ...names.map((name) => `package ${name}`)])] });
}

/** A package that is not as it was, or that is not whole, gives its script a reason to restart its service. */
export function sawReplaced({ witness }, name) {
  witness.rewritten = [...new Set([...witness.rewritten, `${name}.service`])];
}

/** What a tool writes stays after a release. A package's configuration file is the original that a release puts back. */
export function sawToolWrite(world, path) {
  const { witness } = world;
  if (witness.touched.includes(path)) return;
  if (/^\/etc\/\w+\/[\w.]+$/.test(path)) {
    const files = machineFiles(world);
    witness.first = { ...witness.first, [path]: files[path], [parentOf(path)]: files[parentOf(path)] };
  } else witness.touched = [...witness.touched, path];
}
