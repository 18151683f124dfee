import { setFlagsFromString } from "node:v8";
import { CONTROLLER_ADDRESS, type ListenAddress } from "../../os/daemon/address.ts";
import { openLog, type LogLevel } from "../../os/daemon/log.ts";
import { logStart, serveAsAsked } from "../../os/daemon/server.ts";
import { nextSignal } from "../../os/daemon/waiting.ts";
import type { Kube } from "../client/client.ts";
import { Election } from "../client/election.ts";
import { CONTROLLER_NAME, SYSTEM_NAMESPACE } from "../client/resources.ts";
import { Controller } from "./controller.ts";
import type { ControllerSettings } from "./part.ts";

/** Long lists are garbage as soon as they are read, and V8 would grow its heap to suit them and keep it so. */
const SMALL_HEAP = ["--semi-space-growth-factor=1", "--heap-growing-percent=20"];

export interface RunOptions {
  version: string;
  leaseMs: number;
  listen: ListenAddress | "off" | undefined;
  logLevel: LogLevel;
}

/** Runs until SIGTERM or SIGINT. */
export async function runController(
  kube: Kube,
  settings: ControllerSettings,
  options: RunOptions,
): Promise<void> {
  for (const flag of SMALL_HEAP) setFlagsFromString(flag);
  const { version } = options;
  const stop = new AbortController();
  const log = openLog(options.logLevel);
  void nextSignal().then((signal) => {
    log.info({ event: "stopping", signal }, "stopping");
    stop.abort();
  });
  const controller = new Controller(kube, log, settings, version);
  const lease = { name: CONTROLLER_NAME, namespace: settings.namespace ?? SYSTEM_NAMESPACE };
  const election = new Election(kube, lease, options.leaseMs);
  const serving = await serveAsAsked(options.listen, CONTROLLER_ADDRESS, controller, log);
  logStart(log, version, serving, { identity: election.identity });
  await election.run(controller, stop.signal);
  serving?.close();
  log.info({ event: "stopped" }, "stopped");
}
