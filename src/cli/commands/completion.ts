import { Argument, type Command } from "commander";
import type { Register } from "../command.ts";
import type { Candidate } from "../completion/candidates.ts";
import { withExamples } from "../options.ts";
import { print } from "../terminal.ts";

export const completion: Register = (program) => {
  const command = program
    .command("completion")
    .description("print the script that makes a shell complete commands, options and modules")
    .addArgument(new Argument("<shell>").choices(["bash", "zsh", "fish"]))
    .action(async (shell: string) => print((await import("../completion/scripts.ts")).scriptFor(shell)));
  withExamples(
    command,
    "completion bash > /etc/bash_completion.d/lightfoot",
    "completion zsh > /usr/local/share/zsh/site-functions/_lightfoot",
    "completion fish > ~/.config/fish/completions/lightfoot.fish",
  );
  program
    .command("__complete", { hidden: true })
    .argument("[words...]")
    .action((words: string[]) => complete(program, words.slice(0, -1), words.at(-1) ?? ""));
};

async function complete(program: Command, before: string[], current: string): Promise<void> {
  const { expectedAfter } = await import("../completion/candidates.ts");
  const expected = expectedAfter(program, before, current);
  if (expected === "files" || expected === "folders") return print(`:${expected}\n`);
  const candidates = expected === "modules" ? await keptModules(before) : expected;
  for (const { word, description } of candidates)
    if (word.startsWith(current)) print(description ? `${word}\t${description}\n` : `${word}\n`);
}

async function keptModules(before: string[]): Promise<Candidate[]> {
  const { realHost } = await import("../../host/real-host.ts");
  const { readLedger } = await import("../../store/ledger.ts");
  const words = before.flatMap((word) => word.split(/(?<=^--root)=/));
  const root = words.includes("--root") ? words[words.indexOf("--root") + 1] : undefined;
  const names = [...(readLedger(realHost(root).files)?.documents.keys() ?? [])].flatMap(
    (id) => /^Module\/(.*)/.exec(id)?.[1] ?? [],
  );
  return names.filter((name) => !before.includes(name)).map((word) => ({ word }));
}
