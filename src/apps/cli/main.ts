import { Command, CommanderError } from "commander";
import { version } from "../../../package.json";
import { agent } from "./commands/agent.ts";
import { apply } from "./commands/apply.ts";
import { completion } from "./commands/completion.ts";
import { controller } from "./commands/controller.ts";
import { explain } from "./commands/explain.ts";
import { facts } from "./commands/facts.ts";
import { history } from "./commands/history.ts";
import { impact } from "./commands/impact.ts";
import { importCommand } from "./commands/import.ts";
import { init } from "./commands/init.ts";
import { install } from "./commands/install.ts";
import { join } from "./commands/join.ts";
import { licenses } from "./commands/licenses.ts";
import { force, take } from "./commands/override.ts";
import { plan } from "./commands/plan.ts";
import { pool } from "./commands/pool.ts";
import { programs } from "./commands/programs.ts";
import { recipes } from "./commands/recipes.ts";
import { release } from "./commands/release.ts";
import { render } from "./commands/render.ts";
import { resume } from "./commands/resume.ts";
import { rollback } from "./commands/rollback.ts";
import { schema } from "./commands/schema.ts";
import { secret } from "./commands/secret.ts";
import { status } from "./commands/status.ts";
import { ui } from "./commands/ui.ts";
import { validate } from "./commands/validate.ts";
import { guardProcess, reportError } from "./errors.ts";
import { EXIT } from "./exit-codes.ts";
import { withExamples, type Register } from "./options.ts";

const COMMANDS: Record<string, Register> = {
  validate,
  render,
  plan,
  apply,
  status,
  take,
  force,
  release,
  explain,
  facts,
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
  recipes,
  programs,
  schema,
  completion,
  licenses,
};

const EXIT_CODES = `
Exit codes: 0 done; 1 something failed; 2 bad input, and nothing was touched; 3 a module waits for a person.`;

/** Only the command that was asked for is set up, to keep start-up fast. */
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
  // A change may cut the SSH connection that started it, and must still be finished.
  process.on("SIGHUP", () => undefined);
  guardProcess();
  // Neither of these is for people: the first is the machine's end of a session, and ssh runs the second to ask something.
  if (args[0] === "remote" && args[1] === "--mark")
    return (await import("../remote/serve.ts")).serve(args.slice(1));
  if (process.env.LIGHTFOOT_PROMPT_SOCKET && args.length === 1)
    return (await import("#ssh/session/prompts.ts")).relayPrompt(args[0]!);

  let code: number = EXIT.done;
  const program = programOf((given) => void (code = given), args[0]);
  try {
    await program.parseAsync(args, { from: "user" });
    return code;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.badInput;
    return reportError(error, { isJson: args.includes("--json") });
  }
}
