import { bytesOfText } from "#model/bytes.ts";
import type { Argv } from "#model/claim.ts";
import type { Consumer } from "#model/consumer.ts";
import { Failure } from "#model/diagnostic.ts";
import type { Listener } from "#model/listener.ts";
import { bytesOf } from "#model/node.ts";
import { RUNNING_NOTE } from "#model/paths.ts";
import { HIDDEN } from "#model/redaction.ts";
import { describeSetting } from "#model/setting.ts";
import { errorCode } from "#os/errors.ts";
import type { CommandOptions, CommandResult, Login } from "../../../host/commands.ts";
import { COMMAND_TIMEOUT_MS, demand } from "../../../host/demand.ts";
import type { Files } from "../../../host/files.ts";
import type { Host } from "../../../host/host.ts";
import { readNode } from "../../path/driver/disk.ts";
import { accountTable, localTable } from "../../setting/driver/accounts/files.ts";

const CHECK_TIMEOUT_MS = 30_000;

/** Runs an entry of a module's `commands`, but never beside one that a killed run left running. */
export async function runTaskAlone(host: Host, consumer: Consumer, listener: Listener): Promise<void> {
  const { commands, files } = host;
  const { name, task, timeoutMs = COMMAND_TIMEOUT_MS } = consumer;
  const what = describeSetting({ type: "command", name });
  try {
    await demand(
      commands,
      task?.run ?? [],
      timeoutMs,
      "CommandFailed",
      task?.isRelease ? `the onRelease of ${what}` : what,
      {
        ...(await surroundingsOf(host, consumer)),
        input: task?.stdin,
        after: leftRunning(files, listener),
        onStart: (process) => note(files, process),
      },
    );
  } finally {
    note(files, undefined);
  }
}

/** Runs a command's `check` or `found`. It throws if the command's user or folder is missing. */
export async function askTask(
  host: Host,
  consumer: Consumer,
  question: Argv,
  after?: CommandOptions["after"],
): Promise<CommandResult> {
  const { timeoutMs = CHECK_TIMEOUT_MS } = consumer;
  return host.commands.run(question, timeoutMs, { ...(await surroundingsOf(host, consumer)), after });
}

/** The command that a killed run may have left running, to be waited for. */
export function leftRunning(files: Files, listener: Listener): CommandOptions["after"] {
  const process = bytesOf(readNode(files, RUNNING_NOTE));
  const onWait = (pid: number): void =>
    listener.notice(`Waiting for process ${pid}, a command that an interrupted run started.`);
  return process && { process, onWait };
}

async function surroundingsOf(host: Host, { name, task, sensitive }: Consumer): Promise<CommandOptions> {
  const { environment, user, cwd: folder } = task ?? {};
  const needs = (thing: string, value: string): string =>
    `${describeSetting({ type: "command", name })} needs the ${thing} ${sensitive ? HIDDEN : value}`;
  const login = user === undefined ? undefined : await loginOf(host, user);
  if (user !== undefined && !login)
    throw new Failure("UnknownAccount", `${needs("user", user)}, which this machine does not have`);
  if (login && host.user.uid !== 0 && host.user.uid !== login.uid)
    throw new Failure("StatusUnknown", `${needs("user", login.name)}, which only root can become`);
  if (folder === undefined) return { environment, login };
  host.files.refresh();
  const cwd = host.files.follow(folder);
  if (host.files.stat(cwd)?.type !== "directory")
    throw new Failure("NotAFolder", `${needs("folder", folder)}, which is not there`);
  return { environment, login, cwd };
}

async function loginOf(host: Host, name: string): Promise<Login | undefined> {
  host.files.refresh();
  const [, , uid, gid, , home, shell] = (await accountTable(host, "passwd", [name])).get(name) ?? [];
  if (uid === undefined) return undefined;
  // Under --root, the system's own list of groups is another machine's.
  const groups = host.system
    ? undefined
    : [...localTable(host.files, "group").values()].flatMap(([, , id, members]) =>
        members?.split(",").includes(name) ? Number(id) : [],
      );
  return { name, uid: Number(uid), gid: Number(gid), groups, home: home || "/", shell: shell || "/bin/sh" };
}

/** It needs no sync, since no process outlasts a loss of power. A command does not fail for want of its note. */
function note(files: Files, process: string | undefined): void {
  try {
    if (files.stat(RUNNING_NOTE)) files.remove(RUNNING_NOTE);
    if (process !== undefined) files.create(RUNNING_NOTE, bytesOfText(process), { mode: 0o600 });
  } catch (error) {
    if (errorCode(error) === undefined) throw error;
  }
}
