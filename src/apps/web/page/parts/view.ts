import type { JSX } from "preact";

export type View = JSX.Element | null;

/** Each is a CSS class that sets colours. An icon or a word always carries the same meaning too. */
export type Tone = "plain" | "good" | "busy" | "warn" | "severe" | "bad";
