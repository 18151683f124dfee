// Runs a program as another account.
import { join } from "node:path";
import type { Argv } from "#model/claim.ts";
import type { Login } from "./commands.ts";

const PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/**
 * Node cannot give a child supplementary groups, so setpriv does. While that is still root, a variable such as
 * LD_LIBRARY_PATH could make it load the user's code. So the variables travel under neutral names, and env restores
 * them afterwards, without putting a value on any command line.
 */
export function asLogin(
  argv: Argv,
  { name, uid, gid, groups, home, shell }: Login,
  {
    root,
    folder,
    environment,
  }: { root: string; folder: string; environment?: Record<string, string | undefined> },
): { argv: Argv; env: Record<string, string> } {
  const { LANG, TZ } = process.env;
  const own = { PATH, HOME: join(root, home), USER: name, LOGNAME: name, SHELL: shell, LANG, TZ };
  const variables = Object.entries({ ...own, ...environment, LIGHTFOOT_ROOT: root })
    .filter(([, value]) => value !== undefined)
    .map(([key, value], index) => [`LIGHTFOOT_${index}`, `${key}=${value}`] as const);
  const membership = groups ? `--groups=${[gid, ...groups].join(",")}` : "--init-groups";
  // Only root may set groups, and any other user has its own already.
  const isOurs = uid !== 0 && uid === process.getuid?.();
  const setpriv = isOurs ? [] : ["/usr/bin/setpriv", `--reuid=${uid}`, `--regid=${gid}`, membership, "--"];
  const restored = variables.map(([key]) => `\${${key}}`).join(" ");
  return {
    argv: [...setpriv, "/usr/bin/env", `--chdir=${folder}`, `--split-string=-i -- ${restored}`, ...argv],
    env: Object.fromEntries(variables),
  };
}
