import type { ChangeReport } from "../../../../model/plan-report.ts";
import type { ModuleStatus } from "../../../../model/plan.ts";
import { Badge, markOfState } from "./badge.tsx";
import { ChangeList } from "./change.tsx";
import { Commands } from "./commands.tsx";
import { usePaged } from "./paged.tsx";
import type { View } from "./view.ts";

interface ModulesProps {
  modules: readonly ModuleStatus[];
  changes?: readonly ChangeReport[];
  commandsFor?: (module: ModuleStatus) => string[];
}

const ORDER = ["bad", "warn", "busy", "plain", "good"];

/** Those that need a person come first. */
export function ModuleList({ modules, changes = [], commandsFor }: ModulesProps): View {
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
            <ChangeList changes={changes.filter(({ module }) => module === status.name)} />
            <Commands commands={commandsFor?.(status) ?? []} />
          </div>
        </article>
      ))}
      {more}
    </div>
  );
}
