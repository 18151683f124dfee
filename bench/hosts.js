// A whole apply that adds many names to a large hosts file.
import * as fs from "node:fs";
import { join } from "node:path";
import { inScratch, lightfoot, median, ROUNDS } from "./measure.js";

const address = (first, index) => `${first}.${(index >> 16) & 255}.${(index >> 8) & 255}.${index & 255}`;

function round(lines, entries) {
  return inScratch((root) => {
    const theirs = Array.from(
      { length: lines },
      (_, index) => `${address(10, index)}\thost-${index}.lan\n`,
    ).join("");
    const set = Object.fromEntries(
      Array.from({ length: entries }, (_, index) => [`new-${index}.mesh`, address(11, index)]),
    );
    const module = {
      apiVersion: "lightfoot.dev/v1",
      kind: "Module",
      metadata: { name: "hosts" },
      spec: { edits: [{ path: "/etc/hosts", set }] },
    };
    fs.mkdirSync(join(root, "etc"));
    fs.writeFileSync(join(root, "etc/hosts"), theirs);
    fs.writeFileSync(join(root, "hosts.json"), JSON.stringify(module));
    const result = lightfoot("apply", "-f", join(root, "hosts.json"), "--root", root);
    const after = fs.readFileSync(join(root, "etc/hosts"), "utf8");
    if (!after.startsWith(theirs) || after.match(/\.mesh$/gm).length !== entries)
      throw new Error("the names were not added");
    return result;
  });
}

export function run() {
  const rows = [1, 10].map((scale) => {
    const [lines, entries] = [100_000 * scale, 1000 * scale];
    const rounds = Array.from({ length: ROUNDS }, () => round(lines, entries));
    const peak = Math.max(...rounds.map(({ megabytes }) => megabytes));
    return {
      lines,
      entries,
      "apply, s": Number(median(rounds.map(({ seconds }) => seconds)).toFixed(2)),
      "peak MB": Math.round(peak),
    };
  });
  console.table(rows);
}
