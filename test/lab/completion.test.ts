// Presses Tab in the real shells, on a terminal, and sees what command line they then run.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { lightfoot, program } from "../support/cli.ts";
import { module } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";
import { waitUntil } from "./support/processes.ts";

const TYPED_AND_COMPLETED = [
  ["rollb\t", "rollback"],
  ["help rele\t", "help release"],
  ["secret rot\t", "secret rotate"],
  ["import --skip\t", "import --skip-unsupported"],
  ["apply --allow cut\t", "apply --allow cutover"],
  ["apply --allow=cut\t", "apply --allow=cutover"],
  ["apply --allow=none --reason plan --dry\t", "apply --allow=none --reason plan --dry-run"],
  ["completion fi\t", "completion fish"],
  ["plan -f my\t", "plan -f my site.yaml"],
  ["plan --file=my\t", "plan --file=my site.yaml"],
  ["status --root ro\t", "status --root root"],
  ["take --root root netw\t", "take --root root networking"],
];

/** Each loads the script as the docs say. The function shows the words, where the completion calls the program. */
const SHELLS = {
  bash: ["bash --norc", 'source ./completion; lightfoot() { echo "RAN<$*>"; }'],
  zsh: [
    "zsh -f",
    'mkdir fn; cp completion fn/_lightfoot; fpath=($PWD/fn $fpath); autoload -U compinit; compinit -u; lightfoot() { echo "RAN<$*>" }',
  ],
  fish: ["fish --no-config", 'source ./completion; function lightfoot; echo "RAN<$argv>"; end'],
};

test.each(Object.entries(SHELLS))(
  "%s completes commands, options, choices, paths and modules",
  async (name, [start, setUp]) => {
    const machine = new Machine();
    const home = machine.outside;
    await machine.apply(module("networking", {}));
    mkdirSync(join(home, "bin"));
    symlinkSync(program(), join(home, "bin/lightfoot"));
    writeFileSync(join(home, "my site.yaml"), "");
    writeFileSync(join(home, "completion"), (await lightfoot(["completion", name])).stdout);

    const env = { HOME: home, TERM: "xterm", PATH: `${join(home, "bin")}:${process.env.PATH}` };
    const shell = spawn("script", ["--quiet", "--command", start, "/dev/null"], { cwd: home, env });
    const ended = once(shell, "close");
    // A shell writes its history as it ends, which must be before its home is removed.
    onTestFinished(async () => {
      shell.stdin.end("exit\n");
      await ended;
    });
    let screen = "";
    shell.stdout.setEncoding("utf8").on("data", (text) => (screen += text));
    const ran = () => Array.from(screen.matchAll(/RAN<([^$>]*?)\/?>/g), ([, line]) => line);
    shell.stdin.write(`${setUp}; lightfoot ready\n`);
    await waitUntil(`${name} is ready`, async () => ran().length > 0);
    for (const [index, [typed]] of TYPED_AND_COMPLETED.entries()) {
      shell.stdin.write(`lightfoot ${typed}\n`);
      await waitUntil(`${name} has run ${typed}`, async () => ran().length > index + 1);
    }
    expect(ran().slice(1)).toEqual(TYPED_AND_COMPLETED.map(([, completed]) => completed));
  },
);
