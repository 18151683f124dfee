// How much longer than empty Node the quickest commands take.
import * as fs from "node:fs";
import { join } from "node:path";
import { ours } from "./files/tools.js";
import { filesOf } from "./files/work.js";
import { inScratch, lightfoot, median, ROUNDS, timed } from "./measure.js";

export function run() {
  inScratch((folder) => {
    const [bare, root, empty] = ["bare", "root", "empty.cjs"].map((name) => join(folder, name));
    for (const each of [bare, root]) fs.mkdirSync(each);
    fs.writeFileSync(empty, "");
    const apply = ours.prepare(folder, root, filesOf(10));
    apply();
    const commands = Object.entries({
      "empty Node": () => timed([process.execPath, empty]),
      "--version": () => lightfoot("--version"),
      "status, with no module": () => lightfoot("status", "--root", bare),
      "status, with 10 files": () => lightfoot("status", "--root", root),
      "apply, with 10 files as declared": apply,
    });
    const rounds = Array.from({ length: ROUNDS * 8 }, () => commands.map(([, command]) => command().seconds));
    const times = commands.map((_, index) => 1000 * median(rounds.map((each) => each[index])));
    console.table(
      commands.map(([command], index) => ({
        command,
        ms: Math.round(times[index]),
        "beyond empty Node": Math.round(times[index] - times[0]),
      })),
    );
  });
}
