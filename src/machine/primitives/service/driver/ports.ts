import type { Host } from "../../../host/host.ts";
import { Failure } from "#model/diagnostic.ts";
import { systemOf } from "./controls.ts";

const WAIT_MS = 10_000;
const POLL_MS = 100;

/** Throws unless each TCP port is soon listened on. It makes no connection, so the address does not matter. */
export async function awaitListening(host: Host, name: string, ports: readonly number[]): Promise<void> {
  const { clock } = host;
  for (const deadline = clock.now() + WAIT_MS; ; await clock.sleep(POLL_MS)) {
    const open = systemOf(host).listeningPorts();
    const closed = ports.find((port) => !open.has(`${port}/tcp`));
    if (closed === undefined) return;
    if (clock.now() >= deadline)
      throw new Failure("HealthFailed", `${name} does not listen on port ${closed}`);
  }
}
