import { chrony } from "./chrony.ts";
import { containerd } from "./containerd.ts";
import { crio } from "./crio.ts";
import { docker } from "./docker.ts";
import { journald } from "./journald.ts";
import { nginx } from "./nginx.ts";
import type { Program } from "./program.ts";
import { sshd, sshdSocket } from "./sshd.ts";

export const PROGRAMS: readonly Program[] = [
  chrony,
  containerd,
  crio,
  docker,
  journald,
  nginx,
  sshd,
  sshdSocket,
];

export function programNamed(name: string | undefined): Program | undefined {
  return PROGRAMS.find((program) => program.name === name);
}

/** The program behind a unit, unless its command line points it at files other than the usual ones. */
export function programOf(unit: string, commandLines: readonly string[] = []): Program | undefined {
  const program = PROGRAMS.find(({ units }) => units.includes(unit));
  const named = program?.configFlag?.exec(commandLines.join(" "))?.[1];
  const isUsual = named === undefined || program?.reads.some(({ path }) => named.startsWith(path));
  return isUsual ? program : undefined;
}
