import { converge } from "../../../machine/converge.ts";
import type { Files } from "../../../machine/host/files.ts";
import type { Host } from "../../../machine/host/host.ts";
import { readLedger } from "../../../machine/store/ledger.ts";
import { Failure } from "../../../model/diagnostic.ts";
import type { Listener } from "../../../model/listener.ts";
import type { Grant, GrantAnswer } from "../../../model/machine.ts";
import type { Outcome } from "../../../model/outcome.ts";
import type { Plan } from "../../../model/plan.ts";
import { evidenceOf, type Proposal } from "./proposal.ts";

/** Why the grant is not for what the machine would do now. */
export function objectionTo(
  grant: Grant,
  offered: string | undefined,
  proposal: Proposal | undefined,
): string | undefined {
  if (grant.withdrawn) return "it was withdrawn";
  if (grant.revision !== offered) return "a newer revision is on offer";
  return grant.plan === proposal?.reported.id ? undefined : "the plan has changed";
}

/** The grant stands in for an approval, so the engine itself refuses to stop anything that the plan did not name. */
export function carryOut(
  host: Host,
  pool: string,
  { request, plan, wishes, overrides }: Proposal,
  listener: Listener,
): Promise<Outcome> {
  const evidence = ({ steps }: Plan): string =>
    overrides.map(({ type, module }) => evidenceOf(type, module, steps, wishes)).join();
  const review = (latest: Plan): void => {
    if (evidence(latest) !== evidence(plan))
      throw new Failure("Changed", "what was to be overwritten has changed");
  };
  const distinct = (texts: (string | undefined)[]): string => [...new Set(texts.filter(Boolean))].join(", ");
  const command = distinct(overrides.map(({ type, module }) => `${type} ${module}`)) || `pool ${pool}`;
  const name = distinct(overrides.map(({ user }) => user)) || host.user.name;
  return converge(
    { ...host, user: { ...host.user, name } },
    {
      ...request,
      command,
      reason: distinct(overrides.map(({ reason }) => reason)) || undefined,
      allow: "none",
      approve: plan.approval,
    },
    { listener, review: overrides.length > 0 ? review : undefined },
  );
}

/** The answer comes from the ledger alone, so that it is the same after a crash or a reboot. */
export function finalAnswer(begun: GrantAnswer, files: Files): GrantAnswer {
  const ledger = readLedger(files);
  if (ledger?.sequence === begun.sequence)
    return { ...begun, phase: "Declined", message: "it was never begun" };
  const failures = [...(ledger?.modules ?? [])].flatMap(([name, { sequence, failure }]) =>
    failure?.state === "Failed" && sequence > (begun.sequence ?? 0)
      ? `module ${name} failed: ${failure.message}`
      : [],
  );
  return { ...begun, phase: failures.length > 0 ? "Failed" : "Done", message: failures[0] };
}
