import { historyOf } from "#machine/history.ts";
import { realHost } from "#machine/host/real-host.ts";
import type { Listener } from "#model/listener.ts";

/** What a machine does for each request, by its name. */
export function handlers(context: {
  root: string | undefined;
  listener: Listener;
}): Record<string, (given: never) => Promise<unknown>> {
  return { history: () => Promise.resolve({ entries: historyOf(realHost(context.root).files) }) };
}
