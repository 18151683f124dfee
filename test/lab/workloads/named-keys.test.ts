import { expect, test } from "vitest";
import { lightfoot } from "../../support/cli.ts";
import { configMap, mounting, OPTED_IN, secret, takingWhole, workload } from "../../workloads/objects.ts";
import { RECORD, sharedCluster } from "./site.ts";

const KEYS = "lightfoot.dev/keys";
const VALUES = { A: "CANARY-a", B: "CANARY-b", C: "CANARY-c" };
const MANY = Object.fromEntries(Array.from({ length: 300 }, (_, index) => [`key${index}`, "1"]));

const newSite = sharedCluster();
const naming = (name, keys, pod = takingWhole("s")) =>
  workload(name, pod, { annotations: { ...OPTED_IN, [KEYS]: keys } });

test.each(["running", "down"])(
  "with the controller %s, a key rolls once when it is named, if the Pods lack its value",
  async (controller) => {
    const site = await newSite();
    const mounted = mounting({ configMap: { name: "c" } });
    /** Each starts by naming A alone, and ends with these. */
    const cases = {
      added: ["secret/s=A,NEW"],
      changed: ["secret/s=A,B"],
      removed: ["secret/s=A,GONE"],
      unchanged: ["secret/s=A,C"],
      "still-unnamed": ["secret/s=A"],
      "annotation-removed": [null],
      "annotation-removed-quiet": [null, takingWhole("quiet"), "secret/quiet=A"],
      "volume-added": ["configmap/c=A,NEW", mounted, "configmap/c=A"],
      "volume-unchanged": ["configmap/c=A,C", mounted, "configmap/c=A"],
      "large-added": ["secret/large=A,NEW", takingWhole("large"), "secret/large=A"],
      "large-unchanged": ["secret/large=A,key7", takingWhole("large"), "secret/large=A"],
      "large-annotation-removed": [null, takingWhole("large"), "secret/large=A"],
      "large-first-named": ["secret/large=NEW", takingWhole("large"), ""],
      "named-first": ["secret/s=A,NEW", takingWhole("s"), "secret/s=A,NEW"],
      "no-longer-named": ["secret/s=C"],
    };
    await site.create(
      secret("s", { ...VALUES, GONE: "1" }),
      secret("quiet", VALUES),
      secret("large", { ...MANY, A: "1" }),
      configMap("c", { A: "1", C: "1" }),
      ...Object.entries<any>(cases).map(([name, [, pod, first = "secret/s=A"]]) => naming(name, first, pod)),
    );
    await site.start();
    for (const name of Object.keys(cases)) await site.recorded(name);
    if (controller === "down") await site.kill();

    await site.patch("Secret", "s", { stringData: { NEW: "CANARY-n", B: "CANARY-2" }, data: { GONE: null } });
    await site.set("large", { NEW: "1" });
    await site.patch("ConfigMap", "c", { data: { NEW: "1" } });
    const early = ["named-first", "large-first-named"];
    if (controller === "running") await site.expectRolls(...early);
    for (const [name, [keys]] of Object.entries(cases)) await site.annotate(name, { [KEYS]: keys });
    if (controller === "down") await site.start();

    const late = ["added", "changed", "removed", "annotation-removed", "volume-added"];
    const all = [...early, ...late, "large-added", "large-annotation-removed"];
    await site.expectRolls(...all);
    expect(await site.events("added")).toEqual(["Rolled: Rolling, because secret/s (NEW) changed."]);
    // The roll gave its Pods every key, named or not.
    await site.annotate("added", { [KEYS]: "secret/s=A,B,NEW" });
    await site.expectRolls(...all);
  },
);

test("a key that a deploy gave the Pods rolls nothing when it is named, and one that came after it does", async () => {
  const site = await newSite();
  const names = ["with-deploy", "after-deploy", "too-late"];
  await site.create(secret("s", VALUES), ...names.map((name) => naming(name, "secret/s=A")));
  await site.start();
  await site.set("s", { NEW: "1" });
  await site.settle();
  const spec = { template: { metadata: { annotations: { release: "2" } } } };
  await site.patch("Deployment", "with-deploy", {
    spec,
    metadata: { annotations: { [KEYS]: "secret/s=A,NEW" } },
  });
  for (const name of ["after-deploy", "too-late"]) await site.patch("Deployment", name, { spec });
  await site.settle();
  await site.kill();
  await site.set("s", { LATER: "1" });
  await site.annotate("after-deploy", { [KEYS]: "secret/s=A,NEW" });
  await site.annotate("too-late", { [KEYS]: "secret/s=A,LATER" });
  await site.start();
  await site.expectRolls("too-late");
});

test("impact foretells the roll for a key that is named, whether the key is new or came earlier", async () => {
  const site = await newSite();
  const keys = { earlier: "EARLIER", fresh: "FRESH", had: "B" };
  await site.create(secret("s", VALUES), ...Object.keys(keys).map((name) => naming(name, "secret/s=A")));
  await site.start();
  await site.set("s", { EARLIER: "1" });
  const input = JSON.stringify([
    secret("s", { ...VALUES, EARLIER: "1", FRESH: "1" }),
    ...Object.entries(keys).map(([name, key]) => naming(name, `secret/s=A,${key}`)),
  ]);
  const impact = async () => {
    const flags = ["--kubeconfig", site.cluster.kubeconfig, "-n", site.namespace, "--json"];
    const { json } = await lightfoot(["impact", "-f", "-", ...flags], { input });
    return [json.workloads.filter(({ effect }) => effect === "roll").map(({ name }) => name), json.warnings];
  };
  expect(await impact()).toEqual([["earlier", "fresh"], []]);

  // The controller has the key in its memory. Without it, impact says what it cannot tell.
  await site.delete("Secret", "lightfoot-key");
  expect(await impact()).toEqual([["fresh"], Array(3).fill(expect.stringContaining("lightfoot-key"))]);

  await site.set("s", { FRESH: "1" });
  for (const [name, key] of Object.entries(keys)) await site.annotate(name, { [KEYS]: `secret/s=A,${key}` });
  await site.expectRolls("earlier", "fresh");

  await site.kill();
  await site.start();
  expect(await site.event("had", "RecordLost")).toContain("kubectl rollout restart");
  await site.expectRolls("earlier", "fresh");
});

test("a record with no snapshots rolls nothing, and still tells of a change made meanwhile", async () => {
  const site = await newSite();
  await site.create(secret("s", VALUES), naming("same", "secret/s=A"), naming("changed", "secret/s=B"));
  await site.start();
  for (const name of ["same", "changed"]) await site.recorded(name);
  await site.kill();
  for (const [name, key] of [
    ["same", "A"],
    ["changed", "B"],
  ]) {
    // This is all that earlier versions stored.
    const { seal, references } = JSON.parse(
      (await site.get("Deployment", name)).metadata.annotations[RECORD],
    );
    const own = { [`secret/s/${key}`]: references[`secret/s/${key}`] };
    await site.annotate(name, { [RECORD]: JSON.stringify({ references: own, seal, version: 1 }) });
  }
  await site.set("s", { B: "2", C: "2" });
  await site.start();
  await site.expectRolls("changed");
  await site.set("s", { NEW: "1" });
  await site.annotate("same", { [KEYS]: "secret/s=A,NEW" });
  await site.expectRolls("changed", "same");
});
