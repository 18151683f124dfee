import { join } from "node:path";
import { expect, test } from "vitest";
import { USES_WITHOUT_CODE } from "../../src/config/documents/parse-quickly.ts";
import { checkEntry } from "../../src/config/documents/problems.ts";
import { KINDS } from "../../src/config/kinds/index.ts";
import { loadDocuments } from "../../src/config/load/index.ts";

const EXAMPLES = ["docker-host.yaml", "web-server.yaml", "debian-server"];

test("an entry means the same, and is refused the same, once its kind's schema has been compiled", async () => {
  const entries = [];
  for (const example of EXAMPLES) {
    const documents = await loadDocuments([join(import.meta.dirname, "../../examples", example)], {
      identities: [],
    });
    entries.push(...documents.flatMap((document) => document.entries ?? []));
  }
  // One of each kind stays below the count at which that happens.
  const samples = [...new Map(entries.map(({ kind, written }) => [kind, written]))];
  expect(samples.length).toBeGreaterThan(6);
  for (const [kind, written] of samples) {
    const spoilt = Object.keys(written).map((field) => ({ ...written, [field]: [{}] }));
    const check = () =>
      [written, { ...written, stray: 1 }, ...spoilt].map((each) => checkEntry(KINDS[kind], each));
    const interpreted = check();
    for (let use = 0; use < USES_WITHOUT_CODE; use++) checkEntry(KINDS[kind], written);
    expect(check(), kind).toEqual(interpreted);
  }
});
