// A proxy before the API server, with the faults that a network or a busy server has.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import { Agent, createServer, request as httpsRequest, type Server } from "node:https";
import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { load } from "js-yaml";
import type { Cluster } from "./cluster.ts";

export interface ApiRequest {
  method: string;
  /** Without the query. */
  path: string;
  query: URLSearchParams;
  isWatch: boolean;
  isWrite: boolean;
  body: string;
  /** Once it has been answered. */
  status?: number;
}

export type Choice = (request: ApiRequest) => boolean;

interface WatchEvent {
  type: string;
  object: any;
}

/** Each is off until it is set, and may be changed at any time. */
export interface Faults {
  /** Awaited when the server has answered a write, and before the client hears. */
  afterWrite?: (request: ApiRequest) => unknown;
  /** Gives a status to answer with. The server then never sees the request. */
  refuse?: (request: ApiRequest) => number | undefined;
  /** Gives "drop" to lose the event. While it is awaited, this event and the later ones of its watch are held back. */
  onEvent?: (event: WatchEvent, request: ApiRequest) => unknown;
  /** Sends each answer and event in pieces that end inside its multi-byte characters. */
  splitCharacters?: boolean;
  /** A partition. `reset` breaks each connection that is used, and `hang` leaves it open and unanswered. */
  cut?: "reset" | "hang";
}

interface OpenWatch {
  request: ApiRequest;
  response: ServerResponse;
  isSilent: boolean;
}

export async function startApiProxy(cluster: Cluster): Promise<ApiProxy> {
  const { cert, key } = cluster.credentials;
  const server = createServer({ cert, key }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return new ApiProxy(cluster, server);
}

export class ApiProxy {
  readonly server: string;
  /** Every request so far, oldest first. */
  readonly requests: ApiRequest[] = [];
  faults: Faults = {};
  readonly #cluster: Cluster;
  readonly #listener: Server;
  readonly #agent = new Agent({ keepAlive: true });
  readonly #watches = new Set<OpenWatch>();
  #kubeconfigs = 0;

  constructor(cluster: Cluster, listener: Server) {
    this.#cluster = cluster;
    this.#listener = listener;
    this.server = `https://127.0.0.1:${(listener.address() as AddressInfo).port}`;
    listener.on("request", (incoming, response) => {
      this.#serve(incoming, response).catch(() => response.destroy());
    });
  }

  /** The path of a kubeconfig that leads through the proxy, with the token of the one at `original`. */
  kubeconfig(original = this.#cluster.kubeconfig): string {
    const { users } = load(readFileSync(original, "utf8")) as any;
    const name = `proxy-${new URL(this.server).port}-${this.#kubeconfigs++}`;
    return this.#cluster.writeKubeconfig(name, users[0].user.token, this.server);
  }

  count(choice: Choice = () => true): number {
    return this.requests.filter(choice).length;
  }

  /** Those that are open now. */
  get watches(): ApiRequest[] {
    return this.#chosen().map(({ request }) => request);
  }

  /** The watches that are open now stay open and never say anything again, not even that they have ended. */
  silenceWatches(choice?: Choice): void {
    for (const watch of this.#chosen(choice)) watch.isSilent = true;
  }

  /** Ends the open watches as the server does when their version is too old: with a 410 in the stream. */
  expireWatches(choice?: Choice): void {
    const event = { type: "ERROR", object: { ...failure(410), reason: "Expired" } };
    for (const watch of this.#chosen(choice)) {
      watch.isSilent = true;
      watch.response.end(`${JSON.stringify(event)}\n`);
    }
  }

  /** Cuts everything off, open watches too, until `heal`. */
  partition(how: NonNullable<Faults["cut"]> = "reset"): void {
    this.faults.cut = how;
    if (how === "reset") this.#listener.closeAllConnections();
    else this.silenceWatches();
  }

  /** Turns every fault off. Silenced watches stay silent. */
  heal(): void {
    this.faults = {};
  }

  async stop(): Promise<void> {
    const closed = once(this.#listener.close(), "close");
    this.#listener.closeAllConnections();
    this.#agent.destroy();
    await closed;
  }

  #chosen(choice: Choice = () => true): OpenWatch[] {
    return [...this.#watches].filter(({ request, isSilent }) => !isSilent && choice(request));
  }

  async #serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = await buffer(incoming);
    const request = describe(incoming, body);
    this.requests.push(request);
    if (this.faults.cut === "reset") response.destroy();
    if (this.faults.cut) return;
    request.status = this.faults.refuse?.(request);
    if (request.status) {
      response.writeHead(request.status, { "content-type": "application/json" });
      response.end(JSON.stringify(failure(request.status)));
      return;
    }
    const answer = await this.#forward(incoming, body);
    request.status = answer.statusCode!;
    if (request.isWatch && request.status === 200) return this.#relayWatch(request, answer, response);
    const content = await buffer(answer);
    if (request.isWrite) await this.faults.afterWrite?.(request);
    await this.#send(response.writeHead(request.status, answer.headers), content);
    response.end();
  }

  async #forward({ method, url, headers }: IncomingMessage, body: Buffer): Promise<IncomingMessage> {
    // Without these the answer is plain JSON, and the server's certificate is checked against its own address.
    const { "accept-encoding": _encoding, host: _host, ...kept } = headers;
    const options = { ...this.#cluster.connection, agent: this.#agent, method, path: url, headers: kept };
    const [answer] = await once(httpsRequest(options).end(body), "response");
    return answer;
  }

  async #relayWatch(request: ApiRequest, answer: IncomingMessage, response: ServerResponse): Promise<void> {
    const watch = { request, response, isSilent: false };
    this.#watches.add(watch);
    response.on("close", () => {
      this.#watches.delete(watch);
      answer.destroy();
    });
    response.writeHead(200, answer.headers).flushHeaders();
    try {
      for await (const line of createInterface({ input: answer })) {
        const verdict = await this.faults.onEvent?.(JSON.parse(line), request);
        if (verdict !== "drop" && !watch.isSilent) await this.#send(response, Buffer.from(`${line}\n`));
      }
      if (!watch.isSilent) response.end();
    } catch {
      if (!watch.isSilent) response.destroy();
    }
  }

  async #send(response: ServerResponse, content: Buffer): Promise<void> {
    let start = 0;
    for (let index = 0; this.faults.splitCharacters && index < content.length; index++) {
      const beginsLongCharacter = content[index]! >= 0xc0;
      if (!beginsLongCharacter) continue;
      response.write(content.subarray(start, index + 1));
      start = index + 1;
      // Or the client might read both pieces at once.
      await sleep(5);
    }
    if (!response.writableEnded) response.write(content.subarray(start));
  }
}

function describe({ method = "GET", url = "/" }: IncomingMessage, body: Buffer): ApiRequest {
  const { pathname: path, searchParams: query } = new URL(url, "https://proxy");
  const isWatch = ["1", "true"].includes(query.get("watch") ?? "");
  return { method, path, query, isWatch, isWrite: method !== "GET", body: body.toString() };
}

function failure(code: number) {
  return { apiVersion: "v1", kind: "Status", status: "Failure", code, message: `The proxy answers ${code}.` };
}
