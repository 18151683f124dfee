import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { hasType, nameIn, typeIn } from "#model/address.ts";
import type { Disruption, Level } from "#model/disruption.ts";
import type { State } from "#model/plan.ts";
import { capitalised } from "#model/wording.ts";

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

export function outcomeLabel({ action, returns }: Pick<Disruption, "action" | "returns">): string {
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

const RING = "M8 2.25a5.75 5.75 0 1 0 0 11.5 5.75 5.75 0 0 0 0-11.5z";

const PATHS = {
  check: "M3.5 8.5l3 3 6-7",
  cross: "M4 4l8 8M12 4l-8 8",
  dash: "M4.5 8h7",
  ring: "M8 4.5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7z",
  pause: "M5.75 4v8M10.25 4v8",
  turning: "M13 8a5 5 0 1 1-1.7-3.75M12 1.75v3h-3",
  alert: "M8 2.25l6.25 11H1.75zM8 6.75v2.75M8 11.4v.1",
  barred: `${RING}M4 12l8-8`,
  clock: `${RING}M8 5v3.25l2 1.25`,
  theme: `${RING}M8 2.25v11.5M8 6l3.5-2M8 9l5-3M8 12l5.5-3.25`,
  down: "M8 3v10M4 9l4 4 4-4",
  branch: "M2 8h4.5l3-4H14M6.5 8l3 4H14",
  copy: "M6 6h7.5v7.5H6zM3.5 10h-1V2.5H10v1",
  file: "M4 2h5l3.5 3.5V14H4zM9 2v3.5h3.5",
  feather: "M2 14l7-7M4.5 11.5C4 5.5 8 2 14 2c0 6-3.5 10-9.5 9.5z",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): View {
  return (
    <svg class={`icon ${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export type View = JSX.Element | null;

/** Each is a CSS class that sets colours. An icon or a word always carries the same meaning too. */
export type Tone = "plain" | "good" | "busy" | "warn" | "severe" | "bad";

/** `AwaitingApproval` as `Awaiting approval`. */
export function inWords(camelCase: string): string {
  return capitalised(camelCase.replaceAll(/(?<=[a-z])(?=[A-Z])/g, " ").toLowerCase());
}

/** `file:/etc/hosts` as `File` and `/etc/hosts`. */
export function describeAddress(resource: string): { kind: string; name: string } {
  const type = typeIn(resource);
  if (type === undefined || !hasType(resource, type)) return { kind: "Machine", name: "the machine" };
  return { kind: inWords(type), name: nameIn(resource) };
}

const TICK_MS = 30_000;
const UNITS = [
  ["year", 365 * 86_400_000],
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

const relative = new Intl.RelativeTimeFormat("en");
const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** Rerenders on a timer, since a snapshot arrives only when something changes. */
export function useNow(): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), TICK_MS);
    return () => clearInterval(timer);
  }, []);
  return Date.now();
}

export function Relative({ time }: { time: string }): View {
  const ms = Date.parse(time) - useNow();
  const [unit, size] = UNITS.find(([, each]) => Math.abs(ms) >= each * 1.5) ?? UNITS[3];
  const count = Math.round(ms / size);
  return (
    <time dateTime={time} title={time}>
      {Number.isNaN(count) ? time : count === 0 ? "just now" : relative.format(count, unit)}
    </time>
  );
}

export function exactly(time: string): string {
  return Number.isNaN(Date.parse(time)) ? time : exact.format(new Date(time));
}
