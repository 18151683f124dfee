import { exitOfStatus } from "../exit-codes.ts";
import { withExamples, withReport, type Register, type ReportOptions } from "../options.ts";
import { isOverSsh, overSsh, type SshOptions } from "../ssh-options.ts";

export const status: Register = (program, finish) => {
  const command = program
    .command("status")
    .description("show each module's state, run its health checks, and name what runs on old files");
  overSsh(withReport(command)).action(async (options: ReportOptions & SshOptions) => {
    if (isOverSsh(options)) return finish(await (await import("../ssh/commands.ts")).statusOverSsh(options));
    const { realHost } = await import("#machine/host/real-host.ts");
    const { servingStatusOf } = await import("#machine/status.ts");
    const { show } = await import("../show.ts");
    const outcome = await servingStatusOf(realHost(options.root));
    show(outcome, "status", options, { words: ["apply"], isUnkept: false });
    finish(exitOfStatus(outcome));
  });
  withExamples(command, "status", "status --json", "status -i hosts");
};
