// Loaded with `node --require`. It watches the process's own calls, so the program needs no hook for tests.
//   FAULT_KILL_AT=N   SIGKILL before the Nth step that changes something
//   FAULT_TRACE=FILE  one line for each such step
//   FAULT_FAIL=call:pattern:CODE  that call fails for paths that match; a write, after ten bytes
//   FAULT_RACE=pattern:FILE:text  appends the text to the file, once, before a matching path is synced
const childProcess = require("node:child_process");
const fs = require("node:fs");

const { FAULT_KILL_AT, FAULT_TRACE, FAULT_FAIL = "", FAULT_RACE } = process.env;
const real = { ...fs };
const [failingCall, failingPattern, failingCode] = FAULT_FAIL.split(":");
const paths = new Map();
const trace = FAULT_TRACE && real.openSync(FAULT_TRACE, "a");
let steps = 0;
let isSyncing = false;
let race = FAULT_RACE?.split(":");

function step(call, path, detail = "") {
  if (++steps === Number(FAULT_KILL_AT)) process.kill(process.pid, "SIGKILL");
  if (trace) real.writeSync(trace, `${call} ${path} ${detail}\n`);
  if (race && call === "fsync" && new RegExp(race[0]).test(path)) {
    const descriptor = real.openSync(race[1], "a");
    real.writeSync(descriptor, race[2]);
    race = undefined;
  }
  return call === failingCall && new RegExp(failingPattern).test(path);
}

const failure = (call) =>
  Object.assign(new Error(`${failingCode}: ${call}`), { code: failingCode, syscall: call });

fs.openSync = (path, flags, mode) => {
  if (typeof flags === "number" && flags & fs.constants.O_EXCL) step("create", path, mode.toString(8));
  const descriptor = real.openSync(path, flags, mode);
  paths.set(descriptor, path);
  return descriptor;
};

fs.writeSync = (descriptor, data, ...rest) => {
  if (!paths.has(descriptor) || !step("write", paths.get(descriptor)))
    return real.writeSync(descriptor, data, ...rest);
  real.writeSync(descriptor, data.slice(0, 10));
  throw failure("write");
};

for (const name of [
  "fchmodSync",
  "fchownSync",
  "ftruncateSync",
  "fsync",
  "renameSync",
  "unlinkSync",
  "rmdirSync",
  "mkdirSync",
  "symlinkSync",
]) {
  fs[name] = (first, ...rest) => {
    const call = name.replace("Sync", "");
    const path = call === "rename" || call === "symlink" ? rest[0] : (paths.get(first) ?? first);
    // Folders are synced many at once, and a kill cannot tell those moments apart.
    const isRepeat = call === "fsync" && FAULT_KILL_AT !== undefined && isSyncing;
    if (call === "fsync") {
      isSyncing = true;
      queueMicrotask(() => (isSyncing = false));
    }
    if (!isRepeat && step(call, path)) throw failure(call);
    return real[name](first, ...rest);
  };
}

const { spawn } = childProcess;
childProcess.spawn = (program, args, options) => {
  if (program !== "flock") step("run", program, args.join(" ").replaceAll("\n", " "));
  return spawn(program, args, options);
};
