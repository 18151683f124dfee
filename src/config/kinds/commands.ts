import * as z from "zod";
import type { Task } from "#model/consumer.ts";
import { canonicalJson } from "#model/value.ts";
import { accountName } from "./accounts.ts";
import { environment } from "./container/process.ts";
import {
  anyText,
  argv,
  converted,
  entry,
  flag,
  managedPath,
  name,
  normalisePath,
  Refusal,
  timeout,
} from "./fields.ts";
import type { Kind } from "./kind.ts";
import { lowerReads, type ReadEntry, readFields } from "./reads.ts";

interface CommandEntry extends Omit<Task, "environment" | "isRelease"> {
  name: string;
  environment?: Record<string, string>;
  reads?: ReadEntry[];
  timeout?: number;
}

export const commands: Kind<CommandEntry> = {
  description:
    "Commands that run once and again when their inputs change, or else whenever their check fails.",
  identity: "name",
  schema: () =>
    entry({
      name: name().describe("Tells it from the module's other commands."),
      run: argv().describe("What to run. It must be safe to repeat."),
      check: argv()
        .optional()
        .describe(
          "Exits 0 while there is nothing to do. The command then runs only when this fails, and a later failure is drift. Every plan runs it, so it must change nothing.",
        ),
      found: argv()
        .optional()
        .describe(
          "Exits 0 if the first run would overwrite something of someone else's. The module is then held until it is taken. Needs `check`.",
        ),
      onRelease: argv()
        .optional()
        .describe("Takes back what `run` did. It runs when the entry is no longer declared."),
      environment: converted(environment(), (variables) =>
        "LIGHTFOOT_ROOT" in variables ? new Refusal("must not set LIGHTFOOT_ROOT") : variables,
      )
        .optional()
        .describe("Variables to add to Lightfoot's own, or to those of the `user`."),
      stdin: anyText().optional().describe("The text that `run` gets as its standard input."),
      user: accountName()
        .optional()
        .describe("The account to run as, with its groups and a clean environment."),
      cwd: converted(z.string(), normalisePath)
        .optional()
        .describe("The working folder. The default is `/`."),
      reads: z
        .array(z.strictObject(readFields()))
        .optional()
        .describe("The files whose changes make it run again or, with `check`, be checked again."),
      keysOf: accountName()
        .optional()
        .describe(
          "An account whose authorized keys count among its `reads`, wherever sshd looks for them. No module may remove that account.",
        ),
      writes: z
        .array(managedPath())
        .optional()
        .describe(
          "The files and folders that it may change. The plan names their readers, and commands that read them run later.",
        ),
      after: z
        .string()
        .min(1)
        .optional()
        .describe(
          "A declared service or container. The command runs once that is up and healthy, instead of before the services.",
        ),
      live: flag().optional().describe("It acts on the running system, so `--root` skips it."),
      timeout: timeout()
        .optional()
        .describe("How long it may take, up to `24h`. The default is `2m`, and `30s` for the check."),
    }),
  check({ check, found }, refuse) {
    if (found && !check)
      refuse(["found"], "needs check", "Add a check that passes once run has done its work.");
  },
  lower(command, lowering) {
    const { origin } = lowering;
    const ownName = `${origin.module}/${command.name}`;
    const { run, environment: variables = {}, stdin, user, cwd, check } = command;
    const { found, onRelease, keysOf, writes, after, live } = command;
    // A change to any of these makes it another command. The ledger has their fingerprint, which an unset field must not alter.
    const definition = { run, environment: variables, stdin, user, cwd, check };
    const setting = { type: "command", name: ownName } as const;
    lowering.claim({ primitive: "setting", origin, setting, value: canonicalJson(definition) });
    lowering.consumer({
      type: "task",
      name: ownName,
      modules: [origin.module],
      reads: lowerReads(command.reads),
      task: { ...definition, found, onRelease, keysOf, writes, after, live },
      validate: [],
      health: [],
      timeoutMs: command.timeout,
      sensitive: origin.sensitive,
    });
  },
};
