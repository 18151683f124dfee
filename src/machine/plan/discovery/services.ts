import { groupBy } from "#model/group-by.ts";
import type { Process } from "#model/process.ts";
import { isRunning, type Unit } from "#model/unit.ts";
import type { Live, RunningService } from "../../primitives/input.ts";
import { isInterpreter } from "./conventions.ts";

const OUR_COMMAND = /^(?:\S*node )?(?:\S*\/)?lightfoot(?:\.cjs)?(?: |$)/;

/**
 * The services that may have loaded a file: those with processes, and those that set something up and stay active. If
 * systemd does not answer, the processes alone tell.
 */
export function runningServices({ units, systemdTrouble }: Live, all: readonly Process[]): RunningService[] {
  if (systemdTrouble?.absent) return [];
  const byUnit = groupBy(all, ({ unit, container }) => (container ? undefined : unit));
  const names = new Set([
    ...byUnit.keys(),
    ...[...units.values()].filter(staysInEffect).map(({ name }) => name),
  ]);
  return [...names].flatMap((name) => {
    // A user's own systemd holds all of that person's programs.
    if (name === undefined || name.startsWith("user@")) return [];
    const unit = units.get(name);
    if (!systemdTrouble && (unit === undefined || !isRunning(unit) || isJob(unit))) return [];
    const own = byUnit.get(name) ?? [];
    const main = own.find(({ pid }) => pid === unit?.mainPid);
    // The agent and the dashboard follow their files by themselves, and their documents name every managed path.
    if (unit?.execStart.some((command) => OUR_COMMAND.test(command))) return [];
    const processes = own.filter(
      (each) =>
        (each === main || !each.isInteractive()) &&
        each.sharesRoot() &&
        !OUR_COMMAND.test(each.argv().join(" ")),
    );
    return {
      name,
      unit,
      main,
      processes,
      isDaemon: own.length > 0,
      programs: programsOf(unit, main, processes),
    };
  });
}

/** A unit that only groups its instances runs `true`. */
function staysInEffect(unit: Unit): boolean {
  const { type, remainAfterExit, execStart } = unit;
  return type === "oneshot" && remainAfterExit && execStart.some((command) => !/(^|\/)true$/.test(command));
}

/** It reads its files afresh at its next run. */
function isJob({ type, remainAfterExit }: Unit): boolean {
  return type === "oneshot" && !remainAfterExit;
}

/** A daemon's children may be any tool, so they count only where no main process tells what the service is. */
function programsOf(unit: Unit | undefined, main: Process | undefined, processes: Process[]): string[] {
  const isTelling = main !== undefined && !isInterpreter(main.executable() ?? "");
  const running = (isTelling ? [main] : processes).map((process) => {
    const executable = process.executable() ?? "";
    return isInterpreter(executable)
      ? process.argv().find((word, index) => index > 0 && !word.startsWith("-"))
      : executable;
  });
  const started = unit?.execStart.map((command) => command.split(" ", 1)[0]) ?? [];
  return [...new Set([...running, ...started])].filter(
    (path): path is string => path !== undefined && /^\/\S+$/.test(path) && !isInterpreter(path),
  );
}

/** The name of the file that a package would ship for the unit. */
export function unitFileNameOf(unit: string): string {
  return unit.replace(/@.*(?=\.service$)/, "@");
}
