import type { PoolReport } from "../../model/pool-report.ts";
import { shellLine } from "../next.ts";

/** The reason of a condition that is true. */
export function reasonOf({ conditions }: PoolReport, type: string): string | undefined {
  return conditions.find((each) => each.type === type && each.status === "True")?.reason;
}

/** The exact commands that move a pool on. `options` reach its cluster. */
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
  // Where every machine has had these modules, a value is the cause, and a rollback leaves values as they are.
  const areModulesNew = !report.revisions.find((each) => each.name === report.revision)?.completed;
  return [
    ...(isHalted && areModulesNew && report.revisions.length > 1 ? [line("pool", "rollback", name)] : []),
    ...(isHalted || report.halted || paused ? [line("pool", "resume", name)] : []),
    ...(approval ? [line("pool", "plan", name), line("pool", "approve", name, "--approve", approval)] : []),
    ...overriding("Held", "take"),
    ...overriding("Drifted", "force"),
  ];
}
