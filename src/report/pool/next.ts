import type { PoolReport } from "#model/pool-report.ts";
import { shellLine } from "../next.ts";

/** The reason of a condition that is true. */
export function reasonOf({ conditions }: PoolReport, type: string): string | undefined {
  return conditions.find((each) => each.type === type && each.status === "True")?.reason;
}

/** The exact commands that the user could run next on a pool. `options` are the flags that reach its cluster. */
export function poolCommands(report: PoolReport, options: readonly string[]): string[] {
  const { name, machines, approval, paused } = report;
  const line = (...words: string[]): string => shellLine(["lightfoot", ...words, ...options]);
  const overriding = (state: string, verb: string): string[] => {
    const waiting = machines.flatMap((machine) =>
      machine.modules.flatMap((module) =>
        module.state === state && module.requested !== verb ? [[module.name, machine.name] as const] : [],
      ),
    );
    const [module, machine] = waiting[0] ?? [];
    if (!module || !machine) return [];
    return [
      line(
        verb,
        module,
        ...(waiting.filter(([each]) => each === module).length > 1
          ? ["--pool", name]
          : ["--machine", machine]),
      ),
    ];
  };
  const isHalted = reasonOf(report, "Stalled") === "Halted";
  // If these modules were once rolled out everywhere, a changed value caused the halt, and a rollback would not undo
  // it.
  const areModulesNew = !report.revisions.find((each) => each.name === report.revision)?.completed;
  return [
    ...(isHalted && areModulesNew && report.revisions.length > 1 ? [line("pool", "rollback", name)] : []),
    ...(isHalted || report.halted || paused ? [line("pool", "resume", name)] : []),
    ...(approval ? [line("pool", "plan", name), line("pool", "approve", name, "--approve", approval)] : []),
    ...overriding("Held", "take"),
    ...overriding("Drifted", "force"),
  ];
}
