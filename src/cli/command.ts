import type { Command } from "commander";

/** Adds one command. Its action gives `finish` the exit code, and loads what it needs only when it runs. */
export type Register = (program: Command, finish: (code: number) => void) => void;
