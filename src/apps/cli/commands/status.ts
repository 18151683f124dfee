import { exitOfStatus } from "../exit-codes.ts";
import { withExamples, withReport, type Register, type ReportOptions } from "../options.ts";

export const status: Register = (program, finish) => {
  const command = program.command("status").description("show each module's state, and why");
  withReport(command).action(async (options: ReportOptions) => {
    const { realHost } = await import("#machine/host/real-host.ts");
    const { statusOf } = await import("#machine/preview.ts");
    const { show } = await import("../show.ts");
    const outcome = await statusOf(realHost(options.root));
    show(outcome, "status", options, { words: ["apply"], isUnkept: false });
    finish(exitOfStatus(outcome));
  });
  withExamples(command, "status", "status --json");
};
