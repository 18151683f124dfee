import { Argument, type Command } from "commander";
import { GROUPS, withExamples, type Register } from "../options.ts";
import { print } from "../terminal.ts";

export const completion: Register = (program) => {
  const command = program
    .command("completion")
    .helpGroup(GROUPS.tools)
    .description("print the script that makes a shell complete commands, options and names")
    .addArgument(new Argument("<shell>", "your shell").choices(["bash", "zsh", "fish"]))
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
  const candidates = Array.isArray(expected)
    ? expected
    : (await import("../completion/look-ups.ts")).lookUp(expected);
  for (const { word, description } of candidates)
    if (word.startsWith(current)) print(description ? `${word}\t${description}\n` : `${word}\n`);
}
