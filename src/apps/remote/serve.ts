// The machine's end of a session over SSH. It answers requests until the link goes, finishes the one in hand, and exits.
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { must } from "#model/bug.ts";
import { Failure, InputError } from "#model/diagnostic.ts";
import type { Listener } from "#model/listener.ts";
import { BEATS_OF_SILENCE, lineOf, readLines } from "#ssh/session/lines.ts";
import { MAX_ANSWER_BYTES, REFUSALS, type Messages, type Request } from "#ssh/session/protocol.ts";
import { agentTroubleOf } from "../agent/source.ts";
import { markUsed, tidyCache } from "./cache.ts";
import { clusterAgentOf } from "./cluster-agent.ts";
import { handlers } from "./handlers/index.ts";

/** About the longest string that V8 can hold. */
const MAX_REQUEST_BYTES = 500 * 1024 * 1024;

const TOO_LARGE = "it did what was asked, but its report is too large to send";

type Send = <Word extends keyof Messages>(word: Word, body: Messages[Word]) => void;

export async function serve(args: string[]): Promise<never> {
  const text = { type: "string" } as const;
  const { values } = parseArgs({ args, options: { mark: text, timeout: text, root: text } });
  const [mark, root] = [must(values.mark, "the session's mark"), values.root];
  const send: Send = (word, body) => {
    const line = lineOf(mark, word, JSON.stringify(body ?? null));
    if (Buffer.byteLength(line) <= MAX_ANSWER_BYTES) process.stdout.write(line);
    else send("refused", { kind: "Failed", message: TOO_LARGE });
  };
  markUsed();
  const agent = clusterAgentOf(root);
  if (agent) {
    const message = `a cluster's agent manages it (${agent}); publish with apply --kubeconfig, or remove that with lightfoot agent --uninstall`;
    send("refused", { kind: "ManagedByCluster", message });
    return process.exit(0);
  }
  send("hello", { bootId: readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim() });

  const listener: Listener = {
    progress: (activity) => send("progress", activity),
    notice: (message) => send("notice", message),
  };
  const table = handlers({ root, listener });
  const asked = new Set<string>();
  for await (const { name, given } of requestsUntilLinkEnds(mark, Number(values.timeout))) {
    asked.add(name);
    try {
      send("answer", await must(table[name], "the request's handler")(given as never));
    } catch (error) {
      send("refused", refusalOf(error));
    }
  }
  tidyCache(root, asked);
  // A handler may have timers running, and the output may be waiting for a link that is dead.
  return process.exit(0);
}

/** Requests that were still waiting when the link went are dropped, since nobody would learn what came of them. */
async function* requestsUntilLinkEnds(mark: string, timeoutMs: number): AsyncGenerator<Request> {
  const waiting: string[] = [];
  const link = { isUp: true, silentBeats: 0, wake: (): void => undefined };
  const end = (): void => {
    link.isUp = false;
    link.wake();
  };
  readLines(process.stdin, mark, MAX_REQUEST_BYTES, {
    line: ({ word, text }) => {
      if (word === "ask") waiting.push(text);
      link.wake();
    },
    tooLong: end,
  });
  process.stdin.on("data", () => (link.silentBeats = 0));
  process.stdin.on("end", end).on("error", end);
  setInterval(() => {
    // The operator's side may only be asleep, and must not find the machine's locks held for ever.
    if (++link.silentBeats > BEATS_OF_SILENCE) end();
    if (link.isUp) process.stdout.write(lineOf(mark, "beat"));
  }, timeoutMs / BEATS_OF_SILENCE);
  while (link.isUp) {
    const request = waiting.shift();
    if (request !== undefined) yield JSON.parse(request) as Request;
    else await new Promise<void>((resolve) => (link.wake = resolve));
  }
}

function refusalOf(error: unknown): Messages["refused"] {
  if (error instanceof InputError)
    return {
      kind: "BadInput",
      message: error.diagnostics
        .map(({ message, hint }) => (hint ? `${message}. ${hint}` : message))
        .join("\n"),
    };
  const { reason, message } = error instanceof Failure ? error : agentTroubleOf(error);
  return { kind: REFUSALS.find((each) => each === reason) ?? "Failed", message };
}
