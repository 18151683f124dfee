import { Command, CommanderError } from "commander";
import { version } from "../../../package.json";
import { agent } from "./commands/agent.ts";
import { apply } from "./commands/apply.ts";
import { controller } from "./commands/controller.ts";
import { completion } from "./commands/completion.ts";
import { explain } from "./commands/explain.ts";
import { force } from "./commands/force.ts";
import { history } from "./commands/history.ts";
import { impact } from "./commands/impact.ts";
import { install } from "./commands/install.ts";
import { importCommand } from "./commands/import.ts";
import { init } from "./commands/init.ts";
import { join } from "./commands/join.ts";
import { licenses } from "./commands/licenses.ts";
import { plan } from "./commands/plan.ts";
import { pool } from "./commands/pool.ts";
import { release } from "./commands/release.ts";
import { resume } from "./commands/resume.ts";
import { rollback } from "./commands/rollback.ts";
import { schema } from "./commands/schema.ts";
import { secret } from "./commands/secret.ts";
import { status } from "./commands/status.ts";
import { take } from "./commands/take.ts";
import { ui } from "./commands/ui.ts";
import { validate } from "./commands/validate.ts";
import type { Register } from "./command.ts";
import { complainOf, guardProcess } from "./complaints.ts";
import { EXIT } from "./exit-codes.ts";
import { withExamples } from "./options.ts";

const COMMANDS: Record<string, Register> = {
  validate,
  plan,
  apply,
  status,
  take,
  force,
  release,
  explain,
  history,
  rollback,
  secret,
  init,
  import: importCommand,
  resume,
  agent,
  install,
  controller,
  join,
  pool,
  impact,
  ui,
  schema,
  completion,
  licenses,
};

const EXIT_CODES = `
Exit codes: 0 done; 1 something failed; 2 bad input, and nothing was touched; 3 a module waits for a person.`;

/** Only these are set up, so that a run does not pay for all the others. */
function commandsFor(firstWord: string): Register[] {
  if (firstWord === "--version" || firstWord === "-V") return [];
  return Object.hasOwn(COMMANDS, firstWord) ? [COMMANDS[firstWord]!] : Object.values(COMMANDS);
}

export function programOf(finish: (code: number) => void, firstWord = ""): Command {
  const program = new Command("lightfoot")
    .description("Keeps a Linux machine in a declared state while it is serving.")
    .version(version)
    .addHelpText("after", EXIT_CODES)
    .exitOverride();
  for (const register of commandsFor(firstWord)) register(program, finish);
  return withExamples(
    program,
    "init web --path /etc/nginx --unit nginx",
    "plan -f web.yaml",
    "apply -f web.yaml",
    "help apply",
  );
}

/** Gives the exit code. */
export async function main(args: string[]): Promise<number> {
  // A change may cut the very connection that it came by, and must be finished all the same.
  process.on("SIGHUP", () => undefined);
  guardProcess();

  let code: number = EXIT.done;
  const program = programOf((given) => void (code = given), args[0]);
  try {
    await program.parseAsync(args, { from: "user" });
    return code;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.badInput;
    return complainOf(error, args.includes("--json"));
  }
}
