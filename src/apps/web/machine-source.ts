import { resolve } from "node:path";
import { requireModule } from "#config/documents/document.ts";
import type { Document } from "#config/documents/index.ts";
import { findInputs } from "#config/load/inputs.ts";
import { loadDocuments } from "#config/load/index.ts";
import { historyOf } from "#machine/history.ts";
import type { Host } from "#machine/host/host.ts";
import { realHost } from "#machine/host/real-host.ts";
import { Watcher } from "#machine/host/watch/watcher.ts";
import { explainPath } from "#machine/explain.ts";
import { preview, desiredStateOf } from "#machine/preview.ts";
import { applying, type Request } from "#machine/request.ts";
import { listSecrets } from "#machine/secrets.ts";
import { placesToWatch, watchedPaths } from "#machine/watched-places.ts";
import type { Outcome } from "#model/outcome.ts";
import { changesOf } from "#report/changes.ts";
import { explanationJson } from "#report/explanation.ts";
import { historyJson } from "#report/history.ts";
import { jsonReport, REPORT_VERSION } from "#report/json.ts";
import { nextCommands, type Invocation } from "#report/next.ts";
import { summaryOf, type Tense } from "#report/text.ts";
import type { MachineSnapshot, ReportWithAdvice } from "./snapshot.ts";
import { type OpenSource, orErrors } from "./source.ts";
import { servingStatusOf } from "#machine/status.ts";
import { recentHealth } from "./recent-health.ts";
import { type RunSecretCommand, runSecretCommand } from "#config/load/secret-commands.ts";
import type { Bytes } from "#model/bytes.ts";

interface MachineSourceOptions {
  root: string | undefined;
  /** The documents to preview. */
  files: string[];
  identities: string[];
  prune: boolean;
  /** The command that applies them. */
  words: string[];
}

/** Rejects if the documents or the root are bad at the start. Later mistakes are shown on the page. */
export function machineSource(setting: MachineSourceOptions): OpenSource {
  return async (changed) => {
    const { root, files, identities, prune } = setting;
    const host = realHost(root);
    // Commands run only at the start. The documents are read again every few seconds, and may change under us.
    const outputs = new Map<string, Map<string, Bytes>>();
    const load = async ({ isFirst = false } = {}): Promise<Document[] | undefined> => {
      const outputOf: RunSecretCommand = async (secret) => {
        const key = JSON.stringify([secret.folder, secret.command]);
        if (isFirst) outputs.set(key, await runSecretCommand(secret));
        return outputs.get(key);
      };
      const documents =
        files.length > 0 ? await loadDocuments(files, { identities, runSecretCommand: outputOf }) : undefined;
      if (prune) requireModule(documents ?? []);
      return documents;
    };
    const isReadOnce = findInputs(files).some(({ type }) => type === "stdin" || type === "pipe");
    const first = await load({ isFirst: true });

    const listener = { changed, polling: () => undefined };
    const [managed, given] = [new Watcher(host.files.root, listener), new Watcher("", listener)];
    const health = recentHealth(changed);
    let isClosed = false;

    /** The same request that `lightfoot plan` makes. */
    const requestNow = async (): Promise<Request> => {
      const documents = isReadOnce ? first : await load();
      return { command: "apply", allow: "restart", ...applying(documents), prune, forceFile: true };
    };

    /** Watches are set before reading, so that every change is either read or raises an event. */
    const watch = (host: Host, request: Request = { command: "status", allow: "restart" }): void => {
      // A watch would keep the process from ending.
      if (isClosed) return;
      const inputs = findInputs(files).filter(({ type }) => type === "given" || type === "found");
      given.follow(new Set(inputs.map(({ realPath }) => resolve(realPath))));
      given.arm();
      const { rendered, closed } = desiredStateOf(host, request);
      managed.follow(placesToWatch(host, watchedPaths(host, rendered.revision, closed)));
      managed.arm();
    };

    return {
      // Units, containers and documents' sources raise no file events, so they are polled.
      intervalMs: 5000,
      async look() {
        const host = realHost(root);
        const request = requestNow();
        await orErrors(async () => watch(host, await request.catch(() => undefined)));
        return snapshotOf(host, request, health, setting);
      },
      explain: async (path) => explanationJson(await explainPath(realHost(root), await requestNow(), path)),
      close() {
        isClosed = true;
        managed.close();
        given.close();
      },
    };
  };
}

async function snapshotOf(
  host: Host,
  request: Promise<Request>,
  health: ReturnType<typeof recentHealth>,
  { root, files, words }: MachineSourceOptions,
): Promise<MachineSnapshot> {
  const status = await orErrors(() => servingStatusOf(host, health));
  const plan = await orErrors(async () => preview(host, await request));
  // The plan knows the secrets of the given documents too.
  if (!("errors" in status || "errors" in plan)) status.redactor = status.redactor.and(plan.redactor);
  return {
    version: REPORT_VERSION,
    of: "machine",
    name: root === undefined ? host.hostname : resolve(root),
    options: root === undefined ? [] : ["--root", root],
    documents: files,
    status:
      "errors" in status ? status : withAdvice(status, "status", { words: ["apply"], root, isUnkept: false }),
    plan: "errors" in plan ? plan : withAdvice(plan, "plan", { words, root, isUnkept: files.length > 0 }),
    secrets: await orErrors(() => ({
      version: REPORT_VERSION,
      secrets: listSecrets(host, "errors" in status ? undefined : status),
    })),
    history: await orErrors(() => historyJson(historyOf(host.files), host.files.root)),
  };
}

function withAdvice(outcome: Outcome, tense: Tense, invocation: Invocation): ReportWithAdvice {
  return {
    report: jsonReport(outcome, { hasEveryDiff: true }),
    summary: summaryOf(outcome, changesOf(outcome), tense),
    next: nextCommands(outcome, tense, invocation),
    nextFor: outcome.modules.flatMap((status) => {
      const commands = nextCommands({ ...outcome, modules: [status] }, tense, invocation);
      return commands.length > 0 ? { module: status.name, commands } : [];
    }),
  };
}
