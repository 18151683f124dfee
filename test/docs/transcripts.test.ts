// Each page's `console` blocks are run as written, in order, and must print what they show.
import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { parsed, reachOf, runsIn } from "./support/command-lines.ts";
import { fenced, madeUp, PAGES } from "./support/pages.ts";
import { readersShell } from "./support/shell.ts";

const APPROVAL = /(?<=approv(?:e|al:?|ed:?) )[\da-f]{12}/g;

/** Without what differs from one reader to the next. */
function steady(output) {
  return output
    .replaceAll(/\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC {2}\S+/g, "TIME USER")
    .replaceAll(/\/\S*\/machine\//g, "MACHINE/")
    .replaceAll(APPROVAL, "ID");
}

function stepsOf({ body }) {
  return body
    .split(/^\$ /m)
    .slice(1)
    .map((step) => {
      const [line] = step.split("\n", 1);
      return {
        line,
        output: step.slice(line.length + 1),
        code: Number(/# exits (\d)$/.exec(line)?.[1] ?? 0),
      };
    });
}

async function refuseRealMachine(line) {
  for (const args of runsIn(line)) {
    const run = await parsed(args);
    if (!run.complaint && !["nothing", "folder"].includes(reachOf(run)))
      throw new Error(`A console block is run by the tests, so this needs --root: ${line}`);
  }
}

async function play({ blocks }) {
  const shell = readersShell();
  /** From the IDs that the page shows to those of this run. */
  const approvals = new Map();
  for (const block of blocks) {
    const file = block.language === "yaml" && /^# (\S+\.yaml)\n/.exec(block.body)?.[1];
    if (file) {
      mkdirSync(dirname(join(shell.cwd, file)), { recursive: true });
      writeFileSync(join(shell.cwd, file), block.body);
    }
    for (const { line, output, code } of block.language === "console" ? stepsOf(block) : []) {
      if (line.startsWith("cd ")) {
        shell.cwd = join(shell.cwd, line.slice("cd ".length));
        continue;
      }
      await refuseRealMachine(line);
      const typed = line.replaceAll(APPROVAL, (id) => approvals.get(id) ?? id);
      const script = `umask 022; exec 2>&1; ${typed}`;
      const { status, stdout } = spawnSync("bash", ["-o", "pipefail", "-c", script], {
        ...shell,
        encoding: "utf8",
      });
      expect(steady(stdout), line).toBe(steady(output));
      expect(status, `the exit code of ${line}`).toBe(code);
      for (const id of output.match(APPROVAL) ?? []) approvals.set(id, stdout.match(APPROVAL)[0]);
    }
  }
}

const WITH_TRANSCRIPTS = PAGES.filter(({ blocks }) => blocks.some(({ language }) => language === "console"));

test.each(WITH_TRANSCRIPTS.map((page) => [page.path, page]))("%s shows what really happens", (_, page) =>
  play(page),
);

test("the README and the tutorial are among them", () => {
  expect(WITH_TRANSCRIPTS.map(({ path }) => path)).toEqual(
    expect.arrayContaining(["README.md", "docs/tutorial.md"]),
  );
});

test.each([
  ["other output", ["$ lightfoot status --root .", "All is well."], /no modules/],
  [
    "another exit code",
    ["$ lightfoot status --root .  # exits 3", "This machine has no modules."],
    /exit code/,
  ],
  ["a command for the real machine", ["$ lightfoot status"], /needs --root/],
])("a page with %s fails", async (_, lines, message) => {
  await expect(play(madeUp(fenced("console", ...lines)))).rejects.toThrow(message);
});
