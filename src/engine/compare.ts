import type { Document } from "../documents/index.ts";
import type { Disk } from "../model/disk.ts";
import { fingerprinter } from "../model/fingerprint.ts";
import type { Intent } from "../model/intent.ts";
import { emptyLedger, type Ledger } from "../model/ledger.ts";
import { ABSENT } from "../model/node.ts";
import type { Outcome } from "../model/outcome.ts";
import type { Plan } from "../model/plan.ts";
import { ledgerAfter } from "../plan/commit.ts";
import { diskAfter } from "../plan/disk/after.ts";
import { finishPlan, judgeClaims } from "../plan/index.ts";
import { editFile } from "../plan/disk/shared-edit.ts";
import { editsOf } from "../plan/disk/group-edits.ts";
import { keep } from "./kept.ts";
import { outcomeOf } from "./preview.ts";
import { render, type Rendered } from "./render.ts";

/** Nothing that is fingerprinted with it is stored or shown. */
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

/** What going from one set of documents to another would do to a machine that has only the first. */
export function compare(
  from: Document[],
  to: Document[],
  setting: { hostname: string; now: number },
): Outcome {
  const fingerprint = fingerprinter(KEY);
  const planFor = (documents: Document[], ledger: Ledger, disk: Disk): { plan: Plan; rendered: Rendered } => {
    const rendered = render(keep(documents, fingerprint), {
      ...setting,
      stored: new Map(),
      ledger,
      fingerprint,
    });
    const observation = {
      disk,
      now: setting.now,
      original: () => undefined,
      statuses: new Map(),
      imagined: true,
    };
    const decisions = {
      allow: "cutover" as const,
      take: [...rendered.inputs.keys()],
      force: [],
      keep: [],
      retry: [],
    };
    const input = { ...rendered, ledger, fingerprint, observation, decisions, underway: new Set<string>() };
    return { plan: finishPlan(judgeClaims(input), input), rendered };
  };
  const first = planFor(from, emptyLedger(KEY), EMPTY_DISK);
  const intent: Intent = {
    ...first.plan.work,
    sequence: 1,
    documents: [],
    occasion: { command: "", user: "", time: setting.now },
  };
  const groups = intent.stages.flat();
  const ledger = ledgerAfter(emptyLedger(KEY), intent, []);
  for (const path of new Set(editsOf(groups).map((operation) => operation.path))) {
    const { memory } = editFile(path, { bytes: undefined, memory: undefined }, editsOf(groups, path));
    if (memory) ledger.shared.set(path, memory);
  }
  const { plan, rendered } = planFor(
    to,
    ledger,
    diskAfter(
      EMPTY_DISK,
      new Map(),
      groups.flatMap(({ steps }) => steps),
    ),
  );
  const due = rendered.due.filter(({ name }) => !first.rendered.due.some((each) => each.name === name));
  const outcome = outcomeOf(plan, { ...rendered, due });
  return {
    ...outcome,
    steps: outcome.steps.map((step) => ({ ...step, skipped: undefined })),
    disruptions: outcome.disruptions.map((disruption) => ({ ...disruption, skipped: undefined })),
    approval: undefined,
  };
}
