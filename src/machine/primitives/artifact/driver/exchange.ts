// Swaps two paths in one step, by renameat2(2) with RENAME_EXCHANGE. Node has no call for that, so a tool makes it.
import { Failure } from "#model/diagnostic.ts";
import { nameOf, parentOf } from "#model/paths.ts";
import { NOT_FOUND, type CommandResult } from "../../../host/commands.ts";
import { COMMAND_TIMEOUT_MS } from "../../../host/demand.ts";
import type { Host } from "../../../host/host.ts";

export type Pair = readonly [string, string];

const SYSCALLS: Record<string, number> = {
  x64: 316,
  ia32: 353,
  arm: 382,
  arm64: 276,
  riscv64: 276,
  loong64: 276,
  ppc64: 357,
  s390x: 347,
};
const MAX_PAIRS = 100;

/** Each takes the call's number, and then the paths in pairs. -100 is AT_FDCWD, and 2 is RENAME_EXCHANGE. */
const TOOLS = [
  [
    "perl",
    "-e",
    '$n = shift; while (($a, $b) = splice @ARGV, 0, 2) { syscall($n + 0, -100, $a, -100, $b, 2) == 0 or die "$!\\n" }',
  ],
  [
    "python3",
    "-I",
    "-c",
    `import ctypes, os, sys
c, L, p = ctypes.CDLL(None, use_errno=True), ctypes.c_long, list(map(os.fsencode, sys.argv[2:]))
for a, b in zip(p[::2], p[1::2]):
    if c.syscall(L(int(sys.argv[1])), L(-100), a, L(-100), b, L(2)): sys.exit(os.strerror(ctypes.get_errno()))`,
  ],
  [
    "sh",
    "-c",
    'mv --help 2>&1 | grep -q -e --exchange || exit 127; while [ $# -gt 0 ]; do mv --exchange -T "$1" "$2" || exit; shift 2; done',
  ],
];

export async function exchange(host: Host, pairs: readonly Pair[], shown: string): Promise<void> {
  for (let start = 0; start < pairs.length; start += MAX_PAIRS) {
    const result = await run(host, pairs.slice(start, start + MAX_PAIRS));
    host.files.refresh();
    if (result === undefined)
      throw new Failure(
        "ToolMissing",
        `to replace ${shown} in one step needs perl, python3, or the mv of coreutils 9.5; add one to the module's packages`,
      );
    const why = result.stderr.trim().split(/: |\n/).at(-1) || result.ending;
    if (!result.ok)
      throw new Failure(
        "WriteFailed",
        `cannot replace ${shown} in one step (${why}); its file system may lack that, as NFS does`,
      );
  }
}

function run({ files, commands }: Host, pairs: readonly Pair[]): Promise<CommandResult | undefined> {
  return files.lend(async (lender) => {
    // These names go through our own descriptors, so a tool that outlives us can swap nothing behind the next run.
    const paths = pairs.flat().map((path) => `${lender.file(parentOf(path))}/${nameOf(path)}`);
    const number = SYSCALLS[process.arch];
    for (const tool of number === undefined ? TOOLS.slice(-1) : TOOLS) {
      const result = await commands.run([...tool, String(number), ...paths], COMMAND_TIMEOUT_MS);
      if (result.ending !== NOT_FOUND && result.exitCode !== 127) return result;
    }
    return undefined;
  });
}
