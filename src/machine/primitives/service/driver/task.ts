import { bytesOfText } from "#model/bytes.ts";
import type { Consumer } from "#model/consumer.ts";
import type { Listener } from "#model/listener.ts";
import { bytesOf } from "#model/node.ts";
import { RUNNING_NOTE } from "#model/paths.ts";
import { describeSetting } from "#model/setting.ts";
import { errorCode } from "#os/errors.ts";
import { COMMAND_TIMEOUT_MS, demand } from "../../../host/demand.ts";
import type { Files } from "../../../host/files.ts";
import type { Host } from "../../../host/host.ts";
import { readNode } from "../../path/driver/disk.ts";

/** Runs an entry of a module's `commands`, but never beside one that a killed run left running. */
export async function runTaskAlone(
  { commands, files }: Host,
  consumer: Consumer,
  listener: Listener,
): Promise<void> {
  const { name, task, timeoutMs = COMMAND_TIMEOUT_MS } = consumer;
  const earlier = bytesOf(readNode(files, RUNNING_NOTE));
  const onWait = (pid: number): void =>
    listener.notice(`Waiting for process ${pid}, a command that an interrupted run started.`);
  try {
    await demand(
      commands,
      task?.run ?? [],
      timeoutMs,
      "CommandFailed",
      describeSetting({ type: "command", name }),
      {
        environment: task?.environment,
        after: earlier && { process: earlier, onWait },
        onStart: (process) => note(files, process),
      },
    );
  } finally {
    note(files, undefined);
  }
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
