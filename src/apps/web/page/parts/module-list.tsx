import { capitalised, listed } from "#model/wording.ts";
import type { ChangeReport } from "#report/plan-report.ts";
import type { ModuleStatus } from "#model/plan.ts";
import { Badge, describeAddress, markOfState, type View } from "./inline.tsx";
import { usePaged } from "./blocks.tsx";
import { Commands } from "./commands.tsx";
import { servingNotes, type Serving } from "#report/serving.ts";

interface ModulesProps {
  modules: readonly ModuleStatus[];
  changes?: readonly ChangeReport[];
  serving?: Serving;
  commandsFor?: (module: ModuleStatus) => string[];
}

const ORDER = ["bad", "warn", "busy", "plain", "good"];

/** Those that need a person come first. */
export function ModuleList({ modules, changes = [], serving = {}, commandsFor }: ModulesProps): View {
  const rank = ({ state }: ModuleStatus): number => ORDER.indexOf(markOfState(state).tone);
  const [shown, more] = usePaged(modules.toSorted((a, b) => rank(a) - rank(b)));
  return (
    <div class="card rows">
      {shown.map((status) => (
        <article key={status.name} class="module" aria-label={status.name}>
          <header>
            <h3>{status.name}</h3>
            <Badge {...markOfState(status.state)} />
          </header>
          <div>
            <p class={status.state === "Ready" ? "message muted" : "message"}>
              {status.state !== "Ready" && <span class="reason">Reason: {status.reason}</span>}
              {status.message}
            </p>
            {servingNotes(serving, status).map((note) => (
              <p class="message warn">{note}</p>
            ))}
            <ChangeList changes={changes.filter(({ module }) => module === status.name)} />
            <Commands commands={commandsFor?.(status) ?? []} />
          </div>
        </article>
      ))}
      {more}
    </div>
  );
}

const SIGNS = { create: ["+", "good"], update: ["~", "warn"], delete: ["−", "bad"] } as const;
const LINE_CLASSES: Record<string, string> = { "+": "good", "-": "bad", " ": "" };

/** What needs a decision comes first, and is open. */
export function ChangeList({
  changes,
  isOpen,
}: {
  changes: readonly ChangeReport[];
  isOpen?: boolean;
}): View {
  const isTheirs = ({ found, drifted }: ChangeReport): boolean => Boolean(found ?? drifted);
  const [shown, more] = usePaged(changes.toSorted((a, b) => Number(isTheirs(b)) - Number(isTheirs(a))));
  if (changes.length === 0) return null;
  return (
    <div class="changes">
      {shown.map((change) => (
        <details key={`${change.module} ${change.resource}`} open={isOpen ?? isTheirs(change)}>
          <summary>
            <ChangeName {...change} />
          </summary>
          <ChangeBody {...change} />
        </details>
      ))}
      {more}
    </div>
  );
}

function ChangeName({ action, resource, keys, notes = [], because }: ChangeReport): View {
  const [sign, tone] = SIGNS[action];
  const { kind, name } = describeAddress(resource);
  const said = [...(keys ? [listed(keys)] : []), ...notes, ...(because ? [because] : [])];
  return (
    <>
      <span class={`sign ${tone}`} role="img" aria-label={action} title={capitalised(action)}>
        {sign}
      </span>
      <span>
        {kind !== "File" && `${kind} `}
        <code>{name}</code> <span class="muted">{[...new Set(said)].join(" · ")}</span>
      </span>
    </>
  );
}

function ChangeBody(change: ChangeReport): View {
  const { module, action, diff, diffCut, keys, found, drifted, lost, also = [], unresolved } = change;
  const facts = [
    diff && (found ?? drifted) && "− is on the machine now, and + is what is declared.",
    diffCut && "The diff is cut short. lightfoot plan --verbose shows it whole.",
    !diff &&
      `Module ${module} would ${action} it${keys ? `, for ${keys.join(", ")}` : ""}. There is no text to compare.`,
    lost && `Taking it would lose: ${lost.join(", ")}.`,
    also.length > 0 &&
      `The package manager would also ${also.map((each) => `${each.action} ${each.name}`).join(", ")}.`,
    unresolved &&
      `What else changes is known once apply has fetched the lists of packages. For now, ${unresolved}`,
  ];
  return (
    <div class="change-body">
      {diff && <pre class="diff">{diff.split("\n").map(diffLine)}</pre>}
      {facts.map((fact) => fact && <p class="muted">{fact}</p>)}
    </div>
  );
}

function diffLine(line: string): View {
  const tone = LINE_CLASSES[line.charAt(0)];
  return (
    <div class={tone ?? "muted"}>
      <span>{tone === undefined ? " " : line.charAt(0)}</span>
      <span>{tone === undefined ? line : line.slice(1)}</span>
    </div>
  );
}
