import { Agent as HttpAgent, request as httpRequest, type IncomingMessage } from "node:http";
import { Agent as HttpsAgent, request as httpsRequest, type RequestOptions } from "node:https";
import type { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { ApiError } from "./errors.ts";

/** Tokens and client certificates are replaced on disk while we run. */
const CREDENTIALS_MS = 30_000;
/** Shorter than the time after which common load balancers silently drop an idle connection. */
const IDLE_SOCKET_MS = 25_000;

export interface Call {
  method: string;
  /** With its query. */
  path: string;
  headers?: Record<string, string>;
  body?: string;
  /** For the whole answer, its body too. */
  deadlineMs: number;
  signal?: AbortSignal;
}

/** Authenticated HTTP to one API server, over connections that are kept open. */
export class Transport {
  readonly config: KubeConfig;
  readonly server: URL;
  readonly #agent: HttpAgent;
  #credentials: { options: Promise<RequestOptions>; readAt: number } | undefined;

  constructor(config: KubeConfig) {
    this.config = config;
    this.server = new URL(config.getCurrentCluster()?.server ?? "");
    const Agent = this.server.protocol === "http:" ? HttpAgent : HttpsAgent;
    this.#agent = new Agent({ keepAlive: true, timeout: IDLE_SOCKET_MS });
  }

  /** Passes the response to `read`. A failed connection gives an ApiError with the code 0. */
  async send<T>(call: Call, read: (answer: IncomingMessage) => Promise<T>): Promise<T> {
    const { method, body, signal, deadlineMs } = call;
    const credentials = await this.#currentCredentials();
    signal?.throwIfAborted();
    const send = this.server.protocol === "http:" ? httpRequest : httpsRequest;
    const request = send(this.server, {
      ...credentials,
      method,
      path: this.server.pathname.replace(/\/$/, "") + call.path,
      headers: { "user-agent": "lightfoot", ...(credentials.headers as object), ...call.headers },
    });
    let isLate = false;
    const abort = (): void => void request.destroy(new Error("aborted"));
    const timer = setTimeout(() => ((isLate = true), abort()), deadlineMs);
    signal?.addEventListener("abort", abort);
    let answer: IncomingMessage | undefined;
    try {
      answer = await new Promise<IncomingMessage>((resolve, reject) =>
        request.on("response", resolve).on("error", reject).end(body),
      );
      if (answer.statusCode === 401) this.#credentials = undefined;
      return await read(answer.setEncoding("utf8"));
    } catch (error) {
      signal?.throwIfAborted();
      if (answer && error !== answer.errored) throw error;
      throw this.#lost(isLate ? `no answer in ${Math.round(deadlineMs / 1000)} s` : causeOf(error));
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
      if (!answer?.complete) request.destroy();
    }
  }

  #lost(cause: string): ApiError {
    // What broke one connection has likely broken the idle ones too.
    for (const sockets of Object.values(this.#agent.freeSockets))
      for (const socket of sockets?.slice() ?? []) socket.destroy();
    const message = `cannot reach the API server at ${this.server.origin}: ${cause}`;
    return new ApiError(0, { reason: "Unreachable", message });
  }

  #currentCredentials(): Promise<RequestOptions> {
    const now = performance.now();
    if (!this.#credentials || now - this.#credentials.readAt > CREDENTIALS_MS)
      this.#credentials = { options: this.#readCredentials(), readAt: now };
    return this.#credentials.options;
  }

  async #readCredentials(): Promise<RequestOptions> {
    const options: RequestOptions = {};
    try {
      // The library allows plain HTTP, as of kubectl proxy, only beside this setting.
      const cluster = this.config.getCurrentCluster();
      if (cluster && this.server.protocol === "http:") Object.assign(cluster, { skipTLSVerify: true });
      await this.config.applyToHTTPSOptions(options);
      const headers = Object.entries(options.headers ?? {}).map(([name, value]) => [
        name,
        String(value).trim(),
      ]);
      // The library's agent would open a connection for each request, and is needed only for a proxy.
      const agent = cluster?.proxyUrl ? options.agent : this.#agent;
      return { ...options, agent, headers: Object.fromEntries(headers) };
    } catch (error) {
      this.#credentials = undefined;
      // A credential plugin's output may hold a token.
      const cause =
        error instanceof Error && "syscall" in error ? error.message : "its credential plugin failed";
      throw new ApiError(0, { reason: "NoCredentials", message: `cannot use the kubeconfig: ${cause}` });
    }
  }
}

function causeOf(error: unknown): string {
  const { code, message } = error as NodeJS.ErrnoException;
  return code?.startsWith("E") && !code.startsWith("ERR_") ? code : message;
}
