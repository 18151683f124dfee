import { exitOfChange } from "../exit-codes.ts";
import { withExamples, withReport, type Register, type ReportOptions } from "../options.ts";
import { print, ProgressDisplay } from "../terminal.ts";

/** At boot, the agent may be finishing the same intent. */
const LOCK_WAIT_MS = 3_600_000;

export const resume: Register = (program, finish) => {
  const command = program.command("resume").description("finish an interrupted change, and do nothing else");
  withReport(command).action(async (options: ReportOptions) => {
    const { realHost } = await import("#machine/host/real-host.ts");
    const engine = await import("#machine/converge.ts");
    const { show } = await import("../show.ts");
    const listener = new ProgressDisplay();
    const { withDrift } = await import("#machine/preview.ts");
    const host = realHost(options.root);
    const outcome = await engine
      .resume(host, { listener, lockWaitMs: LOCK_WAIT_MS })
      .then((finished) => withDrift(host, finished))
      .finally(() => listener.stop());
    if (outcome.modules.length === 0 && !options.json) print("Nothing was interrupted.\n");
    else show(outcome, "applied", options, { words: ["apply"], isUnkept: false });
    finish(exitOfChange(outcome));
  });
  withExamples(command, "resume");
};
