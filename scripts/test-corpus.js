// Edits a copy of each configuration file under a folder through the built CLI, and then releases it.
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join, relative, resolve } from "node:path";

const program = join(import.meta.dirname, "../dist/lightfoot.cjs");

/** A file's format is told by its name, or else by its folder's. The first match wins. */
const FORMATS = [
  [
    /\.jsonc?$/,
    "json",
    { set: { "lightfoot-test": { key: "a value" } }, add: { "lightfoot-list": ["one"] } },
  ],
  [
    /\.(ya?ml|bu)$/,
    "yaml",
    { set: { "lightfoot-test": { key: "a value" } }, add: { "lightfoot-list": ["one"] } },
  ],
  [/\.toml$|(^|\/)toml\//, "toml", { set: { "lightfoot-test": { key: "a value" }, "lightfoot-top": 1 } }],
  [/\.(ini|cnf|service)$|(^|\/)ini\//, "ini", { set: { Lightfoot: { Key: "value" } } }],
  [/\.env$|(^|\/)env\//, "env", { set: { LIGHTFOOT_TEST: "a value" } }],
  [/hosts$|(^|\/)hosts\//, "hosts", { set: { "lightfoot.test": "192.0.2.77" } }],
  [/resolv\.conf$|(^|\/)resolv\//, "resolv", { add: { search: ["lightfoot.test"] } }],
  [/sshd_config$|(^|\/)sshd\//, "sshd", { set: { VersionAddendum: "lightfoot" } }],
];

function filesUnder(folder) {
  const entries = fs
    .readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile());
  return entries
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)))
    .toSorted((a, b) => a.localeCompare(b));
}

function keepsEveryByte(before, after) {
  let kept = 0;
  for (const byte of after) if (byte === before[kept]) kept++;
  return kept === before.length;
}

function problemsOf(cases, root) {
  const problems = new Map();
  const run = (args, input) => {
    const { stdout, stderr } = spawnSync(process.execPath, [program, ...args, "--root", root, "--json"], {
      input,
      encoding: "utf8",
      maxBuffer: 2 ** 30,
    });
    if (stdout === "") throw new Error(stderr);
    const report = JSON.parse(stdout);
    if (report.errors) throw new Error(stderr);
    return report;
  };
  const check = (problemOf) => {
    for (const each of cases) {
      const problem = problems.get(each) ?? problemOf(each, fs.readFileSync(join(root, each.path)));
      if (problem) problems.set(each, problem);
    }
  };
  const documents = cases.map(({ name, path, format, edit }) =>
    JSON.stringify({
      apiVersion: "lightfoot.dev/v1",
      kind: "Module",
      metadata: { name },
      spec: { edits: [{ path, format, ...edit }] },
    }),
  );
  const applied = run(["apply", "-f", "-"], documents.join("\n---\n"));
  check((each, now) => {
    const { name, original } = each;
    const { state, message } = applied.modules.find((module) => module.name === name);
    // No key can name one of a YAML file's several documents, so the right result is a refusal.
    each.isRefused = state === "Blocked" && /several documents/.test(message) && now.equals(original);
    if (each.isRefused) return undefined;
    if (state !== "Ready") return `${state}: ${message}`;
    if (now.length <= original.length) return "the key was not added";
    return keepsEveryByte(original, now) ? undefined : "the edit lost some of the old bytes";
  });
  const again = run(["plan"]);
  check(({ name }) =>
    again.changes.some(({ module }) => module === name) ? "the key does not read back" : undefined,
  );
  run(["release", ...cases.map(({ name }) => name)]);
  check(({ original }, now) =>
    now.equals(original) ? undefined : "the release did not give the original back",
  );
  return problems;
}

if (process.argv.length !== 3) {
  console.error("Usage: npm run test:corpus -- DIR");
  process.exit(2);
}
const folder = resolve(process.env.INIT_CWD ?? ".", process.argv[2]);
const files = filesUnder(folder);
const cases = files.flatMap((file, index) => {
  const [, format, edit] = FORMATS.find(([pattern]) => pattern.test(file)) ?? [];
  return format
    ? {
        file,
        format,
        edit,
        name: `file-${index}`,
        path: `/corpus/${index}`,
        original: fs.readFileSync(join(folder, file)),
      }
    : [];
});
const root = fs.mkdtempSync(join(tmpdir(), "lightfoot-corpus-"));
try {
  fs.mkdirSync(join(root, "corpus"));
  for (const { path, original } of cases) fs.writeFileSync(join(root, path), original);
  const problems = cases.length > 0 ? problemsOf(cases, root) : new Map();
  for (const each of cases)
    console.log(
      `${problems.has(each) ? "FAIL" : "ok  "} ${each.format.padEnd(6)} ${each.file}  ${problems.get(each) ?? (each.isRefused ? "(several documents: refused, and left alone)" : "")}`.trimEnd(),
    );
  console.log(
    `${cases.length - problems.size} of ${cases.length} files passed; ${files.length - cases.length} are in no known format.`,
  );
  process.exitCode = cases.length > 0 && problems.size === 0 ? 0 : 1;
} finally {
  fs.rmSync(root, { recursive: true, force: true });
}
