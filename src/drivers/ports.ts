import type { Host } from "../host/host.ts";
import { MAX_FILE_BYTES } from "../model/bytes.ts";
import { Failure } from "../model/diagnostic.ts";

const WAIT_MS = 10_000;
const POLL_MS = 100;
const TABLES = ["/proc/net/tcp", "/proc/net/tcp6"];

/** Throws unless each port is soon listened on. The kernel's tables tell that for any address, with no connection made. */
export async function awaitListening(
  { files, clock }: Host,
  name: string,
  ports: readonly number[],
): Promise<void> {
  for (const deadline = clock.now() + WAIT_MS; ; await clock.sleep(POLL_MS)) {
    const rows = TABLES.map((path) => files.follow(path))
      .filter((place) => files.stat(place))
      .map((place) => files.read(place, MAX_FILE_BYTES));
    // The columns are the local address, the remote one and the state, of which 0A is LISTEN.
    const open = Array.from(rows.join("").matchAll(/:(\w{4}) \w+:0000 0A /g), ([, port]) =>
      Number.parseInt(port!, 16),
    );
    const closed = ports.find((port) => !open.includes(port));
    if (closed === undefined) return;
    if (clock.now() >= deadline)
      throw new Failure("HealthFailed", `${name} does not listen on port ${closed}`);
  }
}
