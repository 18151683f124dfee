/** An error that nobody foresaw. Its message is left out, since it may quote anything that the failing code held. */
export function describeBug(error: unknown, hasStack: boolean): string {
  if (!(error instanceof Error)) return "an unexpected error, which is a bug in Lightfoot";
  const frames = hasStack ? (error.stack?.replace(error.message, "").match(/^ +at .+/gm) ?? []) : [];
  return [`an unexpected ${error.name}, which is a bug in Lightfoot`, ...frames].join("\n");
}
