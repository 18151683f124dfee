import type { Disruption, Level } from "../../../../model/disruption.ts";
import type { State } from "../../../../model/plan.ts";
import { Icon, type IconName } from "./icon.tsx";
import { type Tone, type View } from "./view.ts";
import { inWords } from "./words.ts";

/** How a state is shown: by a word, a shape and a colour together. */
export interface Mark {
  label: string;
  icon: IconName;
  tone: Tone;
}

export const LEVEL_MARKS: Record<Level, Mark> = {
  none: { label: "No disruption", icon: "dash", tone: "plain" },
  reload: { label: "Reload", icon: "ring", tone: "busy" },
  restart: { label: "Restart", icon: "turning", tone: "warn" },
  cutover: { label: "Cutover", icon: "branch", tone: "severe" },
};

export const STAYS_DOWN: Mark = { label: "Stays down", icon: "down", tone: "bad" };

const STATES: Record<State, [IconName, Tone]> = {
  Ready: ["check", "good"],
  Pending: ["clock", "busy"],
  Held: ["pause", "warn"],
  Drifted: ["alert", "warn"],
  Blocked: ["barred", "warn"],
  AwaitingApproval: ["pause", "warn"],
  Failed: ["cross", "bad"],
};

/** A machine of a fleet may run a later version, with states that this one does not know. */
export function markOfState(state: State): Mark {
  const [icon, tone] = Object.hasOwn(STATES, state) ? STATES[state] : (["ring", "plain"] as const);
  return { label: inWords(state), icon, tone };
}

export function fateOf({ action, returns }: Pick<Disruption, "action" | "returns">): string {
  if (returns)
    return { itself: "Returns by itself", restored: "Lightfoot starts it again", never: "Stays down" }[
      returns
    ];
  return {
    reload: "Reloads",
    restart: "Restarts",
    recreate: "Is recreated",
    stop: "Stops",
    reboot: "Reboots",
  }[action];
}

export function Badge({ label, icon, tone }: Mark): View {
  return (
    <span class={`badge ${tone}`}>
      <Icon name={icon} />
      {label}
    </span>
  );
}
