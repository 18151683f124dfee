// Shared by the commands that change a machine: runs a request, prints its report and gives the exit code.
import { converge } from "#machine/converge.ts";
import { realHost } from "#machine/host/real-host.ts";
import type { ParseCache } from "#machine/parse-cache.ts";
import { preview } from "#machine/preview.ts";
import type { Request } from "#machine/request.ts";
import { withUnhealthy, type Outcome } from "#model/outcome.ts";
import { textReport } from "#report/text.ts";
import { exitOfChange, exitOfPlan } from "./exit-codes.ts";
import { lockWaitMs, optionWords, refuseWarnings, type ChangeOptions } from "./options.ts";
import { show } from "./show.ts";
import { ask, canAsk, ProgressDisplay, styleFor } from "./terminal.ts";

type UserRequest = Omit<Request, "allow" | "approve" | "reason">;

/** `words` repeat this command, and `afterwards` is the command for whatever is left once it has run. */
export async function carryOut(
  asked: UserRequest,
  options: ChangeOptions & { strict?: boolean; exitCode?: boolean; parseCache?: ParseCache },
  words: string[],
  afterwards = words,
): Promise<number> {
  const { allow, approve, reason, strict } = options;
  const host = realHost(options.root);
  const request: Request = {
    about: [],
    ...asked,
    allow: allow ?? "restart",
    approve: approve?.trim().toLowerCase(),
    reason,
  };
  const given = optionWords({ "--allow": allow, "--reason": reason });
  if (options.dryRun) {
    const outcome = await preview(host, request);
    if (strict) refuseWarnings(outcome);
    show(outcome, "plan", options, { words: [...words, ...given], isUnkept: asked.documents !== undefined });
    return exitOfPlan(outcome, options);
  }
  const listener = new ProgressDisplay();
  const confirm = (plan: Outcome): Promise<boolean> => {
    listener.stop();
    process.stderr.write(
      `${textReport(plan, "plan", [], { style: styleFor(process.stderr), verbose: options.verbose === true })}\n`,
    );
    return ask(`Go ahead with this ${plan.level}?`);
  };
  const outcome = await converge(host, request, {
    listener,
    parseCache: options.parseCache,
    lockWaitMs: lockWaitMs(options),
    review: strict ? refuseWarnings : undefined,
    confirm: canAsk() && !options.json ? confirm : undefined,
  })
    .then(withUnhealthy)
    .finally(() => listener.stop());
  show(outcome, "applied", options, { words: [...afterwards, ...given], isUnkept: false });
  return exitOfChange(outcome);
}
