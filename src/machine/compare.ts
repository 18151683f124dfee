import type { Document } from "#config/documents/index.ts";
import { linked } from "#config/expand/link.ts";
import type { Disk } from "#model/disk.ts";
import { fingerprinter } from "#model/fingerprint.ts";
import { stepsOfGroups, type Intent } from "#model/intent.ts";
import { emptyLedger, type Ledger } from "#model/ledger.ts";
import { ABSENT } from "#model/node.ts";
import type { Outcome } from "#model/outcome.ts";
import type { Plan } from "#model/plan.ts";
import { ledgerAfter } from "./plan/commit.ts";
import { diskAfter } from "./primitives/disk/after.ts";
import { editsOf } from "./primitives/disk/group-edits.ts";
import { editFile } from "./primitives/disk/shared-edit.ts";
import { finishPlan } from "./plan/index.ts";
import { judgeClaims } from "./plan/claims.ts";
import type { PlanInput } from "./primitives/input.ts";
import { keep } from "./kept.ts";
import { outcomeOf } from "./preview.ts";
import { redactedPlan } from "./redaction.ts";
import { render, type Rendered } from "./render.ts";
import type { HostInfo } from "#model/facts.ts";

/** A fixed key is safe here, since nothing fingerprinted with it is stored or shown. */
const KEY = "00".repeat(32);

const EMPTY_DISK: Disk = {
  self: 0,
  node: () => ABSENT,
  outline: (path) => (path === "/" ? { type: "directory" } : ABSENT),
  list: () => [],
  times: () => undefined,
  place: (path) => path,
  follow: (path) => path,
};

interface Circumstances extends HostInfo {
  now: number;
}

interface ImaginedMachine {
  ledger: Ledger;
  disk: Disk;
}

/** What going from one set of documents to another would do to a machine that has only the first. */
export function compare(from: Document[], to: Document[], setting: Circumstances): Outcome {
  const first = planFor(from, { ledger: emptyLedger(KEY), disk: EMPTY_DISK }, setting);
  const { plan, rendered } = planFor(to, machineAfter(first.plan, setting), setting);
  const due = rendered.due.filter(({ name }) => !first.rendered.due.some((each) => each.name === name));
  const redactor = rendered.redactor.and(first.rendered.redactor);
  const outcome = outcomeOf(redactedPlan(plan, redactor), { ...rendered, due, redactor });
  return {
    ...outcome,
    steps: outcome.steps.map((step) => ({ ...step, skipped: undefined })),
    disruptions: outcome.disruptions.map((disruption) => ({ ...disruption, skipped: undefined })),
    approval: undefined,
  };
}

function planFor(
  documents: Document[],
  { ledger, disk }: ImaginedMachine,
  setting: Circumstances,
): { plan: Plan; rendered: Rendered } {
  const fingerprint = fingerprinter(KEY);
  const rendered = render(keep(linked(documents), fingerprint), {
    ...setting,
    stored: new Map(),
    ledger,
    fingerprint,
  });
  const input: PlanInput = {
    ...rendered,
    ledger,
    fingerprint,
    observation: { disk, original: () => undefined, statuses: new Map(), imagined: true },
    decisions: { allow: "cutover", take: [...rendered.inputs.keys()], force: [], keep: [], retry: [] },
    underway: new Set(),
  };
  return { plan: finishPlan(judgeClaims(input), input), rendered };
}

/** An empty machine, once the plan has been carried out on it. */
function machineAfter({ work }: Plan, { now }: Circumstances): ImaginedMachine {
  const intent: Intent = {
    ...work,
    sequence: 1,
    documents: [],
    occasion: { command: "", user: "", time: now },
  };
  const groups = work.stages.flat();
  const ledger = ledgerAfter(emptyLedger(KEY), intent, []);
  for (const path of new Set(editsOf(groups).map((operation) => operation.path))) {
    const { memory } = editFile(path, { bytes: undefined, memory: undefined }, editsOf(groups, path));
    if (memory) ledger.shared.set(path, memory);
  }
  return { ledger, disk: diskAfter(EMPTY_DISK, new Map(), stepsOfGroups(groups)) };
}
