import type { EventEmitter } from "node:events";
import { errorCode } from "#os/errors.ts";
import type { Network } from "./host.ts";

// The modules are loaded on demand: most runs probe nothing, and TLS is slow to start.
export const realNetwork: Network = {
  download: async (request, receiver) => (await import("#os/real-download.ts")).download(request, receiver),

  async http(url, timeoutMs) {
    const { get } = /^https:/i.test(url) ? await import("node:https") : await import("node:http");
    return attempt(timeoutMs, (settle) =>
      // The probe asks whether the service answers, not who it is, and sends it nothing secret.
      get(url, { agent: false, rejectUnauthorized: false }, ({ statusCode = 0 }) =>
        settle(statusCode >= 200 && statusCode < 400 ? undefined : `answered ${statusCode}`),
      ),
    );
  },

  async tcp(host, port, timeoutMs) {
    const { connect } = await import("node:net");
    return attempt(timeoutMs, (settle) => connect({ host, port }, () => settle(undefined)));
  },
};

type Connection = EventEmitter & { destroy(): void };

function attempt(
  timeoutMs: number,
  open: (settle: (problem: string | undefined) => void) => Connection,
): Promise<string | undefined> {
  return new Promise((resolve) => {
    const settle = (problem: string | undefined): void => {
      clearTimeout(timer);
      connection.destroy();
      resolve(problem);
    };
    const connection = open(settle);
    const timer = setTimeout(() => settle("did not answer"), timeoutMs);
    connection.on("error", (error) => {
      const code = errorCode(error);
      settle(code === "ECONNREFUSED" ? "refused the connection" : `failed (${code ?? "no valid answer"})`);
    });
  });
}
