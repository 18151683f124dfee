import { useMemo } from "preact/hooks";
import { listed } from "#model/wording.ts";
import type { MachineSnapshot, ReportWithAdvice } from "../../snapshot.ts";
import { Badge, LEVEL_MARKS, type View } from "../parts/inline.tsx";
import { Empty, ErrorList, Heading, Notice, Warnings } from "../parts/blocks.tsx";
import { Command, commandOf, Commands } from "../parts/commands.tsx";
import { ModuleList } from "../parts/module-list.tsx";
import { lossOf, PlanGraph, verdictOf } from "../plan/graph-model.ts";
import { Graph } from "../plan/graph.tsx";

export function PlanView(snapshot: MachineSnapshot): View {
  const { plan, documents, options } = snapshot;
  if ("errors" in plan) return <ErrorList title="There is no plan" {...plan} />;
  const { modules, changes, disruptions, warnings } = plan.report;
  const source = documents.length > 0 ? listed(documents) : "the documents that the machine keeps";
  if (changes.length + disruptions.length > 0 || modules.some(({ state }) => state !== "Ready"))
    return <Work plan={plan} source={source} />;
  return (
    <>
      <Empty icon="check" title="Nothing to change">
        <p>{modules.length > 0 ? `The machine matches ${source}.` : "This machine has no modules yet."}</p>
        {documents.length > 0 ? (
          <p>Save a change to them, and its plan appears here.</p>
        ) : (
          <>
            <p>To see what new documents would do, start the dashboard with them:</p>
            <Command command={commandOf(options, "ui", "-f", "PATH")} />
          </>
        )}
      </Empty>
      <Warnings warnings={warnings} />
    </>
  );
}

function Work({ plan: { report, summary, next }, source }: { plan: ReportWithAdvice; source: string }): View {
  const { level, modules, changes, disruptions, warnings } = report;
  const graph = useMemo(() => new PlanGraph(changes, disruptions), [changes, disruptions]);
  const loss = lossOf(disruptions);
  const changing = new Set(changes.map(({ module }) => module));
  return (
    <>
      <Heading title={verdictOf(level, disruptions)} note={`${summary} From ${source}.`}>
        <Badge {...LEVEL_MARKS[level]} />
      </Heading>
      {loss && <Notice tone="bad">{loss}</Notice>}
      {graph.things.size > 0 && <Graph graph={graph} />}
      <Warnings warnings={warnings} />
      {next.length > 0 && <h2>To go ahead</h2>}
      <Commands commands={next} />
      <h2>Changes by module</h2>
      <ModuleList
        modules={modules.filter(({ name, state }) => state !== "Ready" || changing.has(name))}
        changes={changes}
      />
    </>
  );
}
