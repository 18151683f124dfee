// An engine's run as the calls by which it changed a simulated host. Replayed, they pass through every state that
// a kill of that engine could leave, with no need for its source.
import { storedForm } from "../../src/config/documents/stored.ts";
import { Failure } from "../../src/model/diagnostic.ts";

/** Makes each of the host's calls through `around(path, args, call)`. */
function intercepted(part, around, path = []) {
  const wrap = (name) => {
    const member = part[name];
    if (typeof member === "function")
      return (...args) => around([...path, name].join("."), args, () => member.apply(part, args));
    const isPart = ["files", "commands", "network", "system", "systemd", "docker"].includes(name);
    return isPart && member ? intercepted(member, around, [...path, name]) : member;
  };
  return new Proxy(part, { get: (_, name) => wrap(name) });
}

const rethrowAs = (Type) => (error) => {
  throw error.reason ? new Type(error.reason, error.message) : error;
};

/** The released engine is a bundle of its own, so documents and failures are converted on their way in and out. */
export function adapted(released) {
  const hostFor = (host) =>
    intercepted(host, (_, __, call) => {
      const result = call();
      return result instanceof Promise ? result.catch(rethrowAs(released.Failure)) : result;
    });
  return {
    converge: (host, request, options) => {
      const documents = request.documents?.map((document) => released.fromStored(storedForm(document)));
      return released.converge(hostFor(host), { ...request, documents }, options).catch(rethrowAs(Failure));
    },
    resume: (host) => released.resume(hostFor(host)),
  };
}

/** Appends to `lines` a line `[now, serial, call, ...args]` for each change, and the outcome at the end of each run. */
export function recording(engine, lines) {
  const recorded = (run) => async (host, request, options, world) => {
    const around = (path, args, call) => {
      const { now, serial } = world;
      const note = () => {
        if (world.now !== now || path === "lock") lines.push([now, serial, path, ...args]);
      };
      let result;
      try {
        result = call();
        return result instanceof Promise ? result.finally(note) : result;
      } finally {
        if (!(result instanceof Promise)) note();
      }
    };
    const outcome = await run(intercepted(host, around), request, options);
    const modules = outcome.modules.map(({ name, state, reason }) => ({ name, state, reason }));
    lines.push({ now: world.now, serial: world.serial, modules });
    return outcome;
  };
  return { converge: recorded(engine.converge), resume: recorded(engine.resume) };
}

export function replaying(lines) {
  let next = 0;
  const run = async (host, _, options, world) => {
    let unlock;
    // The witness takes this as the moment at which an override sees what it covers.
    options?.listener.progress("Planning");
    for (; Array.isArray(lines[next]); next++) {
      const [now, serial, path, ...args] = lines[next];
      const names = path.split(".");
      const part = names.slice(0, -1).reduce((each, name) => each[name], host);
      Object.assign(world, { now, serial });
      host.files.refresh();
      try {
        const result = await part[names.at(-1)](...args.map((each) => each ?? undefined));
        if (path === "lock") unlock = result;
      } catch (error) {
        // A job that failed for the released engine fails here too, and its answer to that follows.
        if (!error.reason) throw error;
      }
    }
    const { modules, ...clock } = lines[next++];
    Object.assign(world, clock);
    unlock?.();
    return { modules };
  };
  return { converge: run, resume: run };
}
