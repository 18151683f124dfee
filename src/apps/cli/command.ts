import type { Command } from "commander";

/** Adds one command. Its action gives `finish` the exit code, and loads what it needs only when it runs. */
export type Register = (program: Command, finish: (code: number) => void) => void;

/** Headings in the list of commands. Those that work on one machine come first, with none of their own. */
export const GROUPS = {
  start: "To start from what you have:",
  cluster: "With a Kubernetes API server:",
  tools: "For editors and shells:",
};
