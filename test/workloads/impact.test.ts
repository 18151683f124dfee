import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { dump } from "js-yaml";
import { expect, onTestFinished, test } from "vitest";
import { lightfoot } from "../support/cli.ts";
import {
  base64,
  configMap,
  cronJob,
  mounting,
  OPTED_IN,
  reading,
  secret,
  sharers,
  takingWhole,
  workload,
} from "./objects.ts";

const VALUES = { A: "CANARY-a", B: "CANARY-b", C: "CANARY-c", D: "CANARY-d" };
const EXAMPLE = join(import.meta.dirname, "../../examples/workloads");

const yaml = (objects) =>
  typeof objects === "string"
    ? objects
    : objects.map((each) => dump(JSON.parse(JSON.stringify(each)))).join("---\n");

/** The present manifests are in a folder, and the new ones come on standard input. */
function impact(present, given, ...args) {
  const cwd = mkdtempSync(join(tmpdir(), "lightfoot-impact-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  writeFileSync(join(cwd, "all.yaml"), yaml(present));
  writeFileSync(join(cwd, "kustomization.yaml"), "resources: [all.yaml]\n");
  return lightfoot(["impact", "--from", ".", ...(given ? ["-f", "-"] : []), ...args], {
    cwd,
    input: yaml(given ?? []),
  });
}

const effects = ({ json }) =>
  json.workloads
    .filter(({ effect }) => effect !== "none")
    .map(({ name, effect, reason = "" }) => `${name} ${effect} ${reason}`.trim());

test("a new key rolls none of eight, and a changed key exactly its users", async () => {
  const present = [secret("shared", VALUES), ...sharers()];
  const added = await impact(present, [secret("shared", { ...VALUES, foo: "bar" })], "--exit-code");
  expect(added).toMatchObject({ code: 0, stdout: "0 workloads would roll; 8 use no key that changes.\n" });
  const changed = await impact(
    present,
    [secret("shared", { ...VALUES, A: "CANARY-new" })],
    "--exit-code",
    "--json",
  );
  expect(changed.code).toBe(3);
  expect(effects(changed)).toEqual(["items-a roll", "env-a roll", "init-a roll"]);
  expect(changed.json.workloads[0]).toEqual({
    kind: "DaemonSet",
    namespace: "default",
    name: "items-a",
    optedIn: true,
    effect: "roll",
    changed: [{ object: "secret/shared", key: "A" }],
    missing: [],
    uses: [{ object: "secret/shared", keys: ["A"], whole: false }],
  });
});

test("it tells what waits, what is left alone and what takes the whole object, and shows no value", async () => {
  const present = [
    secret("shared", VALUES),
    workload("whole", takingWhole("shared")),
    workload("paused", reading("shared", "A"), { spec: { paused: true } }),
    workload("manual", reading("shared", "A"), {
      kind: "StatefulSet",
      spec: { updateStrategy: { type: "OnDelete" } },
    }),
    workload("needy", reading("shared", "A", "D")),
    workload("outsider", reading("shared", "A"), { annotations: {} }),
    workload("garbled", reading("shared", "A"), { annotations: { ...OPTED_IN, "lightfoot.dev/keys": "?" } }),
    cronJob("nightly", reading("shared", "A")),
  ];
  const { code, output } = await impact(present, [
    secret("shared", { A: "CANARY-new", B: VALUES.B, C: VALUES.C }),
  ]);
  expect(code).toBe(0);
  expect(output).toMatchInlineSnapshot(`
    "warning: Deployment/default/garbled: lightfoot.dev/keys has "?". Write it like "secret/shared=A,B; configmap/app=x".
    roll     Deployment/default/whole     secret/shared (A, D)
    pending  Deployment/default/paused    secret/shared (A): it is paused
    pending  StatefulSet/default/manual   secret/shared (A): its Pods are replaced only when deleted
    blocked  Deployment/default/garbled   secret/shared (A): an annotation cannot be read
    blocked  Deployment/default/needy     secret/shared (A, D): secret/shared (D) would be missing
    stale    CronJob/default/nightly      secret/shared (A): its next Pod reads the new values
    stale    Deployment/default/outsider  secret/shared (A): it has not opted in

    These take a whole object, so any key counts. lightfoot.dev/keys narrows that.
      Deployment/default/whole  secret/shared

    1 workload would roll; 4 would wait.
    "
  `);
});

test("the same bytes in another field are no change, and binaryData counts", async () => {
  const present = [
    configMap("app", { text: "größe" }, { binaryData: { blob: "AAE=" } }),
    workload("w", mounting({ configMap: { name: "app" } })),
  ];
  const moved = configMap("app", {}, { binaryData: { text: base64("größe"), blob: "AAI=" } });
  expect((await impact(present, [moved], "--json")).json.workloads[0].changed).toEqual([
    { object: "configmap/app", key: "blob" },
  ]);
});

test("a deploy that adds a key with its reference is no roll of ours", async () => {
  const present = [secret("s", { A: "1" }), workload("w", reading("s", "A"))];
  expect(
    effects(
      await impact(
        present,
        [secret("s", { A: "1", B: "2" }), workload("w", reading("s", "A", "B"))],
        "--json",
      ),
    ),
  ).toEqual([]);
});

test("a Secret that the folder leaves out counts as all new, and blocks nothing", async () => {
  const pod = { containers: [...reading("s", "A").containers, ...reading("elsewhere", "B").containers] };
  const result = await impact([workload("w", pod)], [secret("s", { A: "1" })], "--json");
  expect(effects(result)).toEqual(["w roll"]);
  expect(result.json.warnings).toEqual([expect.stringContaining("have no secret/s")]);
});

test("a required key that is dropped from a Secret that the folder leaves out is still missed", async () => {
  const result = await impact(
    [workload("w", reading("s", "B"))],
    [secret("s", { A: "1" })],
    "--json",
    "--exit-code",
  );
  expect([result.code, effects(result)]).toEqual([3, ["w blocked MissingKey"]]);
});

test("a deploy whose Pods would lack a key draws a warning, though nothing changes", async () => {
  const present = [secret("s", { A: "1" }), workload("w", reading("s", "A"))];
  const { json } = await impact(present, [present[0], workload("w", reading("s", "A", "B"))], "--json");
  expect(json.warnings).toEqual(["Deployment/default/w: its new Pods would lack secret/s (B)."]);
});

test("a hook that has only generateName is skipped", async () => {
  const hook = {
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: { generateName: "migrate-" },
    spec: { template: { spec: reading("s", "A") } },
  };
  const present = [secret("s", { A: "1" }), workload("w", reading("s", "A")), hook, hook];
  expect(effects(await impact(present, [secret("s", { A: "2" })], "--json"))).toEqual(["w roll"]);
});

test("namespaces are kept apart, and a slip between them draws a warning", async () => {
  const inShop = (object) => ({ ...object, metadata: { ...object.metadata, namespace: "shop" } });
  const present = [secret("s", { A: "1" }), workload("w", reading("s", "A"))].map(inShop);
  const astray = await impact(present, [secret("s", { A: "2" })], "--json");
  expect(astray.json).toMatchObject({
    workloads: [],
    warnings: ["No workload in the namespace default uses secret/s."],
  });
  expect(effects(await impact(present, [secret("s", { A: "2" })], "--json", "-n", "shop"))).toEqual([
    "w roll",
  ]);
});

test("Reloader's annotations count only when asked for", async () => {
  const present = [
    secret("s", { A: "1" }),
    workload("w", reading("s", "A"), { annotations: { "reloader.stakater.com/auto": "true" } }),
  ];
  const given = [secret("s", { A: "2" })];
  expect(effects(await impact(present, given, "--json"))).toEqual(["w stale NotOptedIn"]);
  expect(effects(await impact(present, given, "--json", "--reloader-annotations"))).toEqual(["w roll"]);
});

test("a byte-order mark, CRLF and a List give the same report", async () => {
  const present = [secret("shared", VALUES), ...sharers()];
  const odd = `\ufeff${yaml([{ apiVersion: "v1", kind: "List", items: present }])
    .trimEnd()
    .replaceAll("\n", "\r\n")}`;
  const clean = await impact(present);
  expect(clean.stdout).toContain("StatefulSet/default/init-a  opted in\n  secret/shared  A\n");
  expect((await impact(odd)).stdout).toBe(clean.stdout);
});

const FINE = [workload("w", reading("s", "A"))];

test.each([
  [
    "a field of the wrong type",
    [workload("w", { containers: "app" })],
    [secret("s", {})],
    /all\.yaml:\d+:\d+: error: .*containers must be a list/,
  ],
  ["a workload given twice", [...FINE, ...FINE], [secret("s", {})], /all\.yaml:\d+.*declared twice/],
  ["bad base64", FINE, [{ ...secret("s", {}), data: { A: "CANARY!" } }], /standard input:\d+.*not base64/],
  ["broken YAML", FINE, "stringData: {A: CANARY", /standard input:\d+.*not valid YAML/],
  ["SOPS", FINE, [{ ...secret("s", {}), sops: {} }], /encrypted with SOPS/],
  ["no Secret", FINE, [{ apiVersion: "v1", kind: "Service" }], /no Secret or ConfigMap/],
  ["no workload", [secret("s", {})], [secret("s", {})], /no workloads in/],
])("%s is bad input", async (_, present, given, message) => {
  const { code, stderr } = await impact(present, given);
  expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
  expect(stderr).not.toContain("CANARY");
});

test("with no kubeconfig, it points to --from", async () => {
  const { code, stderr } = await lightfoot(["impact"], {
    env: { KUBECONFIG: "/nonexistent", KUBERNETES_SERVICE_HOST: "" },
  });
  expect([code, stderr]).toEqual([2, expect.stringContaining("--from")]);
});

test("the example does what its comment says", async () => {
  const result = await lightfoot([
    "impact",
    "-f",
    join(EXAMPLE, "new-secret.yaml"),
    "--from",
    join(EXAMPLE, "shop.yaml"),
    "--json",
  ]);
  expect(effects(result)).toEqual(["api roll", "db roll"]);
  expect(result.json.warnings).toEqual([]);
});
