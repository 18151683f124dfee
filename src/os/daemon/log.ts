import pino, { type Logger } from "pino";
import type { Redactor } from "#model/redaction.ts";

export type Log = Logger;
export type LogLevel = "debug" | "info" | "warn" | "error";

/** One JSON object a line, on standard output. */
export function openLog(level: LogLevel): Log {
  return pino(
    {
      level,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    process.stdout,
  );
}

/** The same log, with every message and field redacted. */
export function redactedLog(log: Log, redactor: () => Redactor): Log {
  return log.child(
    {},
    {
      formatters: { log: (fields) => redactor().report(fields) },
      serializers: { msg: (message: string) => redactor().sentence(message) },
    },
  );
}
