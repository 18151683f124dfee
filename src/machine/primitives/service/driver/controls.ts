import type { Consumer } from "#model/consumer.ts";
import type { Container } from "#model/container.ts";
import { Failure } from "#model/diagnostic.ts";
import { SILENT, type Listener } from "#model/listener.ts";
import type { Reason } from "#model/reason.ts";
import { hasDaemon, type Unit, type UnitAction } from "#model/unit.ts";
import { capitalised } from "#model/wording.ts";
import { NOT_FOUND } from "../../../host/commands.ts";
import { COMMAND_TIMEOUT_MS, demand, ProgramFailure } from "../../../host/demand.ts";
import type { Host, System } from "../../../host/host.ts";
import { instanceOfCommands, instanceOfContainer, instanceOfUnit, RAN } from "../../input.ts";
import { runTaskAlone } from "./task.ts";
import { troubleOfContainer } from "../trouble.ts";

const STATUS_TIMEOUT_MS = 30_000;
const JOB_TIMEOUT_MS = 300_000;
const LOG_LINES = 20;

/** A consumer at one moment. */
interface Sight {
  /** Undefined where it is not running. */
  instance: string | undefined;
  /** How often its supervisor has started it again. */
  restarts: number;
  /** Why it does not count as up, to follow its name. */
  down?: string;
  mainPid?: number;
  /** Only for a unit that stays active without processes. */
  hasDaemon?: boolean;
  /** Docker's own check of a container has no verdict yet. */
  starting?: boolean;
}

/** One way to drive units, containers, and services under any other supervisor. */
export interface Control {
  look(): Promise<Sight>;
  act(verb: UnitAction): Promise<void>;
  /** What it last logged. May hold secrets. */
  lastWords(): Promise<string>;
}

export function controlOf(host: Host, consumer: Consumer, listener = SILENT): Control {
  if (consumer.type === "commands") return commandsControl(host, consumer);
  if (consumer.type === "task") return taskControl(host, consumer, listener);
  return (consumer.type === "unit" ? unitControl : containerControl)(systemOf(host), consumer);
}

export function systemOf({ system }: Host): System {
  if (system) return system;
  throw new Failure("NoSystem", "this was begun on the running machine, and cannot be finished under --root");
}

export async function showUnit(host: Host, name: string): Promise<Unit | undefined> {
  return (await systemOf(host).systemd.show([name])).get(name);
}

/** The program of a `status` command does not exist. */
export class NoStatusCommand extends Failure {}

/** Whether a service with a `status` command runs. Undefined where it has none. */
export async function statusOf(
  host: Host,
  { commands, name, timeoutMs }: Consumer,
): Promise<boolean | undefined> {
  if (commands?.status === undefined) return undefined;
  const { ok, exitCode, ending } = await host.commands.run(commands.status, timeoutMs ?? STATUS_TIMEOUT_MS);
  const Unknown = ending === NOT_FOUND ? NoStatusCommand : Failure;
  if (exitCode === undefined) throw new Unknown("StatusUnknown", `the status command of ${name} ${ending}`);
  return ok;
}

function commandsControl(host: Host, consumer: Consumer): Control {
  const { name, commands = {}, timeoutMs = COMMAND_TIMEOUT_MS } = consumer;
  return {
    async look() {
      const running = (await statusOf(host, consumer)) ?? true;
      const instance = instanceOfCommands(running, host.system?.bootId());
      return { instance, restarts: 0, down: running ? undefined : "is not running, by its status command" };
    },
    async act(verb) {
      const argv = commands[verb] ?? (verb === "stop" ? undefined : (commands.restart ?? commands.start));
      const reason: Reason = `${capitalised(verb)}Failed`;
      if (argv === undefined) throw new Failure(reason, `${name} has no ${verb} command`);
      await demand(host.commands, argv, timeoutMs, reason, `the ${verb} command of ${name}`);
    },
    lastWords: () => Promise.resolve(""),
  };
}

/** Whatever the verb, it runs. */
function taskControl(host: Host, consumer: Consumer, listener: Listener): Control {
  return {
    look: () => Promise.resolve({ instance: RAN, restarts: 0 }),
    act: () => runTaskAlone(host, consumer, listener),
    lastWords: () => Promise.resolve(""),
  };
}

function unitControl({ systemd }: System, { name, timeoutMs = JOB_TIMEOUT_MS }: Consumer): Control {
  return {
    look: async () => sightOfUnit((await systemd.show([name])).get(name)),
    async act(verb) {
      try {
        await systemd.act(verb, name, timeoutMs);
      } catch (error) {
        if (!(error instanceof Failure) || error.reason !== "UnitFailed") throw error;
        throw new ProgramFailure(error.reason, error.message, await systemd.lastWords(name));
      }
    },
    lastWords: () => systemd.lastWords(name),
  };
}

function sightOfUnit(unit: Unit | undefined): Sight {
  const instance = instanceOfUnit(unit);
  const hasRun = unit?.type === "oneshot" && unit.activeState === "inactive";
  const isUp = (instance !== undefined && unit?.subState !== "auto-restart") || hasRun;
  const why = unit?.result && unit.result !== "success" ? ` (${unit.result})` : "";
  return {
    instance,
    restarts: unit?.restarts ?? 0,
    mainPid: unit?.mainPid,
    hasDaemon: hasDaemon(unit),
    down: isUp ? undefined : `did not stay up${why}`,
  };
}

function containerControl({ docker }: System, { name }: Consumer): Control {
  const find = async (): Promise<Container | undefined> => (await docker.containers([name]))[0];
  return {
    async look() {
      const container = await find();
      return {
        instance: instanceOfContainer(container),
        restarts: container?.restartCount ?? 0,
        down: troubleOf(container),
        starting: container?.status === "running" && container.health === "starting",
      };
    },
    async act(verb) {
      const found = await find();
      if (!found) throw new Failure("ContainerGone", `someone has removed container ${name}`);
      if (verb !== "reload") return docker[verb](found.id);
      // Docker takes a signal to one that waits for its restart as a stop by hand.
      await (found.status === "restarting" ? docker.restart(found.id) : docker.signal(found.id, "SIGHUP"));
    },
    async lastWords() {
      const id = (await find())?.id;
      return id === undefined ? "" : docker.logs(id, LOG_LINES);
    },
  };
}

function troubleOf(container: Container | undefined): string | undefined {
  if (container === undefined) return "is gone";
  if (!container.running || container.status === "restarting") return `exited ${container.exitCode}`;
  return troubleOfContainer(container);
}
