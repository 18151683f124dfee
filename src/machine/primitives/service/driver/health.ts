import type { Host } from "../../../host/host.ts";
import type { Health } from "#model/consumer.ts";
import { ProgramFailure } from "../../../host/demand.ts";

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 1000;
/** So that the last try is not cut off before it can answer. */
const SHORTEST_TRY_MS = 1000;

/** Tries until the probe passes or its time is up. `stillUp` throws once there is no point in waiting. */
export async function awaitHealth(
  host: Host,
  name: string,
  health: Health,
  stillUp: () => Promise<void>,
): Promise<void> {
  const deadline = host.clock.now() + health.timeoutMs;
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    const problem = await probe(host, health, Math.max(deadline - host.clock.now(), SHORTEST_TRY_MS));
    if (problem === undefined) return;
    await stillUp();
    if (host.clock.now() >= deadline) {
      const message = `${name} was not healthy within ${health.timeoutMs / 1000}s: ${problem.what}`;
      throw new ProgramFailure("HealthFailed", message, problem.output ?? "");
    }
    await host.clock.sleep(Math.min(pause, deadline - host.clock.now()));
  }
}

export async function probe(
  { network, commands }: Host,
  { probe: target, sensitive }: Health,
  timeoutMs: number,
): Promise<{ what: string; output?: string } | undefined> {
  if ("command" in target) {
    const { ok, ending, stdout, stderr } = await commands.run(target.command, timeoutMs);
    return ok
      ? undefined
      : { what: `its health command ${ending}`, output: `${stdout.trimEnd()}\n${stderr}` };
  }
  const problem = await ("http" in target
    ? network.http(target.http, timeoutMs)
    : network.tcp(target.tcp.host, target.tcp.port, timeoutMs));
  // A URL's login and query are left out, since either may hold a token.
  const address =
    "http" in target
      ? target.http.replace(/\/\/[^/]*@/, "//").replace(/[?#].*/, "")
      : `${target.tcp.host}:${target.tcp.port}`;
  return problem === undefined ? undefined : { what: `${sensitive ? "its probe" : address} ${problem}` };
}
