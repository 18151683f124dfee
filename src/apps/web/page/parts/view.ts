import type { JSX } from "preact";

export type View = JSX.Element | null;

/** Each is a class that sets the colours of what is in it. An icon or a word always says the same. */
export type Tone = "plain" | "good" | "busy" | "warn" | "severe" | "bad";
