import type { Agent, ClientRequest, IncomingMessage } from "node:http";
import { Failure, Timeout } from "#model/diagnostic.ts";
import { collect } from "./real-commands.ts";

export interface DockerCall {
  method: "GET" | "POST" | "DELETE";
  /** It has no API version, since no single version is supported by every daemon. Each then answers in its own. */
  path: string;
  body?: unknown;
  headers?: Record<string, string>;
  timeoutMs: number;
  /** Takes a successful answer line by line. The timeout then limits only the silence between two lines. */
  onLine?: (line: string) => void;
}

export interface Answer {
  status: number;
  body: Buffer;
}

export type Send = (call: DockerCall) => Promise<Answer>;

const MAX_CONNECTIONS = 16;
const PING_EVERY_MS = 1000;
const MAX_ANSWER_BYTES = 64 * 1024 * 1024;

/**
 * A call may take longer than `aliveMs` only while the daemon answers pings within that time. So a slow stop
 * or pull is waited for, and a hung daemon is not.
 */
export function dockerSocket(socketPath: string, aliveMs: number): Send {
  let agent: Agent | undefined;
  return async (call) => {
    // Loaded here, as a run that needs no Docker should not pay for it.
    const http = await import("node:http");
    // Idle connections are not reused, since a restart of the daemon would break them.
    agent ??= new http.Agent({ keepAlive: false, maxSockets: MAX_CONNECTIONS });
    const headers = { "content-type": "application/json", ...call.headers };
    const request = http.request({ socketPath, agent, method: call.method, path: call.path, headers });
    const answer = exchange(request, call, socketPath);
    if (call.timeoutMs <= aliveMs) return answer;

    let isWaiting = true;
    const timer = setTimeout(() => {
      // A ping bypasses the agent, so that it does not queue behind the slow calls.
      const ping = http.request({ socketPath, agent: false, path: "/_ping" });
      exchange(ping, { timeoutMs: aliveMs }, socketPath).then(
        () => isWaiting && timer.refresh(),
        (failure: Failure) => isWaiting && request.destroy(failure),
      );
    }, PING_EVERY_MS);
    return answer.finally(() => {
      isWaiting = false;
      clearTimeout(timer);
    });
  };
}

function exchange(
  request: ClientRequest,
  call: Pick<DockerCall, "body" | "timeoutMs" | "onLine">,
  socketPath: string,
): Promise<Answer> {
  const unavailable = (why: string, As = Failure): Failure =>
    new As("DockerUnavailable", `Docker ${why} (${socketPath})`);
  return new Promise((resolve, reject) => {
    const fail = (failure: Failure): void => {
      clearTimeout(timer);
      reject(failure);
      request.destroy();
    };
    const timer = setTimeout(() => {
      const silence = `${call.timeoutMs / 1000}s`;
      if (call.onLine === undefined) fail(unavailable(`did not answer within ${silence}`, Timeout));
      else fail(new Failure("DockerRefused", `Docker reported no progress for ${silence}`));
    }, call.timeoutMs);
    const broken = (error: NodeJS.ErrnoException): void =>
      fail(error instanceof Failure ? error : unavailable(explain(error.code)));
    request.on("error", broken);
    request.on("response", (response) => {
      const status = response.statusCode ?? 0;
      const onLine = status < 300 ? call.onLine : undefined;
      const body = onLine === undefined ? collect(response, MAX_ANSWER_BYTES) : splitLines(response, onLine);
      if (onLine !== undefined) response.on("data", () => timer.refresh());
      response.on("error", broken);
      response.on("end", () => {
        clearTimeout(timer);
        resolve({ status, body: body() });
      });
    });
    request.end(call.body === undefined ? undefined : JSON.stringify(call.body));
  });
}

function explain(code: string | undefined): string {
  if (code === "ENOENT") return "is not installed, or not running";
  if (code === "ECONNREFUSED") return "is not running";
  if (code === "EACCES") return "may not be used by this user";
  return `broke off its answer: ${code ?? "no reason given"}`;
}

function splitLines(response: IncomingMessage, onLine: (line: string) => void): () => Buffer {
  let unfinished = "";
  response.setEncoding("utf8").on("data", (text: string) => {
    const lines = (unfinished + text).split("\n");
    unfinished = lines.pop() ?? "";
    for (const line of lines) onLine(line);
  });
  return () => {
    onLine(unfinished);
    return Buffer.alloc(0);
  };
}
