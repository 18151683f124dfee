/** The answer to one question about a pool or a certificate, such as whether it is Ready, with its cause. */
export interface Condition {
  type: string;
  status: "True" | "False" | "Unknown";
  reason: string;
  message: string;
  lastTransitionTime: string;
}

/** Stored times have whole seconds. */
export function timestampOf(ms: number): string {
  return new Date(ms).toISOString().replace(/\.\d+Z$/, "Z");
}

export function isTrue(
  conditions: readonly Pick<Condition, "type" | "status">[] | undefined,
  type: string,
): boolean {
  return conditions?.some((each) => each.type === type && each.status === "True") ?? false;
}

/** Keeps the time of each condition whose status has not changed, so that an unchanged object needs no write. */
export function stampConditions<T extends Omit<Condition, "lastTransitionTime">>(
  conditions: readonly T[],
  before: readonly Condition[] | undefined,
  now: number,
): (T & Condition)[] {
  return conditions.map((condition) => {
    const same = before?.find(({ type, status }) => type === condition.type && status === condition.status);
    return { ...condition, lastTransitionTime: same?.lastTransitionTime ?? timestampOf(now) };
  });
}
