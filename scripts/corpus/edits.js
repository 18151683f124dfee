// Edits a copy of each configuration file, and then releases it.
import * as fs from "node:fs";
import { join } from "node:path";
import { inScratchRoot, reportOf } from "./program.js";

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

function keepsEveryByte(before, after) {
  let kept = 0;
  for (const byte of after) if (byte === before[kept]) kept++;
  return kept === before.length;
}

function problemsOf(cases, root) {
  const problems = new Map();
  const run = (args, input) => reportOf(args, root, input);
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

export function checkEdits(folder, files) {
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
  if (cases.length === 0) return [];
  return inScratchRoot((root) => {
    fs.mkdirSync(join(root, "corpus"));
    for (const { path, original } of cases) fs.writeFileSync(join(root, path), original);
    const problems = problemsOf(cases, root);
    return cases.map((each) => ({
      job: each.format,
      file: each.file,
      problem: problems.get(each),
      note: each.isRefused ? "several documents: refused, and left alone" : undefined,
    }));
  });
}
