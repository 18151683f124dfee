import { Hono } from "hono/tiny";
import { Registry } from "prom-client";
import { Failure } from "../model/diagnostic.ts";
import { spellAddress, type Address } from "./address.ts";
import { listen } from "./listen.ts";
import type { Log } from "./log.ts";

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
  const { address: bound, close } = await listen(app, address, "another address, or off");
  return { address: spellAddress(bound), close };
}
