// The command lines outside transcripts. Each must fit the real options, and is run if a folder can stand in for the machine.
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { lightfoot } from "../support/cli.ts";
import { commandsOf } from "../support/command-tree.ts";
import { asText, module, secret } from "../support/documents.ts";
import { scratchFolder } from "../support/machine.ts";
import { parsed, reachOf, runsIn } from "./support/command-lines.ts";
import { fenced, madeUp, PAGES, PROJECT } from "./support/pages.ts";

const COMMANDS = commandsOf();

/** Prose may name a command without `lightfoot`, and leave out its arguments. What it does name must exist. */
function complaintsAboutProse({ spans }) {
  const mentions = spans.flatMap((span) => {
    const isCommand = span.startsWith("lightfoot ") || COMMANDS.has(`lightfoot ${span.split(" ")[0]}`);
    return runsIn(isCommand ? `lightfoot ${span.replace(/^lightfoot /, "")}` : span);
  });
  return mentions.flatMap((words) => {
    const [first, second] = words;
    if (["help", "--version"].includes(first)) return [];
    const top = COMMANDS.get(`lightfoot ${first}`);
    const command = top?.commands.length > 0 && second ? COMMANDS.get(`lightfoot ${first} ${second}`) : top;
    if (!command) return `${words.join(" ")}: no such command`;
    const flags = command.options.flatMap(({ long, short }) => [long, short]);
    const unknown = words.filter((word) => /^-./.test(word) && !flags.includes(word));
    return unknown.map((flag) => `${words.join(" ")}: no option ${flag}`);
  });
}

const linesOf = ({ blocks }) =>
  blocks.filter(({ language }) => language === "sh").flatMap(({ body }) => body.split("\n").flatMap(runsIn));

async function complaintsAboutBlocks(page) {
  const verdicts = await Promise.all(linesOf(page).map(parsed));
  return verdicts.flatMap(({ complaint }) => complaint ?? []);
}

test.each(PAGES.map((page) => [page.path, page]))(
  "the command lines in %s fit the real options",
  async (_, page) => {
    expect([...complaintsAboutProse(page), ...(await complaintsAboutBlocks(page))]).toEqual([]);
  },
);

test("a command, option or choice that does not exist fails", async () => {
  const page = madeUp(
    "`lightfoot undo`, `pool stop`, `apply --force`, `apply --take` and `docker run --rm`",
    fenced(
      "sh",
      "sudo lightfoot plan --allow most > plan.txt",
      "cat a | lightfoot take",
      "lightfoot status # --not-an-option",
    ),
  );
  expect(complaintsAboutProse(page)).toEqual([
    "undo: no such command",
    "pool stop: no such command",
    "apply --force: no option --force",
  ]);
  expect(await complaintsAboutBlocks(page)).toEqual([
    expect.stringContaining("most"),
    expect.stringContaining("module"),
  ]);
});

const someSecret = (name) => asText(secret(name, { key: "value" }));
const web = (content) => asText(module("web", { files: [{ path: "/srv/index.html", content }] }));
const generating = (name) => ({ name, generate: { password: {} } });

/** The files that the examples name. */
const FILES = {
  "site/web.yaml": web("new"),
  "site/web1.yaml": asText({ ...module("web1", {}), kind: "Machine" }),
  "new/web.yaml": web("new"),
  hosts: "[web]\nweb1\n",
  "old/web.yaml": web("old"),
  "web.yaml": web("new"),
  "mosquitto.yaml": PAGES.flatMap(({ blocks }) => blocks).find(({ body }) =>
    body.startsWith("# mosquitto.yaml"),
  ).body,
  "secret.yaml": someSecret("shared"),
  "new-secret.yaml": someSecret("shared"),
  "deploy/shop.yaml": readFileSync(join(PROJECT, "examples/workloads/shop.yaml"), "utf8"),
  "shop/compose.yaml": "services: { web: { image: nginx } }",
  "machineconfigs/a.json": '{ "ignition": { "version": "3.4.0" } }',
  "server.bu": "{ variant: fcos, version: 1.5.0 }",
  "files/unused": "",
  "key.txt": "AGE-SECRET-KEY-1GFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPQ4EGAEX\n",
  "machine/etc/nginx/nginx.conf": "",
  "machine/etc/systemd/system/nginx.service": "[Service]\nExecStart=/usr/sbin/nginx\n",
};

/** A folder with those files, whose machine has the modules, secrets and history that the examples name. */
async function sampleSite() {
  const cwd = scratchFolder();
  for (const [path, text] of Object.entries(FILES)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  }
  const db = (...secrets) =>
    asText(module("db", { secrets: secrets.map(generating), certificates: [{ name: "ca", isCA: true }] }));
  for (const input of [
    [web("first"), db("db", "old-db"), someSecret("old")],
    [web("old"), db("db"), asText(module("shop-web", {}))],
  ]) {
    const { code, output } = await lightfoot(["apply", "-f", "-", "--root", "machine"], {
      cwd,
      input: input.join("\n---\n"),
    });
    expect(code, output).toBe(0);
  }
  return cwd;
}

/** Not those that never end, that need Docker, or that name a reader's own files. Other tests run those. */
async function canRun(args) {
  const run = await parsed(args);
  if (run.complaint || !["nothing", "machine"].includes(reachOf(run))) return undefined;
  const { install, uninstall, container } = run.command?.opts() ?? {};
  const neverEnds = run.name === "ui" || (run.name === "agent" && !install && !uninstall);
  if (neverEnds || container || args.some((word) => /^[~$]/.test(word))) return undefined;
  return reachOf(run) === "machine" ? [...args, "--root", "machine"] : args;
}

/** A waiting module is no mistake of the page's, so exit code 3 passes. Each line starts from the same sample, and `init` from one with no modules. */
async function failuresOf(pages) {
  const sample = await sampleSite();
  const lines = new Map(pages.flatMap(linesOf).map((args) => [args.join(" "), args]));
  const result = { ran: 0, failures: [] };
  for (const [line, shown] of lines) {
    const args = await canRun(shown);
    if (!args) continue;
    const cwd = scratchFolder();
    cpSync(sample, cwd, { recursive: true });
    if (args[0] === "init")
      for (const path of ["web.yaml", "machine/var"]) rmSync(join(cwd, path), { recursive: true });
    const { code, output } = await lightfoot(args, { cwd, input: web("piped") });
    result.ran++;
    if (code !== 0 && code !== 3) result.failures.push(`${line}: ${output}`);
  }
  return result;
}

test("those that need no more than a folder run, on a sample machine", async () => {
  const { ran, failures } = await failuresOf([
    ...PAGES,
    madeUp(fenced("sh", "lightfoot secret get db no-such-key")),
  ]);
  expect(failures).toEqual([expect.stringContaining("no-such-key")]);
  expect(ran).toBeGreaterThan(40);
});
