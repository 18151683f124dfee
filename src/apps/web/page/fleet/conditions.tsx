import { groupBy } from "../../../../model/group-by.ts";
import { hasCause, type PoolReport } from "../../../../model/pool-report.ts";
import { counted } from "../../../../model/wording.ts";
import { Badge, type Mark } from "../parts/badge.tsx";
import { Relative } from "../parts/time.tsx";
import { type View } from "../parts/view.ts";
import { inWords } from "../parts/words.ts";
import { PROGRESS_MARKS } from "./marks.ts";

const QUESTIONS: Record<string, string> = {
  Updating: "Is a rollout moving by itself?",
  Updated: "Has every machine got its revision?",
  Stalled: "Is it stuck until something changes?",
  Degraded: "Has anything drifted or failed?",
  Ready: "Can every machine serve?",
};

/** The answers that stand out. The others are only the absence of news. */
const NOTABLE: Record<string, Omit<Mark, "label">> = {
  "Updating True": PROGRESS_MARKS.Updating,
  "Updated True": PROGRESS_MARKS.Updated,
  "Stalled True": PROGRESS_MARKS.Stalled,
  "Degraded True": { icon: "alert", tone: "bad" },
  "Ready True": { icon: "check", tone: "good" },
  "Ready False": { icon: "barred", tone: "severe" },
};

/** Such as `Updated` and `Not ready: cordoned`. */
export function marksOfPool({ conditions }: PoolReport): Mark[] {
  return conditions.flatMap((condition) => {
    const { type, status, reason } = condition;
    const look = NOTABLE[`${type} ${status}`];
    const name = type === "Ready" && status !== "True" ? "Not ready" : type;
    const isTold = hasCause(condition) && inWords(reason) !== name;
    return look ? { ...look, label: isTold ? `${name}: ${inWords(reason).toLowerCase()}` : name } : [];
  });
}

export function Conditions({ conditions }: PoolReport): View {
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

export function Progress({
  machines,
  machineCount,
  updatedMachineCount,
  readyMachineCount,
}: PoolReport): View {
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
