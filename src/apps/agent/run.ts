import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { AGENT_ADDRESS } from "#os/daemon/address.ts";
import { openLog } from "#os/daemon/log.ts";
import { type DaemonSetup, startServing } from "#os/daemon/server.ts";
import { nextSignal } from "#os/daemon/waiting.ts";
import { Agent } from "./agent.ts";
import { Metrics } from "./metrics.ts";
import type { ModuleSource } from "./source.ts";

/** A pass may be waiting for systemd to restart this very process. What it leaves open, the next one finishes. */
const GRACE_MS = 5000;

interface RunOptions extends DaemonSetup {
  /** What goes before a path to name it outside the managed root. */
  root: string;
  intervalMs: number;
}

/** Runs until SIGTERM or SIGINT. Gives false if a pass is still running; the caller must then end the process. */
export async function runAgent(source: ModuleSource, options: RunOptions): Promise<boolean> {
  const { version, root, intervalMs } = options;
  const signalled = nextSignal();
  const log = openLog(options.logLevel);
  const metrics = new Metrics(version);
  const agent = new Agent(source, { root, intervalMs, log, metrics, afterPass: keepMemorySmall() });
  const stopServing = await startServing(options, AGENT_ADDRESS, agent, log, { intervalMs });
  process.on("SIGHUP", () => agent.loop.wake("SIGHUP"));
  const stopped = new AbortController();
  source.start?.({ log, signal: stopped.signal, wake: (cause) => agent.loop.wake(cause) });
  agent.loop.start();

  const signal = await signalled;
  log.info({ event: "stopping", signal }, "stopping");
  const patience = Promise.race([sleep(GRACE_MS, undefined, { ref: false }), nextSignal()]);
  const isClean = await Promise.race([agent.stop().then(() => true), patience.then(() => false)]);
  stopped.abort();
  stopServing();
  if (isClean) log.info({ event: "stopped" }, "stopped");
  else log.warn({ event: "stopped", interrupted: true }, "stopped amid a pass; the next run finishes it");
  return isClean;
}

/** Passes come in runs, and only the last is followed by a collection. */
const IDLE_AFTER_MS = 500;

/**
 * Left alone, V8 sizes the heap for speed, and an agent that has made a few passes idles at twice the memory.
 * Gives the function to call after each pass.
 */
function keepMemorySmall(): () => void {
  for (const flag of ["--semi-space-growth-factor=1", "--optimize-for-size", "--no-opt", "--expose-gc"])
    setFlagsFromString(flag);
  const collect = runInNewContext("gc") as () => void;
  const timer = setTimeout(() => collect(), IDLE_AFTER_MS).unref();
  return () => void timer.refresh();
}
