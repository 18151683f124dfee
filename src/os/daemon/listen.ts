import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { createAdaptorServer } from "@hono/node-server";
import type { Hono } from "hono/tiny";
import { Failure } from "#model/diagnostic.ts";
import { spellAddress, type ListenAddress } from "./address.ts";

/** So that idle clients cannot use up the descriptors that a pass needs. */
const MAX_CONNECTIONS = 64;
const SILENCE_MS = 30_000;

const REFUSALS: Record<string, string> = {
  EADDRINUSE: "something else listens there",
  EADDRNOTAVAIL: "this machine has no such address",
  EACCES: "this user may not use that port",
  ENOTFOUND: "the name is not known",
};

export interface Listening {
  address: ListenAddress;
  close: () => void;
}

export interface ListenOptions {
  usual: ListenAddress;
  /** What else the command's `--listen` takes, for the error. */
  choices: string;
  /** Told why the usual port is not used. */
  moved?(why: string): void;
}

/** If no address was asked for and the usual port is taken, a free port is used. */
export async function listenAsAsked(
  app: Hono,
  asked: ListenAddress | undefined,
  options: ListenOptions,
): Promise<Listening> {
  try {
    return await listen(app, asked ?? options.usual, options.choices);
  } catch (error) {
    if (asked || !(error instanceof Failure)) throw error;
    options.moved?.(error.message);
    return listen(app, { ...options.usual, port: 0 }, options.choices);
  }
}

async function listen(app: Hono, address: ListenAddress, choices: string): Promise<Listening> {
  const server = createAdaptorServer({ fetch: app.fetch }) as Server;
  server.maxConnections = MAX_CONNECTIONS;
  server.timeout = SILENCE_MS;
  try {
    await once(server.listen(address), "listening");
  } catch (error) {
    const code = (error as NodeJS.ErrnoException).code ?? "";
    const message = `cannot listen on ${spellAddress(address)}: ${REFUSALS[code] ?? code}; give --listen ${choices}`;
    throw new Failure("CannotListen", message);
  }
  // A failure to accept one connection must not stop the daemon.
  server.on("error", () => undefined);
  const { address: host, port } = server.address() as AddressInfo;
  return { address: { host, port }, close: () => server.close().closeAllConnections() };
}
