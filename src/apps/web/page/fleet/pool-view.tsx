import type { PoolReport } from "../../../../model/pool-report.ts";
import { reasonOf } from "../../../../report/pool/next.ts";
import type { FleetSnapshot } from "../../snapshot.ts";
import { Badge } from "../parts/badge.tsx";
import { Command, commandOf, Commands } from "../parts/commands.tsx";
import { Empty, Heading, Warnings } from "../parts/notices.tsx";
import { type View } from "../parts/view.ts";
import { capitalised } from "../parts/words.ts";
import { hrefOf } from "../route.ts";
import { Conditions, marksOfPool, Progress } from "./conditions.tsx";
import { Grid } from "./grid.tsx";

type Pool = FleetSnapshot["pools"][number];

export function PoolView({ report, next, options }: Pool & { options: string[] }): View {
  const { name, machines, warnings, paused } = report;
  const pause = reasonOf(report, "Updating") && !paused ? [commandOf(options, "pool", "pause", name)] : [];
  return (
    <>
      <Heading title={name} note={revisionOf(report)}>
        {badgesOf(report)}
      </Heading>
      <Warnings warnings={warnings.map(capitalised)} />
      {machines.length > 0 && <Progress {...report} />}
      <Conditions {...report} />
      {machines.length > 0 ? (
        <Grid key={name} pool={name} machines={machines} />
      ) : (
        <Empty icon="ring" title="This pool selects no machine">
          <p>
            Join one with the labels that its <code>machineSelector</code> asks for:
          </p>
          <Command command={commandOf(options, "join", "NAME", "--label", "KEY=VALUE")} />
        </Empty>
      )}
      {next.length + pause.length > 0 && <h2>Decisions</h2>}
      <Commands commands={[...next, ...pause]} />
    </>
  );
}

export function PoolList({ pools, options, trouble }: FleetSnapshot): View {
  const warnings = new Set(pools.flatMap(({ report }) => (report.current || trouble ? report.warnings : [])));
  if (pools.length === 0)
    return (
      <>
        <Warnings warnings={trouble ? [`This may be out of date: ${trouble}`] : []} />
        <Empty icon="ring" title="The cluster has no pools">
          <p>A Pool gives a set of modules to a set of machines. Publish one, and it appears here:</p>
          <Command command={commandOf(options, "apply", "-f", "PATH")} />
        </Empty>
      </>
    );
  return (
    <>
      <Heading title="Pools" />
      <Warnings warnings={[...warnings].map(capitalised)} />
      <div class="pools">
        {pools.map(({ report }) => (
          <a key={report.name} class="card padded" href={hrefOf("pools", report.name)}>
            <h2>{report.name}</h2>
            <p class="badges">{badgesOf(report)}</p>
            <Progress {...report} />
            {!report.current && !trouble && <p class="muted">{report.warnings.map(capitalised)}</p>}
          </a>
        ))}
      </div>
    </>
  );
}

function badgesOf(report: PoolReport): View[] {
  return marksOfPool(report).map((mark) => <Badge key={mark.label} {...mark} />);
}

function revisionOf({ revision, rolledBackFrom, paused }: PoolReport): string {
  const notes = [
    revision ? `Revision ${revision}` : "No revision yet",
    rolledBackFrom && `rolled back from ${rolledBackFrom}`,
    paused && "paused",
  ];
  return notes.filter(Boolean).join(", ");
}
