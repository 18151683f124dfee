import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { createAdaptorServer } from "@hono/node-server";
import { Hono } from "hono/tiny";
import { Registry } from "prom-client";
import { Failure } from "../model/diagnostic.ts";
import { spellAddress, type Address } from "./address.ts";
import type { Log } from "./log.ts";

/** So that idle clients cannot use up the descriptors that a pass needs. */
const MAX_CONNECTIONS = 64;
const SILENCE_MS = 30_000;

const REFUSALS: Record<string, string> = {
  EADDRINUSE: "something else listens there",
  EADDRNOTAVAIL: "this machine has no such address",
  EACCES: "this user may not use that port",
  ENOTFOUND: "the name is not known",
};

/** Whether the daemon can do its work, which says nothing of the modules. */
export interface Health {
  status: "starting" | "ok" | "failing";
  reason?: string;
}

export interface Endpoints {
  metrics(): Promise<string>;
  health(): Health;
}

export interface Serving {
  address: string;
  close(): void;
}

/** Nobody asked for the usual port, so its being taken is no reason not to run. */
export async function serveAsAsked(
  asked: Address | "off" | undefined,
  usual: Address,
  endpoints: Endpoints,
  log: Log,
): Promise<Serving | undefined> {
  if (asked === "off") return undefined;
  try {
    return await serve(asked ?? usual, endpoints);
  } catch (error) {
    if (asked || !(error instanceof Failure)) throw error;
    log.warn({ event: "warning" }, `${error.message}. A free port is used instead`);
    return serve({ ...usual, port: 0 }, endpoints);
  }
}

async function serve(address: Address, endpoints: Endpoints): Promise<Serving> {
  const app = new Hono()
    .get("/metrics", async (context) =>
      context.body(await endpoints.metrics(), 200, { "content-type": Registry.PROMETHEUS_CONTENT_TYPE }),
    )
    .get("/healthz", (context) => {
      const health = endpoints.health();
      return context.json(health, health.status === "failing" ? 503 : 200);
    });
  const server = createAdaptorServer({ fetch: app.fetch }) as Server;
  server.maxConnections = MAX_CONNECTIONS;
  server.timeout = SILENCE_MS;
  try {
    await once(server.listen(address), "listening");
  } catch (error) {
    const code = (error as NodeJS.ErrnoException).code ?? "";
    const message = `cannot listen on ${spellAddress(address)}: ${REFUSALS[code] ?? code}; give --listen another address, or off`;
    throw new Failure("CannotListen", message);
  }
  // A connection that cannot be accepted is the client's loss, and no reason to stop.
  server.on("error", () => undefined);
  const { address: host, port } = server.address() as AddressInfo;
  return { address: spellAddress({ host, port }), close: () => server.close().closeAllConnections() };
}
