import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { partId } from "../../src/formats/index.ts";
import { Owner, refusalOf } from "./support/owner.ts";
import { sampleFile, SAMPLES, seeded, SYNTAXES } from "./support/samples.ts";

/** What someone else does to the file, always beside their own line or at the end. */
const OTHERS = {
  value: (text) => text.replace("theirs", "theirs2"),
  above: (text, comment) =>
    text.replace(/(?<=^|\n)(\xef\xbb\xbf)?(.*theirs)/, `$1${comment}${lineEndOf(text)}$2`),
  end: (text, comment) => text + (text.endsWith("\n") ? "" : lineEndOf(text)) + comment + lineEndOf(text),
};

function lineEndOf(text) {
  return text.includes("\r") ? "\r\n" : "\n";
}

function stepsOf(format, ...more) {
  const entry = fc.constantFrom(...SAMPLES[format].entries);
  // The planner takes no item out of a search line: it drops only keys.
  const ops = ["put", "put", "put", "put", "adopt", ...(format === "resolv" ? [] : ["drop"])];
  const claim = fc.record({ op: fc.constantFrom(...ops), entry });
  const step = fc.oneof({ weight: 3, arbitrary: claim }, fc.record({ restore: fc.nat(20) }), ...more);
  return fc.array(step, { minLength: 2, maxLength: 10, size: "max" });
}

/** A claim may be refused, as one on a key inside another is. A release never may. */
function play(owner, found, { op, entry, restore }) {
  if (entry === undefined) {
    const part = [...owner.parts.values()][restore % owner.parts.size];
    if (!part) return;
    owner.edit([{ op: "restore", part }]);
    expect(owner.file.read(part)).toEqual(found.get(partId(part)));
    return;
  }
  refusalOf(() => {
    const edits = owner.editsOf(entry).map((edit) => (op === "put" ? edit : { op, part: edit.part }));
    const before = owner.file;
    for (const { part } of edits)
      if (!owner.parts.has(partId(part))) found.set(partId(part), before.read(part));
    owner.edit(edits);
    const after = owner.file;
    for (const edit of edits) {
      if (edit.op === "put") expect(after.holds(edit.part, edit.value)).toBe(true);
      if (edit.op === "drop") expect(after.read(edit.part)).toBeUndefined();
    }
  });
  expect(JSON.stringify(owner.memory ?? {})).not.toMatch(/CANARY|10\.9\.9/);
}

describe.each(SYNTAXES)("any history of %s edits", (format) => {
  it("ends with the bytes that were found", () => {
    const file = fc.oneof({ weight: 6, arbitrary: sampleFile(format) }, fc.constantFrom(undefined, "", "\n"));
    const property = fc.property(file, stepsOf(format), (bytes, steps) => {
      const [owner, found] = [new Owner(format, bytes), new Map()];
      for (const step of steps) play(owner, found, step);
      expect(owner.release()).toBe(bytes);
      expect(owner.memory).toBeUndefined();
    });
    fc.assert(property, seeded(60));
  });

  it("ends with the bytes that others alone would have left", () => {
    const others = fc.record({ other: fc.constantFrom(...Object.keys(OTHERS)) });
    const property = fc.property(sampleFile(format), stepsOf(format, others, others), (bytes, steps) => {
      const [owner, found] = [new Owner(format, bytes), new Map()];
      let withoutUs = bytes;
      for (const step of steps) {
        if (!step.other) play(owner, found, step);
        else {
          const change = (text) => OTHERS[step.other](text, SAMPLES[format].comment);
          [owner.bytes, withoutUs] = [change(owner.bytes), change(withoutUs)];
        }
      }
      expect(owner.release()).toBe(withoutUs);
    });
    fc.assert(property, seeded(60));
  });
});
