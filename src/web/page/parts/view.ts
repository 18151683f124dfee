import type { JSX } from "preact";

export type View = JSX.Element | null;

/** Each is a class that sets the colours of what is in it. An icon or a word always says the same. */
export type Tone = "plain" | "good" | "busy" | "warn" | "severe" | "bad";

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** `AwaitingApproval` as `Awaiting approval`. */
export function inWords(camelCase: string): string {
  return capitalised(camelCase.replaceAll(/(?<=[a-z])(?=[A-Z])/g, " ").toLowerCase());
}
