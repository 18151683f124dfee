import { realpathSync } from "node:fs";
import { isSea } from "node:sea";

/** What starts this program again, from any folder. The single executable has no script. */
export function ownCommand(): string[] {
  const scripts = isSea() ? [] : process.argv.slice(1, 2);
  return [process.execPath, ...scripts.map((script) => realpathSync(script))];
}
