import { must } from "#model/bug.ts";
import { Failure, Timeout } from "#model/diagnostic.ts";
import { absentUnit, isTemplate, UNIT_SUFFIX, type Unit, type UnitAction } from "#model/unit.ts";
import { NOT_FOUND, type CommandResult, type Commands } from "./commands.ts";
import { JOURNAL_FIELDS, lastWordsIn, parseUnits, SHOWN_PROPERTIES } from "./systemd-output.ts";
import type { Systemd } from "./systemd.ts";
import type { Reason } from "#model/reason.ts";
import { failureSaying } from "./demand.ts";

const ANSWER_TIMEOUT_MS = 10_000;
/** For what takes longer the more units there are. */
const BULK_TIMEOUT_MS = 90_000;
const FEW_UNITS = 200;

const MAX_NAME_LENGTH = 255;
const UNIT_NAME = new RegExp(String.raw`^[\w:.\\-][\w:.\\@-]*${UNIT_SUFFIX.source}`);

/** In a chroot, systemctl does nothing and exits 0. */
const IGNORED = /^Running in chroot, ignoring/m;
const UNREACHABLE =
  /not been booted with systemd|Failed to (connect to|get D-Bus)|Transport endpoint|Connection (timed out|reset)|disconnected from message bus|Failed to activate service/;

/** The system's systemd, through `systemctl` and `journalctl`. */
export class Systemctl implements Systemd {
  readonly #commands: Commands;
  /** systemd's monotonic times are used, since the clock may have been wrong when a unit started at boot. */
  readonly #bootMs = Date.now() - Number(process.hrtime.bigint()) / 1e6;

  constructor(commands: Commands) {
    this.#commands = commands;
  }

  async states(names: readonly string[]): Promise<Map<string, string>> {
    const states = new Map(names.map((name) => [name, "inactive"]));
    const asked = validNames(names);
    if (asked.length === 0) return states;
    // Its exit code only tells whether any of them is active.
    const result = await this.#attempt(["is-active", "--", ...asked], timeoutFor(asked));
    const lines = result.stdout.split("\n").filter((line) => line !== "");
    if (lines.length !== asked.length) throw unavailable(result);
    for (const [index, name] of asked.entries()) states.set(name, must(lines[index], "a unit's state"));
    return states;
  }

  async show(names: readonly string[]): Promise<Map<string, Unit>> {
    const asked = validNames(names);
    const shown = asked.length === 0 ? [] : await this.#show(asked, timeoutFor(asked));
    const byName = new Map(asked.map((name, index) => [name, shown[index]]));
    return new Map(names.map((name) => [name, byName.get(name) ?? absentUnit(name)]));
  }

  async survey(names: readonly string[]): Promise<Map<string, Unit>> {
    // First, so that a hung systemd is found out within the short timeout.
    const systemdVersion = await this.#version();
    const units = new Map<string, Unit>();
    const add = (name: string, found: Unit): void => {
      const unit = units.get(found.name) ?? { ...found, systemdVersion };
      for (const each of [name, unit.name, ...found.aliases]) units.set(each, unit);
    };
    for (const unit of await this.#show(["*"], BULK_TIMEOUT_MS)) add(unit.name, unit);
    // systemd forgets an idle unit as soon as it has shown it, so what that one pulls in takes another round.
    let missing = names.filter((name) => !units.has(name));
    while (missing.length > 0) {
      const shown = await this.show(missing);
      for (const [name, unit] of shown) add(name, unit);
      missing = [...shown.values()].flatMap(pulledInBy).filter((name) => !units.has(name));
    }
    return units;
  }

  async daemonReload(): Promise<void> {
    await this.#demand(["daemon-reload"], BULK_TIMEOUT_MS, "DaemonReloadFailed");
  }

  async act(verb: UnitAction, name: string, timeoutMs: number): Promise<void> {
    if (validNames([name]).length === 0) {
      const what = isTemplate(name) ? "is a template: name one of its instances" : "is not a unit's name";
      throw new Failure("UnitFailed", `cannot ${verb} ${JSON.stringify(name)}, which ${what}`);
    }
    const result = await this.#run([verb, "--", name], timeoutMs);
    if (result.ok && !IGNORED.test(result.stderr)) return;
    // A slow job looks like a hung systemd, and a unit's name may resemble an error, so check that systemd still
    // answers.
    await this.#version();
    throw new Failure("UnitFailed", errorTextOf(result) || `systemctl ${verb} ${name} ${result.ending}`);
  }

  async resetFailed(names: readonly string[]): Promise<void> {
    const asked = validNames(names);
    // With no name, it would clear every unit on the machine.
    if (asked.length === 0) return;
    const result = await this.#attempt(["reset-failed", "--", ...asked], timeoutFor(asked));
    const errors = result.stderr.split("\n").filter((line) => line !== "" && !line.endsWith(" not loaded."));
    if (!result.ok && errors.length > 0) throw new Failure("UnitFailed", errors.join(" "));
  }

  async lastWords(name: string, matching?: RegExp): Promise<string> {
    if (validNames([name]).length === 0) return "";
    // journald may not have read the last lines yet.
    await this.#commands.run(["journalctl", "--sync"], ANSWER_TIMEOUT_MS);
    const options = ["--boot", "--lines=200", "--all", "--output=json", `--output-fields=${JOURNAL_FIELDS}`];
    const result = await this.#commands.run(["journalctl", ...options, `--unit=${name}`], ANSWER_TIMEOUT_MS);
    return lastWordsIn(result.stdout, matching);
  }

  async reboot(): Promise<void> {
    const result = await this.#run(["reboot", "--no-block"], BULK_TIMEOUT_MS);
    // The shutdown may end systemctl before it can exit.
    if (result.ending === "was killed by SIGTERM") return;
    if (!answered(result).ok) throw new Failure("RebootFailed", errorTextOf(result) || result.ending);
  }

  async #version(): Promise<number | undefined> {
    const printed = await this.#demand(["show", "--property=Version"], ANSWER_TIMEOUT_MS);
    return Number(/\d+/.exec(printed)?.[0]) || undefined;
  }

  async #show(patterns: readonly string[], timeoutMs: number): Promise<Unit[]> {
    const args = ["show", "--all", `--property=${SHOWN_PROPERTIES}`, "--", ...patterns];
    const units = parseUnits(await this.#demand(args, timeoutMs), this.#bootMs);
    if (patterns[0] === "*" ? units.length > 0 : units.length === patterns.length) return units;
    throw new Failure("SystemdUnavailable", `systemctl showed ${units.length} of the units asked for`);
  }

  async #demand(
    args: readonly string[],
    timeoutMs: number,
    reason: Reason = "SystemdUnavailable",
  ): Promise<string> {
    const result = await this.#attempt(args, timeoutMs);
    if (result.ok) return result.stdout;
    throw failureSaying(reason, errorTextOf(result) || `systemctl ${args[0]} ${result.ending}`);
  }

  async #attempt(args: readonly string[], timeoutMs: number): Promise<CommandResult> {
    return answered(await this.#run(args, timeoutMs));
  }

  #run(args: readonly string[], timeoutMs: number): Promise<CommandResult> {
    return this.#commands.run(["systemctl", "--no-ask-password", ...args], timeoutMs);
  }
}

/** Filters out invalid names, which systemctl would read as a pattern or a path, or escape into another unit's name. */
function validNames(names: readonly string[]): string[] {
  return [...new Set(names)].filter(
    (name) => name.length <= MAX_NAME_LENGTH && UNIT_NAME.test(name) && !isTemplate(name),
  );
}

function timeoutFor(names: readonly string[]): number {
  return names.length > FEW_UNITS ? BULK_TIMEOUT_MS : ANSWER_TIMEOUT_MS;
}

function pulledInBy({ dependencies }: Unit): string[] {
  const { Requires, Requisite, BindsTo, Wants, Upholds, OnSuccess } = dependencies;
  return [...Requires, ...Requisite, ...BindsTo, ...Wants, ...Upholds, ...OnSuccess];
}

function answered(result: CommandResult): CommandResult {
  const { ok, exitCode, stderr } = result;
  if (exitCode === undefined || IGNORED.test(stderr) || (!ok && UNREACHABLE.test(stderr))) {
    throw unavailable(result);
  }
  return result;
}

function unavailable(result: CommandResult): Failure {
  const why = errorTextOf(result) || `systemctl ${result.ending}`;
  const message = `systemd is not available: ${why}`;
  // A signal, as when our own unit is stopped, leaves the question unanswered. It does not show that systemd is absent.
  const isUnanswered = result.exitCode === undefined && result.ending !== NOT_FOUND;
  return isUnanswered
    ? new Timeout("SystemdUnavailable", message)
    : failureSaying("SystemdUnavailable", message);
}

/** What systemctl said, on one line, without its advice on which command to run next. */
function errorTextOf({ stderr }: CommandResult): string {
  return stderr
    .replaceAll(/(^| )See .* for details\.$/gm, "")
    .replaceAll(/\s+/g, " ")
    .trim();
}
