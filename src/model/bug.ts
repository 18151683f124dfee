/** Describes an unexpected error. Its message is left out, since it may quote a secret. */
export function describeBug(error: unknown, hasStack: boolean): string {
  if (!(error instanceof Error)) return "an unexpected error, which is a bug in Lightfoot";
  const frames = hasStack ? (error.stack?.replace(error.message, "").match(/^ +at .+/gm) ?? []) : [];
  return [`an unexpected ${error.name}, which is a bug in Lightfoot`, ...frames].join("\n");
}

/** For a value that the code's own rules say is there. Going on without it could damage the machine, so this throws. */
export function must<T>(value: T | undefined, what: string): T {
  if (value === undefined) throw new Error(`${what} is missing`);
  return value;
}
