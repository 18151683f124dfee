// Each value is read back exactly by the file's real reader, or else its edit is refused and the file stays as it was.
import { mkdirSync, readFileSync, writeFileSync, existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { inferFormat, partsOf } from "../../../src/formats/index.ts";
import { once } from "../../../src/model/once.ts";
import { refusalOf } from "../../formats/support/owner.ts";
import { seeded } from "../../formats/support/samples.ts";
import { asText, module } from "../../support/documents.ts";
import { type Host, type Lab, startLab } from "../support/lab.ts";
import { SYNTAXES, valuesOf } from "./cases.ts";
import { READER_PACKAGES } from "./packages.ts";

const READERS = readFileSync(join(import.meta.dirname, "readers.py"), "utf8");

let lab: Lab;
let host: Host;
beforeAll(async () => {
  lab = await startLab();
  host = await lab.host({ packages: READER_PACKAGES });
  await host.importBusybox();
  await host.write("/root/readers.py", READERS);
});
afterAll(() => lab.stop());

function casesOf(syntax) {
  const { name, folder, files, section, declared, edit } = SYNTAXES[syntax];
  const stem = syntax.replace("/", "-");
  return valuesOf(SYNTAXES[syntax], seeded(40)).map((value, index) => {
    const key = SYNTAXES[syntax].key.replace(/N$/, index);
    const path = folder ? `${folder}/${name.replace("N", index)}` : `/srv/${stem}/${index}/${name}`;
    const fields = edit?.(value) ?? { set: section ? { [section]: { [key]: value } } : { [key]: value } };
    const found = files[index % files.length]?.replaceAll("KEY", key);
    // A value that is bad input would stop the whole run, so those are picked out first.
    const isBadInput = refusalOf(() => partsOf(syntax, fields, "module")) !== undefined;
    return {
      name: `${stem}-${index}`,
      value,
      key,
      path,
      found,
      isBadInput,
      entry: { path, ...declared, ...fields },
    };
  });
}

const contentOf = ({ path }) =>
  existsSync(host.reach(path)) ? readFileSync(host.reach(path), "utf8") : undefined;

test.each(Object.keys(SYNTAXES))("%s", async (syntax) => {
  const { readers, least, declared, expected = (value) => value } = SYNTAXES[syntax];
  const all = casesOf(syntax);
  const cases = all.filter(({ isBadInput }) => !isBadInput);
  if (!declared) expect(inferFormat(all[0].path)).toBe(syntax);
  for (const { path, found } of cases.filter((each) => each.found !== undefined)) {
    mkdirSync(dirname(host.reach(path)), { recursive: true });
    writeFileSync(host.reach(path), found);
  }
  const release = once(() => host.run(["lightfoot", "release", ...cases.map(({ name }) => name)]));
  onTestFinished(release);
  const documents = cases.map(({ name, entry }) => module(name, { onFound: "take", edits: [entry] }));
  const { stdout, stderr } = await host.attempt(
    ["lightfoot", "apply", "-f", "-", "--json"],
    asText(documents),
  );
  expect(stdout, stderr).toContain('"modules"');
  const states = new Map(
    JSON.parse(stdout).modules.map(({ name, state, reason }) => [name, state === "Ready" ? state : reason]),
  );
  const written = cases.filter(({ name }) => states.get(name) === "Ready");
  const refused = cases.filter((each) => !written.includes(each));
  expect(refused.map(({ name }) => states.get(name))).toEqual(refused.map(() => "EditRefused"));
  expect(refused.map(contentOf)).toEqual(refused.map(({ found }) => found));

  const files = written.map(({ path, key }) => [path, key]);
  const asked = JSON.stringify(Object.fromEntries(readers.map((reader) => [reader, files])));
  const answers = JSON.parse(await host.run(["python3", "-Xutf8", "/root/readers.py"], asked));
  const wrong = readers.flatMap((reader) =>
    written.flatMap((each, index) => {
      const seen = answers[reader][index];
      return seen === expected(each.value) ? [] : { reader, value: each.value, seen, file: contentOf(each) };
    }),
  );
  expect(wrong).toEqual([]);
  expect(written.length).toBeGreaterThanOrEqual(all.length * least);
  console.info(`${syntax}: ${written.length} of ${all.length} written`);

  await release();
  expect(cases.map(contentOf)).toEqual(cases.map(({ found }) => found));
});
