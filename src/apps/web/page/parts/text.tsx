import { useEffect, useState } from "preact/hooks";
import { hasType, nameIn, typeIn } from "../../../../model/address.ts";
import { capitalised } from "../../../../model/wording.ts";
import type { View } from "./view.ts";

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
