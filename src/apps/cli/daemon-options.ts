import { InvalidArgumentError, Option, type Command } from "commander";
import { parseAddress, spellAddress, type ListenAddress } from "#os/daemon/address.ts";
import type { LogLevel } from "#os/daemon/log.ts";
import { millisecondsOf } from "#model/duration.ts";

const LOG_LEVELS: LogLevel[] = ["debug", "info", "warn", "error"];

export interface DaemonOptions {
  listen?: ListenAddress | "off";
  logLevel?: LogLevel;
}

/** A length of time, both as typed (to pass on to another command) and in milliseconds. */
export interface Time {
  text: string;
  ms: number;
}

export function asDaemon(command: Command, usual: ListenAddress): Command {
  return command
    .option(
      "--listen <address>",
      `where to serve /metrics and /healthz: PORT, HOST:PORT or off (default: ${spellAddress(usual)})`,
      listen,
    )
    .addOption(
      new Option("--log-level <level>", "the lowest level to log (default: info)").choices(LOG_LEVELS),
    );
}

/** A bare number is in seconds. */
export function timeBetween(shortest: string, longest: string): (text: string) => Time {
  return (text) => {
    const ms = millisecondsOf(/^[\d.]+$/.test(text) ? `${text}s` : text) ?? Number.NaN;
    if (ms >= millisecondsOf(shortest)! && ms <= millisecondsOf(longest)!) return { text, ms };
    throw new InvalidArgumentError(
      `It must be from ${shortest} to ${longest}, written like 500ms, 30s, 5m or 1h.`,
    );
  };
}

export function address(text: string): ListenAddress {
  const parsed = parseAddress(text);
  if (parsed) return parsed;
  throw new InvalidArgumentError("It must be PORT, HOST:PORT or [IPv6]:PORT.");
}

function listen(text: string): DaemonOptions["listen"] {
  const parsed = text === "off" ? text : parseAddress(text);
  if (parsed) return parsed;
  throw new InvalidArgumentError("It must be PORT, HOST:PORT, [IPv6]:PORT or off.");
}
