// What the commands that plan have in common: from a request to a report and an exit code.
import type { Document } from "../documents/index.ts";
import { converge } from "../engine/converge.ts";
import { preview } from "../engine/preview.ts";
import type { Request } from "../engine/request.ts";
import { realHost } from "../host/real-host.ts";
import { InputError, type Diagnostic } from "../model/diagnostic.ts";
import type { Outcome } from "../model/outcome.ts";
import { jsonReport } from "../report/json.ts";
import { markdownReport } from "../report/markdown.ts";
import { nextCommands, type Invocation } from "../report/next.ts";
import type { Tense } from "../report/summary.ts";
import { textReport } from "../report/text.ts";
import { exitOfChange, exitOfPlan } from "./exit-codes.ts";
import {
  lockWaitMs,
  optionWords,
  type ChangeOptions,
  type DocumentOptions,
  type ReportOptions,
} from "./options.ts";
import { ask, canAsk, print, printJson, Progress, styleFor } from "./terminal.ts";

export type Wish = Omit<Request, "allow" | "approve" | "reason">;

export async function documentsIn(
  paths: string[] | undefined,
  { identity = [] }: DocumentOptions,
): Promise<Document[] | undefined> {
  if (paths === undefined) return undefined;
  const { loadDocuments } = await import("../load/index.ts");
  return loadDocuments(paths, { identities: identity });
}

/** The options that give the same documents again. */
export function documentWords({ file, identity }: DocumentOptions): string[] {
  return optionWords({ "-f": file, "--identity": identity });
}

export function refuseWarnings({ warnings }: { warnings: Diagnostic[] }): void {
  if (warnings.length > 0) throw new InputError(warnings);
}

export function show(
  outcome: Outcome,
  tense: Tense,
  options: ReportOptions,
  invocation?: Omit<Invocation, "root">,
): void {
  if (options.json) return printJson(jsonReport(outcome));
  if (options.format === "markdown") return print(markdownReport(outcome, options.verbose === true));
  const next = invocation ? nextCommands(outcome, tense, { ...invocation, root: options.root }) : [];
  print(
    textReport(outcome, tense, next, { style: styleFor(process.stdout), verbose: options.verbose === true }),
  );
}

/** `words` ask for the same again, and `afterwards` for what is left once it has run. */
export async function carryOut(
  wish: Wish,
  options: ChangeOptions & { strict?: boolean; exitCode?: boolean },
  words: string[],
  afterwards = words,
): Promise<number> {
  const { allow, approve, reason, strict } = options;
  const host = realHost(options.root);
  const request: Request = {
    ...wish,
    allow: allow ?? "restart",
    approve: approve?.trim().toLowerCase(),
    reason,
  };
  const given = optionWords({ "--allow": allow, "--reason": reason });
  if (options.dryRun) {
    const outcome = await preview(host, request);
    if (strict) refuseWarnings(outcome);
    show(outcome, "plan", options, { words: [...words, ...given], isUnkept: wish.documents !== undefined });
    return exitOfPlan(outcome, options);
  }
  const listener = new Progress();
  const confirm = (plan: Outcome): Promise<boolean> => {
    listener.stop();
    process.stderr.write(
      `${textReport(plan, "plan", [], { style: styleFor(process.stderr), verbose: options.verbose === true })}\n`,
    );
    return ask(`Go ahead with this ${plan.level}?`);
  };
  const outcome = await converge(host, request, {
    listener,
    lockWaitMs: lockWaitMs(options),
    review: strict ? refuseWarnings : undefined,
    confirm: canAsk() && !options.json ? confirm : undefined,
  }).finally(() => listener.stop());
  show(outcome, "applied", options, { words: [...afterwards, ...given], isUnkept: false });
  return exitOfChange(outcome);
}
