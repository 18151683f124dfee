import { useMemo } from "preact/hooks";
import type { ReportedPlan } from "#model/machine.ts";
import type { ModuleStatus } from "#model/plan.ts";
import type { MachineRow } from "#model/pool-report.ts";
import { capitalised, counted } from "#model/wording.ts";
import { drainLines, removalLines } from "#report/pool/consequences.ts";
import { Badge, describeAddress, LEVEL_MARKS, type View } from "../parts/inline.tsx";
import { Empty, Heading, Notice } from "../parts/blocks.tsx";
import { commandOf, Commands } from "../parts/commands.tsx";
import { ModuleList } from "../parts/module-list.tsx";
import { lossOf, PlanGraph, verdictOf } from "../plan/graph-model.ts";
import { Graph } from "../plan/graph.tsx";
import { hrefOf } from "../route.ts";
import { causesOf, marksOf } from "./marks.ts";

interface MemberProps {
  pool: string;
  row: MachineRow;
  /** The pool's commands. */
  next: string[];
  options: string[];
}

export function MemberView({ pool, row, next, options }: MemberProps): View {
  const { name, modules, plan, applied, canary } = row;
  const facts = [
    ...causesOf(row),
    ...(canary ? ["it is a canary"] : []),
    ...(applied ? [`it has revision ${applied}`] : []),
  ];
  const overriding = ({ name: module, state }: ModuleStatus): string[] => {
    const verb = state === "Held" ? "take" : state === "Drifted" ? "force" : undefined;
    return verb ? [commandOf(options, verb, module, "--machine", name)] : [];
  };
  return (
    <>
      <a class="back" href={hrefOf("pools", pool)}>
        ← Pool {pool}
      </a>
      <Heading title={name} note={facts.map((fact) => `${capitalised(fact)}.`).join(" ")}>
        {marksOf(row).map((mark) => (
          <Badge key={mark.label} {...mark} />
        ))}
      </Heading>
      {plan && <ReportedWork plan={plan} />}
      {plan?.awaitsApproval && (
        <Commands commands={next.filter((each) => /^lightfoot pool (plan|approve) /.test(each))} />
      )}
      <h2>Modules</h2>
      {modules.length > 0 ? (
        <ModuleList modules={modules} commandsFor={overriding} />
      ) : (
        <Empty icon="ring" title="It has reported no modules" />
      )}
      <p class="muted">
        A machine reports states and names, and no file's contents. For diffs, owners and history, run{" "}
        <code>lightfoot ui</code> on it.
      </p>
    </>
  );
}

function ReportedWork({ plan }: { plan: NonNullable<MachineRow["plan"]> }): View {
  const { id, level, changes, resources, disruptions } = plan;
  const graph = useMemo(() => new PlanGraph([], withFollowed(disruptions)), [id]);
  const loss = lossOf(disruptions);
  const consequences = [...removalLines(plan), ...(plan.drain ? drainLines(plan.drain) : [])];
  const unnamed = changes - resources.length;
  return (
    <>
      <h2>
        Its plan:{" "}
        {verdictOf(plan.disruptionLevel ?? level, disruptions).replace(/^./, (first) => first.toLowerCase())}{" "}
        <Badge {...LEVEL_MARKS[level]} />
      </h2>
      <p class="muted">
        {counted(changes, "change")}
        {resources.length > 0 && ": "}
        <code>{resources.map((each) => describeAddress(each).name).join(", ")}</code>
        {unnamed > 0 && ` and ${unnamed} more`}
      </p>
      {loss && <Notice tone="bad">{loss}</Notice>}
      {consequences.map((line) => (
        <Notice key={line} tone="bad">
          {line}
        </Notice>
      ))}
      {graph.things.size > 0 && <Graph graph={graph} />}
    </>
  );
}

/** A machine does not report the cause of collateral, so it is inferred where only one is possible. */
function withFollowed(disruptions: ReportedPlan["disruptions"]): ReportedPlan["disruptions"] {
  const own = disruptions.filter(({ collateral, action }) => !collateral && action !== "reload");
  const follows = own.length === 1 ? own[0]?.target : undefined;
  return disruptions.map((each) => (each.collateral ? { ...each, follows } : each));
}
