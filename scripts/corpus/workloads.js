// Changes every key of all that a workload refers to, and compares what `impact` finds with a plain search of the manifest.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { loadAll } from "js-yaml";

const program = join(import.meta.dirname, "../../dist/lightfoot.cjs");

const WORKLOAD = /^kind: (Deployment|StatefulSet|DaemonSet|CronJob|Job|Pod)\s*$/m;
const REFERRING_FIELD = /^(secret|configMap)(Ref|KeyRef)?$/;
/** In every object, and named by no workload. */
const SPARE_KEY = "spare";

function* fieldsIn(value) {
  for (const [name, inner] of Object.entries(typeof value === "object" ? (value ?? {}) : {})) {
    yield [name, inner];
    yield* fieldsIn(inner);
  }
}

/** Each is `{ kind, name, key }`. A whole object gives the spare key, or the subPath that it is mounted by. */
function referencesIn(value, subPath) {
  return [...fieldsIn(value)].flatMap(([field, source]) => {
    const kind = REFERRING_FIELD.exec(field)?.[1];
    const keys = source?.items?.map(({ key }) => key) ?? [source?.key ?? subPath ?? SPARE_KEY];
    return kind ? keys.map((key) => ({ kind, name: source.secretName ?? source.name, key })) : [];
  });
}

function usedIn(document) {
  const listed = (...names) =>
    [...fieldsIn(document)].flatMap(([field, list]) => (names.includes(field) ? (list ?? []) : []));
  const mounted = listed("volumeMounts").flatMap(({ name, subPath }) =>
    referencesIn(
      listed("volumes").filter((volume) => volume.name === name),
      subPath,
    ),
  );
  return [...referencesIn(listed("env", "envFrom")), ...mounted];
}

function objectsFor(references, namespace) {
  const objects = new Map();
  for (const { kind, name, key } of references) {
    const id = `${kind}/${name}`;
    const blank = {
      apiVersion: "v1",
      kind: kind === "secret" ? "Secret" : "ConfigMap",
      metadata: { name, namespace },
    };
    objects.set(id, { ...blank, data: { [SPARE_KEY]: "bmV3", ...objects.get(id)?.data, [key]: "bmV3" } });
  }
  return [...objects.values()];
}

function check(path) {
  const document = loadAll(readFileSync(path, "utf8")).find((each) => WORKLOAD.test(`kind: ${each?.kind}`));
  const [all, used] = [referencesIn(document), usedIn(document)];
  if (all.length === 0) return { note: "refers to nothing" };
  const input = JSON.stringify(objectsFor([...all, ...used], document.metadata.namespace));
  const args = [program, "impact", "-f", "-", "--from", path, "--json"];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { input, encoding: "utf8" });
  if (status !== 0) return { problem: stderr.trim() };
  const { changed = [] } =
    JSON.parse(stdout).workloads.find(({ name }) => name === document.metadata.name) ?? {};
  const found = new Set(changed.map(({ object, key }) => `${object}/${key}`));
  const expected = new Set(used.map(({ kind, name, key }) => `${kind.toLowerCase()}/${name}/${key}`));
  const differing = [...found, ...expected].filter((each) => found.has(each) !== expected.has(each));
  return differing.length > 0
    ? { problem: `read wrongly: ${differing.join(", ")}` }
    : { note: `keys that count: ${found.size}` };
}

export function checkWorkloads(folder, files) {
  return files
    .filter((file) => /\.ya?ml$/.test(file) && WORKLOAD.test(readFileSync(join(folder, file), "utf8")))
    .map((file) => ({ job: "impact", file, ...check(join(folder, file)) }));
}
