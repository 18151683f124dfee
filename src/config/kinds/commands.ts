import * as z from "zod";
import type { Argv } from "#model/claim.ts";
import { canonicalJson } from "#model/value.ts";
import { environment } from "./container/process.ts";
import { argv, converted, entry, name, Refusal, timeout } from "./fields.ts";
import type { Kind } from "./kind.ts";
import { lowerReads, type ReadEntry, readFields } from "./reads.ts";

interface CommandEntry {
  name: string;
  run: Argv;
  environment?: Record<string, string>;
  reads?: ReadEntry[];
  timeout?: number;
}

export const commands: Kind<CommandEntry> = {
  description: "Commands that run once, and again when they or their inputs change.",
  identity: "name",
  schema: () =>
    entry({
      name: name().describe("Tells it from the module's other commands."),
      run: argv().describe("What to run. It must be safe to repeat."),
      environment: converted(environment(), (variables) =>
        "LIGHTFOOT_ROOT" in variables ? new Refusal("must not set LIGHTFOOT_ROOT") : variables,
      )
        .optional()
        .describe("Variables to add to Lightfoot's own."),
      reads: z
        .array(z.strictObject(readFields()))
        .optional()
        .describe("The files whose changes make it run again."),
      timeout: timeout().optional().describe("How long it may take, up to `24h`. The default is `2m`."),
    }),
  lower(command, lowering) {
    const { origin } = lowering;
    const ownName = `${origin.module}/${command.name}`;
    const task = { run: command.run, environment: command.environment ?? {} };
    const setting = { type: "command", name: ownName } as const;
    lowering.claim({ primitive: "setting", origin, setting, value: canonicalJson(task) });
    lowering.consumer({
      type: "task",
      name: ownName,
      modules: [origin.module],
      reads: lowerReads(command.reads),
      task,
      validate: [],
      health: [],
      timeoutMs: command.timeout,
      sensitive: origin.sensitive,
    });
  },
};
