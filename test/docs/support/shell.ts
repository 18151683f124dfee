import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { program } from "../../support/cli.ts";
import { scratchFolder } from "../../support/machine.ts";
import { PROJECT } from "./pages.ts";

/** Where a reader would type: a folder with the repository's examples, and the built program on the PATH. */
export function readersShell() {
  const scratch = scratchFolder();
  const [cwd, bin] = [join(scratch, "work"), join(scratch, "bin")];
  cpSync(join(PROJECT, "examples"), join(cwd, "examples"), { recursive: true });
  mkdirSync(bin);
  symlinkSync(program(), join(bin, "lightfoot"));
  return { cwd, env: { HOME: scratch, PATH: [bin, dirname(process.execPath), process.env.PATH].join(":") } };
}
