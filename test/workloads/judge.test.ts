import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { interestOf } from "../../src/kubernetes/workloads/interest.ts";
import { judge } from "../../src/kubernetes/workloads/judge.ts";
import { parseRecord, recordText, sourceOf } from "../../src/kubernetes/workloads/record.ts";
import { marksOf } from "../../src/kubernetes/workloads/reloader.ts";
import { workloadOf } from "../../src/kubernetes/workloads/workload.ts";
import { fingerprinter } from "../../src/model/fingerprint.ts";
import { container, items, mounting, OPTED_IN, reading, takingWhole, variable, workload } from "./objects.ts";

const FINGERPRINTS = fingerprinter("ab".repeat(32));
const ABC = { A: "1", B: "2", C: "3" };

/** `secrets` has each one's values by its name, and `marks` its annotations. The record goes through its text. */
function judged(object, secrets, recorded = new Map(), marks = {}) {
  const ids = Object.keys(secrets)
    .filter((name) => secrets[name])
    .map((name) => [name, `secret/${name}`]);
  const sources = new Map(
    ids.map(([name, id]) => [id, sourceOf("shop", id, new Map(Object.entries(secrets[name])), FINGERPRINTS)]),
  );
  const catalogue = {
    names: (kind) => (kind === "secret" ? ids.map(([name]) => name) : []),
    marks: (id) => (sources.has(id) ? marksOf(marks[id.slice("secret/".length)]) : undefined),
  };
  const subject = workloadOf(object.kind, object);
  const interest = interestOf(subject, catalogue);
  const { references } = parseRecord(recordText({ references: recorded }, "seal"), "seal");
  const judgement = judge(subject, interest, sources, references);
  return {
    ...judgement,
    interest,
    keys: judgement.changed.map((reference) => reference.split("/")[2]).join(""),
  };
}

const after = (object, before, now) => judged(object, { s: now }, judged(object, { s: before }).unrolled);
const narrowed = (text, pod = takingWhole("s")) =>
  workload("w", pod, { annotations: { ...OPTED_IN, "lightfoot.dev/keys": text } });
const volume = (more = {}) => ({ secret: { secretName: "s", ...more } });
const nested = volume({
  items: [
    { key: "A", path: "tls/a" },
    { key: "B", path: "tls/b" },
    { key: "C", path: "tls2" },
  ],
});

describe("when every key changes and D is added, those that count", () => {
  test.each([
    ["env", reading("s", "A", "C"), "AC"],
    ["envFrom", takingWhole("s"), "ABCD"],
    ["a volume", mounting(volume()), "ABCD"],
    ["a volume with an empty list of items", mounting(volume({ items: [] })), "ABCD"],
    ["items", mounting(volume({ items: items("B") })), "B"],
    [
      "projected items",
      mounting({
        projected: { sources: [{ downwardAPI: {} }, { secret: { name: "s", items: items("A") } }] },
      }),
      "A",
    ],
    ["a projected whole", mounting({ projected: { sources: [{ secret: { name: "s" } }] } }), "ABCD"],
    ["subPath", mounting(volume(), { subPath: "B" }), "B"],
    ["subPath, oddly spelt", mounting(volume(), { subPath: "./..data/B/" }), "B"],
    ["subPath of a renamed item", mounting(nested, { subPath: "tls/b" }), "B"],
    ["subPath of a folder of items", mounting(nested, { subPath: "tls" }), "AB"],
    ["subPathExpr", mounting(volume(), { subPathExpr: "$(POD)" }), "ABCD"],
    ["subPathExpr within a folder", mounting(nested, { subPathExpr: "tls/$(POD)" }), "AB"],
    ["an init container", { initContainers: [container({ env: [variable("s", "C")] })] }, "C"],
    [
      "a volume that nothing mounts",
      { containers: [container()], volumes: [{ name: "v", ...volume() }] },
      "",
    ],
    ["a ConfigMap of the same name", mounting({ configMap: { name: "s", optional: true } }), ""],
    ["a pull secret", { containers: [container()], imagePullSecrets: [{ name: "s" }] }, ""],
  ])("%s", (_, pod, keys) => {
    expect(after(workload("w", pod), ABC, { A: "x", B: "x", C: "x", D: "x" }).keys).toBe(keys);
  });
});

test("an optional key or object counts when it appears or vanishes, and an empty value is not an absent one", () => {
  const byKey = workload("w", { containers: [container({ env: [variable("s", "A", { optional: true })] })] });
  for (const object of [byKey, workload("w", takingWhole("s", { optional: true }))])
    for (const without of [{}, undefined]) {
      expect(after(object, without, { A: "" })).toMatchObject({ keys: "A", missing: [] });
      expect(after(object, { A: "" }, without)).toMatchObject({ keys: "A", missing: [] });
    }
});

test.each([
  ["a variable", reading("s", "A", "B"), { A: "x" }, ["secret/s/B"]],
  [
    "an item that subPath hides",
    mounting(volume({ items: items("A", "B") }), { subPath: "A" }),
    { A: "x" },
    ["secret/s/B"],
  ],
  ["the file of a subPath", mounting(volume(), { subPath: "B" }), { A: "1" }, ["secret/s/B"]],
  ["a whole object", takingWhole("s"), undefined, ["secret/s"]],
])("%s is missed, and the change is not forgotten meanwhile", (_, pod, broken, missing) => {
  const object = workload("w", pod);
  const blocked = after(object, ABC, broken);
  expect(blocked.missing).toEqual(missing);
  expect(judged(object, { s: ABC }, blocked.unrolled).keys).toBe("");
  expect(judged(object, { s: { A: "x", B: "x", C: "3" } }, blocked.unrolled).keys).not.toBe("");
});

test("a required key that was not there at first sight only lets the Pods start", () => {
  for (const pod of [reading("s", "A"), takingWhole("s")])
    expect(after(workload("w", pod), undefined, ABC).keys).toBe("");
});

test("a new reference is only recorded, even while another change waits", () => {
  const first = judged(workload("w", reading("s", "A")), { s: ABC });
  const wider = workload("w", reading("s", "A", "B"));
  const waiting = judged(wider, { s: { A: "x", B: "x" } }, first.unrolled);
  expect(waiting.keys).toBe("A");
  expect(judged(wider, { s: { A: "1", B: "y" } }, waiting.unrolled).keys).toBe("B");
});

test("an object with thousands of keys has a small record, and still counts", () => {
  const many = Object.fromEntries(Array.from({ length: 5000 }, (_, index) => [`key${index}`, "1"]));
  const object = workload("w", takingWhole("s"));
  expect(judged(object, { s: many }).unrolled.size).toBe(1);
  expect(after(object, many, many).keys).toBe("");
  expect(after(object, many, { ...many, key7: "2" }).keys).toBe("*");
  expect(judged(object, { s: ABC }, after(object, ABC, many).unrolled).keys).toBe("");
});

test("in any history, a change is owed exactly while a used key differs from its value at the last roll", () => {
  const KEYS = ["A", "B", "__proto__"];
  const values = fc
    .array(fc.tuple(fc.constantFrom(...KEYS), fc.constantFrom("", "1")), { maxLength: 4 })
    .map((pairs) => new Map(pairs));
  const property = fc.property(
    fc.subarray(KEYS),
    values,
    fc.array(fc.tuple(values, fc.boolean())),
    (named, first, steps) => {
      const env = named.map((key) => variable("s", key, { optional: true }));
      const object = workload(
        "w",
        named.length > 0 ? { containers: [container({ env })] } : takingWhole("s"),
      );
      let [running, recorded] = [first, judged(object, { s: Object.fromEntries(first) }).unrolled];
      for (const [now, rolls] of steps) {
        const judgement = judged(object, { s: Object.fromEntries(now) }, recorded);
        const differing = (named.length > 0 ? named : KEYS).filter(
          (key) => now.get(key) !== running.get(key),
        );
        expect(judgement.keys).toBe(differing.join(""));
        [running, recorded] = rolls ? [now, judgement.rolled] : [running, judgement.unrolled];
      }
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a fingerprint depends on the key of the cluster and on the place of the value", () => {
  const of = (namespace, id, key, by = FINGERPRINTS) =>
    sourceOf(namespace, id, new Map([[key, "hunter2"]]), by).get(key);
  const all = [
    of("a", "secret/s", "k"),
    of("b", "secret/s", "k"),
    of("a", "secret/t", "k"),
    of("a", "secret/s", "l"),
    of("a", "secret/s", "k", fingerprinter("cd")),
  ];
  expect(new Set(all).size).toBe(5);
});

test.each([
  "",
  "null",
  "{",
  '{"version":2,"seal":"seal","references":{}}',
  '{"version":1,"seal":"other","references":{}}',
  '{"version":1,"seal":"seal"}',
])("the record %j is as good as none", (text) => expect(parseRecord(text, "seal")).toBeUndefined());

describe("lightfoot.dev/keys", () => {
  const changed = { A: "x", B: "x", C: "x" };

  test("narrows a whole object, and never hides a key that is read by name", () => {
    expect(after(narrowed(" Secret/s = A ,\n B ;"), ABC, changed).keys).toBe("AB");
    const pod = { containers: [...takingWhole("s").containers, ...reading("s", "C").containers] };
    expect(after(narrowed("secret/s=A", pod), ABC, changed).keys).toBe("AC");
  });

  test("is no change when it is added or removed", () => {
    const whole = workload("w", takingWhole("s"));
    expect(judged(narrowed("secret/s=A"), { s: ABC }, judged(whole, { s: ABC }).unrolled).keys).toBe("");
    expect(judged(whole, { s: changed }, judged(narrowed("secret/s=A"), { s: changed }).unrolled).keys).toBe(
      "",
    );
  });

  test.each([0, 150])(
    "beside %i other keys, a change is owed exactly while the Pods lack a value that counts",
    (count) => {
      const KEYS = ["A", "B", "__proto__"];
      const others = Array.from({ length: count }, (_, index) => [`other${index}`, "1"]);
      const values = fc
        .array(fc.tuple(fc.constantFrom(...KEYS), fc.constantFrom("", "1")), { maxLength: 4 })
        .map((pairs) => new Map(pairs));
      // With no key named, all count.
      const step = fc.tuple(values, fc.subarray(KEYS));
      const property = fc.property(fc.array(step, { minLength: 2 }), (steps) => {
        let [running, text] = [steps[0][0], undefined];
        let wasWhole = false;
        for (const [now, named] of steps) {
          const object = narrowed(named.length > 0 ? `secret/s=${named.join()}` : "");
          const subject = workloadOf(object.kind, object);
          const sources = new Map([
            ["secret/s", sourceOf("shop", "secret/s", new Map([...others, ...now]), FINGERPRINTS)],
          ]);
          const { references = new Map(), snapshots } = parseRecord(text, "seal") ?? {};
          const judgement = judge(subject, interestOf(subject, undefined), sources, references, snapshots);
          const differs = (key) => now.get(key) !== running.get(key);
          const rolls = judgement.changed.length > 0;
          // A large object that counted whole has one fingerprint, which does not tell which key has changed.
          if (count > 0 && wasWhole && named.length > 0 && KEYS.some(differs)) expect(rolls).toBe(true);
          else expect(rolls).toBe((named.length > 0 ? named : KEYS).some(differs));
          const outcome = rolls ? "rolled" : "unrolled";
          text = recordText(
            { references: judgement[outcome], snapshots: judgement.snapshots[outcome] },
            "seal",
          );
          [running, wasWhole] = [rolls ? now : running, named.length === 0];
        }
      });
      fc.assert(property, { seed: 1, numRuns: count > 0 ? 100 : 500 });
    },
  );

  test.each([
    "s=A",
    "secret/s",
    "secret/s=",
    "secret/=A",
    "pod/s=A",
    "secret/s=A configmap/c=B",
    "secret/s=A,,B",
  ])("%j is refused", (text) => {
    expect(judged(narrowed(text), { s: ABC }).interest.error).toContain("Write it like");
  });

  test("draws a warning for an object or a key that is not there", () => {
    const { interest, warnings } = judged(narrowed("secret/typo=A; secret/s=Z"), { s: ABC });
    expect([...interest.warnings, ...warnings]).toEqual([
      expect.stringContaining("secret/typo"),
      expect.stringContaining("secret/s (Z)"),
    ]);
  });
});

describe("Reloader's annotations", () => {
  const R = "reloader.stakater.com";
  const pod = { containers: ["one", "two", "ignored"].flatMap((name) => reading(name, "A").containers) };
  const marks = { two: { [`${R}/match`]: "true" }, ignored: { [`${R}/ignore`]: "true" } };
  const all = (values) => ({ one: values, two: values, ignored: values, "unused-1": values });

  test.each([
    [{ annotations: { [`${R}/auto`]: "true" } }, "one/A two/A"],
    [{ annotations: {}, podAnnotations: { [`${R}/auto`]: "True" } }, "one/A two/A"],
    [{ annotations: { [`${R}/auto`]: "false" }, podAnnotations: { [`${R}/auto`]: "true" } }, undefined],
    [{ annotations: { [`secret.${R}/auto`]: "true" } }, "one/A two/A"],
    [{ annotations: { [`configmap.${R}/auto`]: "true" } }, ""],
    [{ annotations: { [`${R}/search`]: "true" } }, "two/A"],
    [{ annotations: { [`${R}/auto`]: "true", [`secrets.exclude.${R}/reload`]: "x, two" } }, "one/A"],
    [{ annotations: { [`secret.${R}/reload`]: "one, ignored" } }, "one/A"],
    [{ annotations: { [`secret.${R}/reload`]: "unused-[[:digit:]]+,wo.*" } }, "unused-1/A unused-1/B"],
    [{ annotations: { [`${R}/auto`]: "true", "lightfoot.dev/reload": "false" } }, undefined],
  ])("%j", (options, expected) => {
    const object = workload("w", pod, options);
    const { unrolled } = judged(object, all({ A: "1", B: "1" }), new Map(), marks);
    const { changed, interest } = judged(object, all({ A: "2", B: "2" }), unrolled, marks);
    expect(interest.isOptedIn ? changed.join(" ").replaceAll("secret/", "") : undefined).toBe(expected);
  });

  test("an object that is only named counts when it is made again with another value, and not when it goes", () => {
    const object = workload("w", {}, { annotations: { [`secret.${R}/reload`]: "s" } });
    const gone = after(object, ABC, undefined);
    expect(gone.keys).toBe("");
    expect(judged(object, { s: { ...ABC, B: "x" } }, gone.unrolled).keys).toBe("B");
  });

  test("a bad pattern is refused, and one that would backtrack for ever is answered", () => {
    const naming = (pattern) => workload("w", {}, { annotations: { [`secret.${R}/reload`]: pattern } });
    expect(judged(naming("(a"), {}).interest.error).toContain('"(a"');
    expect(judged(naming("(a+)+b"), { ["a".repeat(200)]: ABC }).interest.followed.size).toBe(0);
  });
});

test.each([
  [{}, { replicas: 2, updatedReplicas: 2, availableReplicas: 2 }, true],
  [{}, { replicas: 2, updatedReplicas: 2, availableReplicas: 2, observedGeneration: 1 }, false],
  [{}, { replicas: 3, updatedReplicas: 2, availableReplicas: 2 }, false],
  [{}, { replicas: 2, updatedReplicas: 2, availableReplicas: 1 }, false],
  [{}, { replicas: 2, updatedReplicas: 1, availableReplicas: 2 }, false],
  [
    { updateStrategy: { rollingUpdate: { partition: 1 } } },
    { replicas: 2, updatedReplicas: 1, availableReplicas: 2 },
    true,
  ],
  [{}, { desiredNumberScheduled: 3, updatedNumberScheduled: 2, numberAvailable: 3 }, false],
  [{}, { desiredNumberScheduled: 3, updatedNumberScheduled: 3, numberAvailable: 3 }, true],
])("with %j and %j, rolled out is %s", (spec, status, expected) => {
  const object = {
    metadata: { name: "w", generation: 2 },
    spec: { replicas: 2, ...spec },
    status: { observedGeneration: 2, ...status },
  };
  expect(workloadOf("Deployment", object).isRolledOut).toBe(expected);
});
