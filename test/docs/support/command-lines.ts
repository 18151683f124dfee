// Finds Lightfoot's command lines in text for a shell, and tells what each would reach.
import { commandsOf } from "../../support/command-tree.ts";

/** The arguments of each run of lightfoot in a line, without its redirections. */
export function runsIn(line: string): string[][] {
  const words = line.match(/"[^"]*"|'[^']*'|#.*|<\(|[|;&)]+|[^\s|;&)]+/g) ?? [];
  const commands: string[][] = [[]];
  for (const word of words)
    if (/^(<\(|[|;&)]+|#.*)$/.test(word)) commands.push([]);
    else commands.at(-1).push(word.replace(/^(["'])(.*)\1$/, "$2"));
  return commands
    .map((command) => (command[0] === "sudo" ? command.slice(1) : command))
    .filter(([program, first]) => program === "lightfoot" && first !== undefined)
    .map(([, ...args]) => args.slice(0, args.includes(">") ? args.indexOf(">") : undefined));
}

/** The real parser's verdict: the command that is reached, with its options, or else a complaint. */
export async function parsed(args: string[]) {
  let reached;
  const commands = commandsOf((path) => void (reached = path));
  try {
    await commands.get("lightfoot").parseAsync(args, { from: "user" });
    return { name: reached.replace("lightfoot ", ""), command: commands.get(reached) };
  } catch (error) {
    return error.exitCode === 0 ? { name: "help" } : { complaint: error.message };
  }
}

/** What a command line works on: "nothing", a "folder", the real "machine", others over "ssh", or a "cluster". */
export function reachOf({ name, command }) {
  const options = command?.opts() ?? {};
  const isOffline =
    ["help", "validate", "render", "recipes", "import", "schema", "completion", "licenses"].includes(name) ||
    options.from ||
    (name === "install" && options.dryRun);
  if (isOffline) return "nothing";
  if (options.host || options.inventory) return "ssh";
  const takesRoot = command.options.some(({ long }) => long === "--root");
  if (!takesRoot || options.kubeconfig || options.context || options.machine || options.pool)
    return "cluster";
  return options.root ? "folder" : "machine";
}
