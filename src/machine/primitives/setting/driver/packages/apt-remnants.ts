import { Failure } from "#model/diagnostic.ts";
import { childOf } from "#model/paths.ts";
import type { Remnants } from "#model/setting.ts";
import type { Host } from "../../../../host/host.ts";
import { QUERY_TIMEOUT_MS, textAt, UNAVAILABLE } from "./manager.ts";

/** The folders where programs keep data, but for those that every package's scripts use. */
const DATA_FOLDER = /\/(?:var\/(?:lib|spool|www)|srv)\/(?!(?:dpkg|systemd|ucf)\b)[\w+-][\w.+-]*/g;

/** No database says what a script deletes, so any data in a folder that the package has or names is at risk. */
export async function aptRemnantsOf(host: Host, name: string): Promise<Remnants | undefined> {
  const { commands, files } = host;
  const query = async (...words: string[]): Promise<string> => {
    const { exitCode, ending, stdout } = await commands.run(["dpkg-query", ...words], QUERY_TIMEOUT_MS);
    // It exits 1 for a package that it does not know.
    if (exitCode !== 0 && exitCode !== 1) throw new Failure(UNAVAILABLE, `dpkg-query ${ending}`);
    return stdout;
  };
  const entry = await query("--show", "--showformat=${db:Status-Status}\n${Conffiles}\n", "--", name);
  if (entry === "" || entry.startsWith("not-installed")) return undefined;
  const shipped = new Set((await query("--listfiles", "--", name)).split("\n"));
  const scriptPath = (await query("--control-path", "--", name, "postrm")).trim();
  const script = scriptPath && textAt(host, scriptPath);
  const holdsData = (path: string): boolean =>
    files.stat(path)?.type === "directory"
      ? files.list(path).some((child) => holdsData(childOf(path, child)))
      : files.stat(path) !== undefined && !shipped.has(path);
  const conffiles = Array.from(
    entry.matchAll(/^ (\/.+?) (?:[0-9a-f]{32}|newconffile)/gm),
    ([, path = ""]) => path,
  );
  return {
    files: conffiles.filter((path) => files.stat(path)),
    data: [...new Set([...shipped, script].join("\n").match(DATA_FOLDER))].filter(holdsData),
  };
}
