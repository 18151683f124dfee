import type { ArtifactOperation } from "#model/artifact.ts";
import { Failure } from "#model/diagnostic.ts";
import { distinctBy } from "#model/distinct.ts";
import { operationsOf, pathId } from "#model/step.ts";
import { isRefusal } from "#os/errors.ts";
import { StoreError } from "../../../store/private-files.ts";
import type { Driver } from "../../driver/driver.ts";
import type { Pass } from "../../driver/pass.ts";
import { Impeded, Stale, type Run } from "../../driver/run.ts";
import { invertSteps } from "../../inverse.ts";
import { hasOwner } from "../survey.ts";
import { dispose } from "./dispose.ts";
import { isStaged, isSwapped } from "./slot.ts";
import { stage } from "./stage.ts";
import { swap } from "./swap.ts";

export const artifacts: Driver = {
  apply: {
    pull: forEachOperation(async ({ run }, operation) => {
      const { failure } = operation;
      if (failure?.stale) throw new Stale(failure.message);
      if (failure)
        throw new (failure.state === "Blocked" ? Impeded : Failure)(failure.reason, failure.message);
      if (!operation.isAccessOnly && !isStaged(run, operation)) await stage(run, operation);
    }),
    // A validator may be a program that is in it, and what is new replaces nothing.
    check: forEachOperation(async (pass, operation) => {
      const isValidated = pass.steps.some(
        (step) => step.operation && "validate" in step.operation && step.operation.validate,
      );
      if (isValidated && operation.before.type === "absent") await swap(pass, operation);
    }),
    write: forEachOperation((pass, operation) =>
      (operation.isAccessOnly ? setAccess : swap)(pass, operation),
    ),
    clean: (passes, run) => emptySlots(passes, run),
  },
  look({ run, group }) {
    const isTaken = (operation: ArtifactOperation): boolean =>
      operation.isAccessOnly
        ? hasAccess(run, operation, "after") && !hasAccess(run, operation, "before")
        : isSwapped(run, operation);
    const taken = operationsOf(group.steps, "artifact").filter(isTaken);
    return Promise.resolve({ taken: taken.map(({ path }) => pathId(path)) });
  },
  // The slot holds whichever side is not at the path, so the same operation takes itself back.
  invert: ({ steps }) => ({
    steps: invertSteps(steps, (each) => (each.type === "artifact" ? each : undefined)),
  }),
};

/** A tree comes before the artifacts that are inside it, and goes back after them. */
function forEachOperation(
  work: (pass: Pass, operation: ArtifactOperation) => Promise<void>,
): (passes: readonly Pass[]) => Promise<void> {
  return async (passes) => {
    const all = passes.flatMap((pass) =>
      operationsOf(pass.steps, "artifact").map((operation) => ({ pass, operation })),
    );
    const byDepth = all.toSorted((a, b) => a.operation.path.length - b.operation.path.length);
    for (const { pass, operation } of passes[0]?.undoing ? byDepth.toReversed() : byDepth)
      if (pass.isLive)
        await work(pass, operation).catch((error: unknown) => pass.fail(error, operation.path));
  };
}

function hasAccess({ host }: Run, operation: ArtifactOperation, which: "before" | "after"): boolean {
  const [side, stat] = [operation[which], host.files.stat(operation.path)];
  return side.type === "version" && stat?.mode === side.mode && hasOwner(stat, side);
}

async function setAccess({ run, undoing }: Pass, { path, before, after }: ArtifactOperation): Promise<void> {
  const [from, to] = undoing ? [after, before] : [before, after];
  if (from.type !== "version" || to.type !== "version") return;
  // An owner that is no longer declared is root again.
  const [uid, gid] = [to.uid ?? (from.uid && 0), to.gid ?? (from.gid && 0)];
  run.host.files.setAccess(path, { mode: to.mode, uid, gid });
  await run.host.files.sync([path]);
}

/** The intent stays open until this is done, since a slot may hold the only copy of something. */
async function emptySlots(passes: readonly Pass[], run: Run): Promise<void> {
  for (const { group } of passes.filter(({ steps }) => operationsOf(steps, "artifact").length > 0))
    for (const { operation, override } of distinctBy(group.steps, ({ id }) => id)) {
      if (operation?.type !== "artifact") continue;
      await dispose(run, operation, { override, hasFailed: run.hasFailed(group) }).catch((error: unknown) => {
        if (!isRefusal(error)) throw error;
        const why = run.describe(group, error, operation.slot);
        throw new StoreError(`cannot put away what was replaced: ${why}; put that right and run again`);
      });
    }
}
