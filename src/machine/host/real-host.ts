import { randomBytes } from "node:crypto";
import { realpathSync } from "node:fs";
import { isSea } from "node:sea";
import { badInput } from "#os/errors.ts";
import type { Commands } from "./commands.ts";
import type { Host, System } from "./host.ts";
import { listeningPorts, mountedPlaces } from "./proc.ts";
import { realCommands } from "./real-commands.ts";
import { EngineClient } from "./real-docker.ts";
import { realFacts } from "./real-facts.ts";
import { RealFiles } from "./real-files.ts";
import { lockFile } from "./real-lock.ts";
import { realNetwork } from "./real-network.ts";
import { runningProcesses } from "./real-processes.ts";
import { Systemctl } from "./real-systemd.ts";
import fs from "node:fs";
import os from "node:os";

/** This machine or, with `folder`, that folder as a machine with no systemd and no Docker. */
export function realHost(folder: string | undefined): Host {
  const root = folder === undefined ? "/" : existingFolder(folder);
  const commands = realCommands(root);
  const files = new RealFiles(root, commands);
  const uid = process.getuid?.() ?? 0;
  return {
    hostname: os.hostname(),
    facts: () => realFacts(files),
    user: { uid, name: process.env.SUDO_USER ?? nameOf(uid) },
    files,
    commands,
    network: realNetwork,
    clock: { now: () => Date.now(), sleep: (ms) => new Promise((resolve) => setTimeout(resolve, ms)) },
    system: folder === undefined ? realSystem(commands) : undefined,
    randomBytes,
    lock: (path, waitMs, onWait) => lockFile(files, path, waitMs, onWait),
  };
}

function realSystem(commands: Commands): System {
  return {
    systemd: new Systemctl(commands),
    docker: new EngineClient("/var/run/docker.sock"),
    bootId: () => fs.readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim(),
    mountedPlaces,
    listeningPorts,
    processes: runningProcesses,
    self: ownCommand(),
  };
}

function existingFolder(folder: string): string {
  // An unset variable in a script gives an empty name, which must not come to mean the working folder.
  if (folder !== "" && fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory())
    return fs.realpathSync(folder);
  throw badInput(`--root "${folder}" is not a folder`, "Make it first, with mkdir -p.");
}

function nameOf(uid: number): string {
  try {
    return os.userInfo().username;
  } catch {
    return `user ${uid}`;
  }
}

/** What starts this program again, from any folder. The single executable has no script. */
export function ownCommand(): string[] {
  const scripts = isSea() ? [] : process.argv.slice(1, 2);
  return [process.execPath, ...scripts.map((script) => realpathSync(script))];
}
