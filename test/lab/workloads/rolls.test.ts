import { expect, test } from "vitest";
import { lightfoot } from "../../support/cli.ts";
import {
  configMap,
  container,
  cronJob,
  items,
  mounting,
  OPTED_IN,
  reading,
  secret,
  sharers,
  takingWhole,
  variable,
  workload,
} from "../../workloads/objects.ts";
import { RECORD, sharedCluster, type Site, STAMP } from "./site.ts";

const VALUES = { A: "CANARY-a", B: "CANARY-b", C: "CANARY-c", D: "CANARY-d" };
const USERS_OF_A = ["env-a", "init-a", "items-a"];

const newSite = sharedCluster();

/** The Secret `s`, and the Deployment `app` that reads its key A. */
async function withApp(...args: string[]): Promise<Site> {
  const site = await newSite();
  await site.create(secret("s", VALUES), workload("app", reading("s", "A")));
  await site.start(...args);
  return site;
}

/** Plays the Deployment controller: one Pod serves, and it has the current template or not. */
async function report(site: Site, name: string, updatedReplicas: number, kind = "Deployment") {
  const observedGeneration = (await site.get(kind, name)).metadata.generation;
  const status = { observedGeneration, replicas: 1, readyReplicas: 1, availableReplicas: 1, updatedReplicas };
  await site.patch(kind, `${name}/status`, { status });
}

test("of eight that share a Secret, a new key rolls none and a changed key its users, as impact foretold", async () => {
  const site = await newSite({ isClusterWide: true });
  await site.create(secret("shared", VALUES), ...sharers());
  await site.start();
  await site.set("shared", { foo: "bar" });
  await site.patch("Secret", "shared", { metadata: { labels: { team: "shop" } } });
  await site.expectRolls();

  const input = JSON.stringify(secret("shared", { ...VALUES, A: "CANARY-new" }));
  const flags = ["--kubeconfig", site.cluster.kubeconfig, "-n", site.namespace, "--json", "--exit-code"];
  const { code, json } = await lightfoot(["impact", "-f", "-", ...flags], { input });
  const foretold = json.workloads.filter(({ effect }) => effect !== "none");
  expect([code, foretold.map(({ name }) => name).toSorted()]).toEqual([3, USERS_OF_A]);

  await site.set("shared", { A: "CANARY-new" });
  await site.expectRolls(...USERS_OF_A);
  for (const name of USERS_OF_A)
    expect(await site.events(name)).toEqual(["Rolled: Rolling, because secret/shared (A) changed."]);
  expect((await site.get("DaemonSet", "items-a")).spec.template.metadata.annotations).toHaveProperty([STAMP]);
});

test("a burst of changes is one roll, and a change that is taken back in time is none", async () => {
  const site = await newSite();
  await site.create(
    secret("s", VALUES),
    workload("app", reading("s", "A", "B")),
    workload("spared", reading("s", "C")),
  );
  await site.launch("--quiet-period", "3s");
  for (const name of ["app", "spared"]) await site.recorded(name);
  await site.set("s", { A: "1", C: "1" });
  await site.until("it waits", async () =>
    (await site.metrics()).includes('name="spared",reason="QuietPeriod"'),
  );
  for (const values of [{ B: "2" }, { C: VALUES.C }, { A: "3" }]) await site.set("s", values);
  expect(await site.event("app", "Rolled")).toContain("secret/s (A, B) changed");
  await site.expectRolls("app");
});

test("restarts, upgrades and a lost key roll none of fifty, and a change made meanwhile rolls once", async () => {
  const site = await newSite();
  const names = Array.from({ length: 50 }, (_, index) => `app-${index}`);
  await site.create(
    secret("s", VALUES),
    ...names.map((name, index) => workload(name, reading("s", index < 2 ? "A" : "B"))),
  );
  const restart = async (meanwhile) => {
    for (const name of names) await site.recorded(name);
    await site.kill();
    await meanwhile();
    await site.start();
  };
  const patches = () => site.proxy.count(({ method, path }) => method === "PATCH" && path.includes("/app-"));
  await site.start();
  await restart(() => site.install());
  expect(patches()).toBe(50);
  await restart(async () => {
    for (const name of names) {
      const { seal } = JSON.parse((await site.get("Deployment", name)).metadata.annotations[RECORD]);
      await site.annotate(name, {
        [RECORD]: JSON.stringify({
          version: 0,
          seal,
          references: { "secret/s/A": "old", "secret/s/B": "old" },
        }),
      });
    }
  });
  await site.until("all are recorded anew", () => patches() === 100);
  await restart(() => site.delete("Secret", "lightfoot-key"));
  await site.until("all are recorded anew", () => patches() === 150);
  await site.expectRolls();
  await restart(() => site.set("s", { A: "new" }));
  await site.expectRolls("app-0", "app-1");
});

test("opting in, out and in again rolls nothing, and neither does a deploy that adds a reference", async () => {
  const site = await withApp();
  await site.annotate("app", { "lightfoot.dev/reload": null });
  await site.until(
    "the record goes",
    async () => !(await site.get("Deployment", "app")).metadata.annotations?.[RECORD],
  );
  await site.set("s", { A: "new" });
  await site.annotate("app", OPTED_IN);
  await site.recorded("app");
  // As `kubectl replace` leaves it.
  await site.annotate("app", { "lightfoot.dev/reload": "false", [RECORD]: null });
  await site.settle();
  await site.set("s", { A: "newer" });
  await site.annotate("app", OPTED_IN);
  await site.recorded("app");
  await site.set("s", { E: "new" });
  await site.patch("Deployment", "app", { spec: { template: { spec: reading("s", "A", "E") } } });
  await site.expectRolls();
  await site.set("s", { E: "newer" });
  await site.expectRolls("app");
});

test("a watch that is behind makes no old value the baseline", async () => {
  const site = await withApp();
  let release;
  const held = new Promise((resolve) => (release = resolve));
  site.proxy.faults.onEvent = (_, { path }) => path.endsWith("/secrets") && held;
  await site.set("s", { B: "new" });
  await site.create(workload("late", reading("s", "B")));
  await site.recorded("late");
  release();
  await site.expectRolls();
});

test("killed as its patch lands, or never told that it did, it rolls once", async () => {
  const site = await withApp();
  site.proxy.faults.afterWrite = ({ path }) => path.endsWith("/app") && site.controller.stop();
  await site.set("s", { A: "1" });
  await site.controller.ended;
  site.proxy.heal();
  await site.kill();
  await site.start();
  await site.expectRolls("app");

  let losses = 1;
  site.proxy.faults.afterWrite = ({ path }) =>
    path.endsWith("/app") && losses-- > 0 && Promise.reject(new Error("the answer is lost"));
  // What loses an answer is likely to stall the watch too.
  site.proxy.faults.onEvent = ({ object }) => object.metadata.name === "app" && "drop";
  await site.set("s", { A: "2" });
  await site.event("app", "Rolled");
  await site.expectRolls("app", "app");
});

test("a conflict is retried with a narrow patch, and a stripped stamp or record causes no roll", async () => {
  const site = await withApp();
  let conflicts = 1;
  site.proxy.faults.refuse = ({ method, path }) =>
    method === "PATCH" && path.endsWith("/app") && conflicts-- > 0 ? 409 : undefined;
  const firstRecord = await site.recorded("app");
  await site.set("s", { A: "1" });
  await site.expectRolls("app");
  const { body } = site.proxy.requests.findLast(
    ({ method, path }) => method === "PATCH" && path.endsWith("/app"),
  )!;
  expect([conflicts < 0, JSON.parse(body).spec]).toEqual([
    true,
    { template: { metadata: { annotations: { [STAMP]: expect.any(String) } } } },
  ]);

  // As a sync tool or `kubectl rollout undo` leaves it.
  const record = await site.recorded("app");
  await site.patch("Deployment", "app", {
    metadata: { annotations: { [RECORD]: firstRecord } },
    spec: { template: { metadata: { annotations: null } } },
  });
  await site.until("the record is back", async () => (await site.recorded("app")) === record);
  await site.expectRolls("app");
  expect((await site.get("Deployment", "app")).spec.template.metadata.annotations).toBeUndefined();

  await site.annotate("app", { [RECORD]: null });
  await site.set("s", { A: "2" });
  await site.expectRolls("app", "app");
});

test("projected items, binaryData and optional objects count, and a CronJob is left alone", async () => {
  const site = await newSite();
  const blob = mounting({ configMap: { name: "c" } });
  await site.create(
    secret("s", VALUES),
    configMap("c", {}, { binaryData: { blob: "AAE=" } }),
    workload(
      "projected",
      mounting({ projected: { sources: [{ secret: { name: "s", items: items("A") } }] } }),
    ),
    workload("binary", blob),
    workload("optional", takingWhole("extra", { optional: true })),
    workload("unmounted", { containers: [container()], volumes: blob.volumes }),
    cronJob("nightly", blob),
  );
  await site.start();
  await site.set("s", { A: "1" });
  await site.create(secret("extra", { k: "1" }));
  await site.expectRolls("projected", "optional");
  await site.set("s", { B: "1" });
  await site.patch("ConfigMap", "c", { binaryData: { blob: "AAI=" } });
  await site.delete("Secret", "extra");
  await site.expectRolls("projected", "optional", "binary", "optional");
  expect(site.proxy.count(({ path }) => path.includes("/batch/"))).toBe(0);
});

test("it does not roll into a missing key, and rolls once when the key is back", async () => {
  const site = await newSite();
  const env = [variable("s", "A"), variable("t", "B")];
  await site.create(
    secret("s", VALUES),
    secret("t", VALUES),
    workload("app", { containers: [container({ env })] }),
  );
  await site.start();
  await site.patch("Secret", "t", { data: { B: null } });
  await site.set("s", { A: "1" });
  expect(await site.event("app", "RollBlocked")).toContain("secret/t (B) is missing");
  await site.expectRolls();
  await site.set("t", { B: VALUES.B });
  await site.expectRolls("app");
  expect(await site.event("app", "Rolled")).toBe("Rolled: Rolling, because secret/s (A) changed.");
});

test("paused and OnDelete workloads are pending until their Pods can be replaced", async () => {
  const site = await newSite();
  const manual = workload("manual", reading("s", "A"), {
    kind: "StatefulSet",
    spec: { updateStrategy: { type: "OnDelete" } },
  });
  await site.create(
    secret("s", VALUES),
    workload("paused", reading("s", "A"), { spec: { paused: true } }),
    manual,
  );
  await site.start();
  await site.set("s", { A: "1" });
  expect(await site.event("paused", "RollPending")).toMatch(/paused: secret\/s \(A\)/);
  expect(await site.event("manual", "RollPending")).toMatch(/OnDelete: secret\/s \(A\)/);
  await site.expectRolls("manual");
  expect((await site.metrics()).match(/name="\w+",reason="\w+"/g)?.toSorted()).toEqual([
    'name="manual",reason="OnDelete"',
    'name="paused",reason="Paused"',
  ]);
  await site.patch("Deployment", "paused", { spec: { paused: false } });
  await report(site, "manual", 1, "StatefulSet");
  await site.expectRolls("manual", "paused");
  expect(await site.metrics()).not.toContain("lightfoot_workload_pending{");
});

test("no more than --max-rolls roll at once, across a restart, and a stuck one is not waited for for ever", async () => {
  const site = await newSite();
  const names = ["a", "b", "c", "d"];
  await site.create(secret("s", VALUES), ...names.map((name) => workload(name, reading("s", "A"))));
  await site.start("--max-rolls", "2");
  for (const name of names) await report(site, name, 1);
  await site.set("s", { A: "1" });
  await site.settle();
  const [first, second] = site.rolls;
  await site.kill();
  await site.start("--max-rolls", "2");
  await site.expectRolls(first, second);
  for (const name of names.filter((each) => !site.rolls.includes(each))) await site.event(name, "RollQueued");

  await report(site, first, 1);
  await site.settle();
  expect(site.rolls).toHaveLength(3);
  const last = names.find((name) => !site.rolls.includes(name));
  await site.kill();
  await site.start("--max-rolls", "1", "--roll-timeout", "1s");
  await site.expectRolls(...names);
  await site.event(last, "RollSlow");
});

test("a malformed annotation or a refused patch gives an Event, harms no other, and loses no change", async () => {
  const site = await withApp();
  await site.create(
    ...["garbled", "guarded"].map((name) => workload(name, reading("s", "A"))),
    workload("vague", reading("s", "A"), { annotations: { "lightfoot.dev/reload": "yes" } }),
  );
  await site.settle();
  await site.annotate("garbled", { "lightfoot.dev/keys": "shared:A" });
  site.proxy.faults.refuse = ({ method, path }) =>
    method === "PATCH" && path.endsWith("/guarded") ? 403 : undefined;
  await site.set("s", { A: "1" });
  await site.expectRolls("app");
  expect(await site.events("garbled")).toEqual([
    expect.stringContaining('InvalidAnnotation: lightfoot.dev/keys has "shared:A"'),
  ]);
  expect(await site.events("vague")).toEqual([expect.stringContaining('Write "true" or "false"')]);
  expect(await site.events("guarded")).toEqual([expect.stringContaining("PatchRefused")]);
  site.proxy.heal();
  await site.annotate("garbled", { "lightfoot.dev/keys": null });
  await site.expectRolls("app", "garbled", "guarded");
});

test("Reloader's annotations count with --reloader-annotations, and by key", async () => {
  const site = await newSite();
  const annotated = (name, pod, annotations) => workload(name, pod, { annotations });
  await site.create(
    secret("s", VALUES),
    secret("marked", VALUES, { annotations: { "reloader.stakater.com/match": "true" } }),
    annotated("auto-a", reading("s", "A"), { "reloader.stakater.com/auto": "true" }),
    annotated("auto-b", reading("s", "B"), { "reloader.stakater.com/auto": "true" }),
    annotated("search-s", reading("s", "A"), { "reloader.stakater.com/search": "true" }),
    annotated("search-marked", reading("marked", "A"), { "reloader.stakater.com/search": "true" }),
    annotated("named", { containers: [container()] }, { "secret.reloader.stakater.com/reload": "mark.*" }),
  );
  const change = (A) => Promise.all([site.set("s", { A }), site.set("marked", { A })]);
  await site.start();
  await change("1");
  await site.expectRolls();
  await site.kill();
  await site.start("--reloader-annotations");
  await site.expectRolls();
  await change("2");
  await site.expectRolls("auto-a", "search-marked", "named");
});

test("with --namespace it asks for nothing outside it, and never for the contents of an unused Secret", async () => {
  const site = await newSite();
  await site.create(secret("unused", VALUES));
  await site.start();
  await site.set("unused", { A: "1" });
  await site.settle();
  const astray = ({ path, status }) =>
    !path.includes(`/namespaces/${site.namespace}/`) || path.endsWith("/unused") || status === 403;
  expect(site.proxy.requests.filter(astray)).toEqual([]);
  const account = `--as=system:serviceaccount:${site.namespace}:lightfoot-controller`;
  expect(
    (await site.cluster.tryKubectl(["auth", "can-i", "list", "secrets", "-n", "default", account])).stdout,
  ).toBe("no\n");
});
