import { groupBy } from "#model/group-by.ts";
import { hasCause, type PoolReport } from "#model/pool-report.ts";
import { capitalised, counted } from "#model/wording.ts";
import { reasonOf } from "#report/pool/next.ts";
import type { FleetSnapshot } from "../../snapshot.ts";
import { Badge, inWords, type Mark, Relative, type View } from "../parts/inline.tsx";
import { Empty, Heading, Warnings } from "../parts/blocks.tsx";
import { Command, commandOf, Commands } from "../parts/commands.tsx";
import { hrefOf } from "../route.ts";
import { Grid } from "./grid.tsx";
import { PROGRESS_MARKS } from "./marks.ts";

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

const QUESTIONS: Record<string, string> = {
  Updating: "Is a rollout moving by itself?",
  Updated: "Has every machine got its revision?",
  Stalled: "Is it stuck until something changes?",
  Degraded: "Has anything drifted or failed?",
  Ready: "Can every machine serve?",
};

/** The conditions that are highlighted. The others mean that there is nothing to report. */
const NOTABLE: Record<string, Omit<Mark, "label">> = {
  "Updating True": PROGRESS_MARKS.Updating,
  "Updated True": PROGRESS_MARKS.Updated,
  "Stalled True": PROGRESS_MARKS.Stalled,
  "Degraded True": { icon: "alert", tone: "bad" },
  "Ready True": { icon: "check", tone: "good" },
  "Ready False": { icon: "barred", tone: "severe" },
};

/** Such as `Updated` and `Not ready: cordoned`. */
function marksOfPool({ conditions }: PoolReport): Mark[] {
  return conditions.flatMap((condition) => {
    const { type, status, reason } = condition;
    const look = NOTABLE[`${type} ${status}`];
    const name = type === "Ready" && status !== "True" ? "Not ready" : type;
    const isTold = hasCause(condition) && inWords(reason) !== name;
    return look ? { ...look, label: isTold ? `${name}: ${inWords(reason).toLowerCase()}` : name } : [];
  });
}

function Conditions({ conditions }: PoolReport): View {
  if (conditions.length === 0) return null;
  return (
    <ul class="card rows conditions" aria-label="Conditions">
      {conditions.map((condition) => {
        const { type, status, reason, message, lastTransitionTime } = condition;
        const look = NOTABLE[`${type} ${status}`];
        return (
          <li key={type} aria-label={type} class={look ? "" : "muted"}>
            <b>{type}</b>
            <span>{QUESTIONS[type]}</span>
            <Badge
              icon="dash"
              tone="plain"
              {...look}
              label={{ True: "Yes", False: "No", Unknown: "Unknown" }[status]}
            />
            <span class="message">
              {hasCause(condition) && <b>{inWords(reason)} · </b>}
              {look && message}
            </span>
            <span class="muted since">{look && <Relative time={lastTransitionTime} />}</span>
          </li>
        );
      })}
    </ul>
  );
}

function Progress({ machines, machineCount, updatedMachineCount, readyMachineCount }: PoolReport): View {
  const byState = groupBy(machines, ({ state }) => state);
  return (
    <div class="progress">
      <div aria-hidden="true">
        {(["Updated", "Updating", "Stalled", "Waiting"] as const).map(
          (state) =>
            byState.has(state) && (
              <span
                key={state}
                class={PROGRESS_MARKS[state].tone}
                style={{ flexGrow: byState.get(state)?.length }}
              />
            ),
        )}
      </div>
      <p class="muted">
        <b>{updatedMachineCount}</b> of {counted(machineCount, "machine")} updated, <b>{readyMachineCount}</b>{" "}
        ready
      </p>
    </div>
  );
}
