import type { Host } from "../../../host/host.ts";

const TIMEOUT_MS = 10_000;

/** Gives a function that returns the lines logged since this call: to the file, or else to the unit's journal. */
export function followLog(
  { files, commands, clock }: Host,
  unit: string,
  file: string | undefined,
): () => Promise<string[]> {
  const linesOf = async (argv: string[]): Promise<string[]> =>
    (await commands.run(argv, TIMEOUT_MS)).stdout.match(/.*\S.*/g) ?? [];
  const since = `--since=@${(clock.now() / 1000).toFixed(3)}`;
  const sizeOf = (path: string): number | undefined => files.stat(path)?.size;
  const start = file === undefined ? undefined : sizeOf(file);
  return async () => {
    // A program that is set up to log elsewhere has no such file.
    const size = file === undefined ? undefined : sizeOf(file);
    if (file !== undefined && size !== undefined) {
      const from = start !== undefined && start <= size ? start : 0;
      return size > from ? linesOf(["tail", "-c", `+${from + 1}`, "--", file]) : [];
    }
    // journald may not have read the last lines yet.
    await commands.run(["journalctl", "--sync"], TIMEOUT_MS);
    return linesOf(["journalctl", "--quiet", "--all", "--output=cat", since, `--unit=${unit}`]);
  };
}
