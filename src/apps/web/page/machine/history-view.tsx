import type { Override } from "#model/outcome.ts";
import { counted } from "#model/wording.ts";
import type { HistoryReport } from "#report/history.ts";
import type { MachineSnapshot } from "../../snapshot.ts";
import { Badge, describeAddress, exactly, markOfState, Relative, type View } from "../parts/inline.tsx";
import { Empty, ErrorList, Heading, usePaged } from "../parts/blocks.tsx";
import { commandOf, Commands } from "../parts/commands.tsx";

type Entry = HistoryReport["entries"][number];

const OVERRIDDEN = { take: "Took", force: "Forced", revert: "Reverted" };

export function HistoryView({ history, options }: MachineSnapshot): View {
  const [shown, more] = usePaged("errors" in history ? [] : history.entries.toReversed());
  if ("errors" in history) return <ErrorList title="The history cannot be read" {...history} />;
  if (shown.length === 0)
    return (
      <Empty icon="clock" title="Nothing has been done on this machine yet">
        <p>Each apply, take, force and release is listed here, with who did it and why.</p>
      </Empty>
    );
  return (
    <>
      <Heading title="What was done" note="By whom and why, the latest first." />
      <div class="card rows">
        {shown.map((entry, index) => (
          <details key={entry.number} class="entry" open={index === 0}>
            <Summary {...entry} />
            <div>
              <Facts {...entry} />
              <Commands
                commands={
                  index === 0 ? [] : [commandOf(options, "rollback", String(entry.number), "--dry-run")]
                }
              />
            </div>
          </details>
        ))}
        {more}
      </div>
    </>
  );
}

function Summary({ number, time, user, command, reason, changeCount, disruptions, modules }: Entry): View {
  const made = [
    counted(changeCount, "change"),
    ...(disruptions.length > 0 ? [counted(disruptions.length, "disruption")] : []),
  ];
  return (
    <summary>
      <span class="number muted">{number}</span>
      <span>
        <code>{command}</code> {reason && <q>{reason}</q>}{" "}
        {modules.some(({ state }) => state === "Failed") && <Badge {...markOfState("Failed")} />}{" "}
        <span class="muted">{made.join(", ")}</span>
      </span>
      <span class="muted who">
        {user}, <Relative time={time} />
      </span>
    </summary>
  );
}

function Facts(entry: Entry): View {
  const { time, approval, allow, changedDocuments, changes, changeCount, disruptions, overrides, modules } =
    entry;
  const unlisted = changeCount - changes.length;
  const facts = {
    When: [exactly(time)],
    Approval: approval ? [approval] : [],
    Allowed: allow ? [allow] : [],
    Documents: changedDocuments.length > 0 ? [changedDocuments.join(", ")] : [],
    Changed: [
      ...changes.map(({ module, resource }) => `${describeAddress(resource).name} (${module})`),
      ...(unlisted > 0 ? [`and ${unlisted} more`] : []),
    ],
    Disturbed: disruptions.map(({ action, target }) => `${action} ${describeAddress(target).name}`),
    Overrides: overrides.map(overrideText),
    "Not ready": modules.flatMap(({ name, state, message }) =>
      state === "Ready" ? [] : `${name} ${state}: ${message}`,
    ),
  };
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([term, lines]) =>
          lines.length > 0 && (
            <>
              <dt>{term}</dt>
              <dd class="message">{lines.join("\n")}</dd>
            </>
          ),
      )}
    </dl>
  );
}

function overrideText({ type, module, resource, key, saved, was }: Override): string {
  const before = saved ? `. What it held is in ${saved}` : was ? `. It was ${was}` : "";
  return `${OVERRIDDEN[type]} ${key ?? describeAddress(resource).name} for ${module}${before}`;
}
