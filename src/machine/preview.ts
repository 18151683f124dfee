import { fingerprinter } from "#model/fingerprint.ts";
import type { Ledger } from "#model/ledger.ts";
import type { Outcome } from "#model/outcome.ts";
import type { ModuleStatus, Plan } from "#model/plan.ts";
import type { Host } from "./host/host.ts";
import { planOn, type DesiredState } from "./observe/index.ts";
import { ledgerAfter } from "./plan/commit.ts";
import { redactedPlan, redactorOfIntent, withFormerSecrets } from "./redaction.ts";
import { render, type Rendered } from "./render.ts";
import { decisionsOf, wantedBy, type Request } from "./request.ts";
import { lossMarker, withRotation } from "./secrets.ts";
import { freshLedger } from "./state.ts";
import { readOpenIntent, type OpenIntent } from "./store/intent.ts";
import { readLedger, stateMark } from "./store/ledger.ts";
import { StoreError, unusable } from "./store/private-files.ts";
import { onceFinished, unfinishedGroups, withInterrupted } from "./unfinished.ts";
import type { ClaimId, Target } from "#model/address.ts";
import type { PlanInput } from "./primitives/input.ts";

/** A run that holds the lock may close its intent while we read. The result would be inconsistent, so we read again. */
const MAX_LOOKS = 5;

type OnSeen = (input: PlanInput) => void;

/** What the request would do. Takes no lock, and writes nothing. `onSeen` gets what the plan was made from. */
export async function preview(host: Host, request: Request, onSeen?: OnSeen): Promise<Outcome> {
  for (let looks = 1; ; looks++) {
    try {
      const mark = stateMark(host.files);
      const outcome = await look(host, request, onSeen).catch((error: unknown) =>
        error instanceof StoreError ? error : Promise.reject(error),
      );
      if (looks < MAX_LOOKS && stateMark(host.files) !== mark) continue;
      if (outcome instanceof StoreError) throw outcome;
      return outcome;
    } catch (error) {
      throw unusable(host.files, error);
    }
  }
}

/** Plans for the machine as it will be once an open intent is finished, since every run finishes that first. */
async function look(host: Host, request: Request, onSeen?: OnSeen): Promise<Outcome> {
  const { desired, rendered, closed, open } = desiredStateOf(host, request);
  const plan = await planOn(host, desired, (seen) => {
    const observation = open ? onceFinished(seen, closed, open) : seen;
    onSeen?.({ ...desired, observation });
    return observation;
  });
  const outcome = outcomeOf(plan, rendered);
  if (!open) return outcome;
  const redactor = rendered.redactor.and(redactorOfIntent(host, closed, open.intent.documents));
  return redactedPlan({ ...withInterrupted(outcome, open), redactor }, redactor);
}

export function desiredStateOf(
  host: Host,
  request: Request,
): { desired: DesiredState; rendered: Rendered; closed: Ledger; open?: OpenIntent } {
  const { files, hostname, facts, clock } = host;
  const closed = readLedger(files) ?? freshLedger(host);
  const open = readOpenIntent(files, closed.sequence);
  const ledger = open ? ledgerAfter(closed, open.intent, open.events) : closed;
  const fingerprint = fingerprinter(ledger.key);
  const wanted = wantedBy(request, host, ledger, fingerprint);
  const stored = withRotation(host, request.rotate);
  const markLost = lossMarker(host, ledger, stored, request.rotate?.name);
  const current = render(wanted.documents, {
    hostname,
    facts,
    now: clock.now(),
    stored,
    ledger,
    fingerprint,
    markLost,
  });
  current.revision.warnings.push(...wanted.warnings);
  const rendered = withFormerSecrets(current, host, closed, wanted.documents);
  const groups = open ? unfinishedGroups(open) : [];
  const underway = new Set<Target | ClaimId>(
    groups.flatMap(({ actions }) => actions.map(({ target }) => target)),
  );
  for (const { id, operation } of groups.flatMap(({ steps }) => steps))
    if (["setting", "permission", "artifact"].includes(operation?.type ?? "")) underway.add(id);
  const decisions = decisionsOf(request, wanted, files);
  // The force file that an open intent has spent may not have been removed yet.
  if (decisions.forceBefore?.changedMs === open?.intent.occasion.forceFile) decisions.forceBefore = undefined;
  return { desired: { ...rendered, ledger, fingerprint, decisions, underway }, rendered, closed, open };
}

export function outcomeOf(
  { modules, steps, disruptions, level, approval, warnings, unhealthy, leftOut }: Plan,
  { due, redactor }: Pick<Rendered, "due" | "redactor">,
): Outcome {
  const minting = ({ name, state }: ModuleStatus): ModuleStatus | undefined => {
    const work = state === "Ready" ? due.find(({ module }) => module === name) : undefined;
    return work && { name, state: "Pending", reason: "SecretDue", message: `${work.name}: ${work.because}` };
  };
  const minted = due.map(({ module, name, because, isNew }) => ({ module, name, because, isNew }));
  return {
    modules: modules.map((status) => minting(status) ?? status),
    steps,
    disruptions,
    minted,
    leftOut,
    unhealthy,
    level,
    approval,
    warnings,
    redactor,
  };
}

/**
 * Compares the machine with its kept documents. A plan treats a service that is down as work to do, but here it is a
 * failure.
 */
export async function statusOf(host: Host, onSeen?: OnSeen): Promise<Outcome> {
  const outcome = await preview(host, { command: "status", allow: "restart" }, onSeen);
  return {
    ...outcome,
    modules: outcome.modules.map((status) =>
      status.reason === "NotRunning" ? { ...status, state: "Failed" } : status,
    ),
  };
}

/** An intent may be finished long after its writes, so what it leaves Ready is checked for drift, and for what its commands wrote. */
export async function withDrift(host: Host, finished: Outcome): Promise<Outcome> {
  if (!finished.modules.some(({ state }) => state === "Ready")) return finished;
  const drifted = (await statusOf(host)).modules.filter(
    ({ state, reason }) => state === "Drifted" || reason === "RestartOwed",
  );
  const modules = finished.modules.map(
    (status) => (status.state === "Ready" && drifted.find(({ name }) => name === status.name)) || status,
  );
  return { ...finished, modules };
}
