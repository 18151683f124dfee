import { optionWords, withChanges, withExamples, type ChangeOptions, type Register } from "../options.ts";
import { isOverSsh, overSsh, type SshOptions } from "../ssh-options.ts";

export const release: Register = (program, finish) => {
  const command = program
    .command("release")
    .description("put back what was there before a module, and forget the module")
    .argument("<module...>", "modules, or other kept documents as Kind/name");
  withChanges(command)
    .option("--keep", "only forget the module, and leave the machine as it is")
    .action(async (modules: string[], options: ChangeOptions & SshOptions & { keep?: boolean }) => {
      if (isOverSsh(options))
        return finish(await (await import("../ssh/commands.ts")).steerOverSsh("release", modules, options));
      const { carryOut } = await import("../carry-out.ts");
      const words = ["release", ...modules, ...optionWords({ "--keep": options.keep })];
      finish(
        await carryOut({ command: words.join(" "), release: modules, keep: options.keep }, options, words),
      );
    });
  withExamples(overSsh(command), "release web", "release web --keep", "release Secret/old");
};
