import type { Facts } from "#model/facts.ts";
import type { Process } from "#model/process.ts";
import type { Commands } from "./commands.ts";
import type { Docker } from "./docker.ts";
import type { Receiver, Request } from "#os/download.ts";
import type { Files } from "./files.ts";
import type { Systemd } from "./systemd.ts";

/** All that the engine can see of a machine, or do to it. */
export interface Host {
  hostname: string;
  /** Read afresh at each call. A fact that cannot be told yet is left out. */
  facts: () => Partial<Facts>;
  /** Who runs us, for the history. */
  user: { uid: number; name: string };
  files: Files;
  commands: Commands;
  network: Network;
  clock: Clock;
  /** Absent under `--root`, where what needs it is listed as skipped. */
  system?: System;
  randomBytes(count: number): Uint8Array;
  /** Held until the returned function is called or the process ends, however it ends. */
  lock(path: string, waitMs: number, onWait: (holder: string) => void): Promise<() => void>;
}

export interface System {
  systemd: Systemd;
  docker: Docker;
  bootId(): string;
  /** Gives a test of whether a file or a folder is itself mounted somewhere now, as in a container. */
  mountedPlaces(): (place: string) => boolean;
  /** Each is like `80/tcp`. */
  listeningPorts(): Set<string>;
  processes(): Process[];
  /** How a unit can run this same Lightfoot. */
  self: string[];
}

interface Clock {
  now(): number;
  sleep(ms: number): Promise<void>;
}

export interface Network {
  /** Rejects with a DownloadError, or with what the receiver throws. */
  download(request: Request, receiver: Receiver): Promise<void>;
  /** Each probe resolves to what is wrong, or to undefined when all is well. */
  http(url: string, timeoutMs: number): Promise<string | undefined>;
  tcp(host: string, port: number, timeoutMs: number): Promise<string | undefined>;
}
