import { expect, test } from "vitest";
import { module } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

test.for([
  ["env", "A=1\nK=theirs\nGONE=removed\n", { set: { K: "ours" }, remove: ["GONE"] }],
  ["ini", "[s]\nk = theirs\ngone = removed\n", { set: { s: { k: "ours" } }, remove: ["s.gone"] }],
  ["json", '{"gone": "removed", "s": {"k": "theirs"}}', { set: { s: { k: "ours" } }, remove: ["gone"] }],
  ["yaml", "s:\n  k: theirs\n  gone: removed\n", { set: { s: { k: "ours" } }, remove: ["s.gone"] }],
  ["toml", '[s]\nk = "theirs"\ngone = "removed"\n', { set: { s: { k: "ours" } }, remove: ["s.gone"] }],
  ["sshd", "Banner theirs\nForceCommand removed\n", { set: { Banner: "ours" }, remove: ["ForceCommand"] }],
])(
  "a release of edits in a vanished %s file keeps the values that they replaced",
  async ([format, text, edit]) => {
    const machine = new Machine({ "/mnt/data/conf": text });
    await machine.apply(module("data", { edits: [{ path: "/mnt/data/conf", format, ...edit }] }), "--take");
    machine.remove("/mnt/data");
    const { code, json } = await machine.json("release", "data");
    expect([code, machine.has("/mnt/data")]).toEqual([0, false]);
    const kept = machine.read(
      /\/var\/lib\/lightfoot\/abandoned\/\S+/.exec(json.warnings.join("\n"))?.[0] ?? "/none",
    );
    expect(kept).toContain("theirs");
    expect(kept).toContain("removed");
  },
);
