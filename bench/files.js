// First apply and no-op on many small files, beside CFEngine where it is installed.
import { execFileSync, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { inScratch, lightfoot, median, ROUNDS, timed } from "./measure.js";

const SIZES = (process.env.BENCH_FILES ?? "1000,10000").split(",").map(Number);
const FOLDERS = 20;

/** Sixteen lines of 64 bytes. */
function filesOf(count) {
  return Array.from({ length: count }, (_, file) => ({
    path: `/etc/bench/d${file % FOLDERS}/f${file}.conf`,
    content: Array.from(
      { length: 16 },
      (__, line) => `${`key${line} = value-${file}-`.padEnd(63, "x")}\n`,
    ).join(""),
  }));
}

function moduleOf(files) {
  const entries = files.map(
    ({ path, content }) =>
      `    - path: ${path}\n      mode: "0640"\n      content: |\n${content.replaceAll(/^(?=.)/gm, "        ")}`,
  );
  return `apiVersion: lightfoot.dev/v1\nkind: Module\nmetadata: {name: bench}\nspec:\n  files:\n${entries.join("")}`;
}

function prepareLightfoot(folder, root, files) {
  fs.writeFileSync(join(folder, "bench.yaml"), moduleOf(files));
  return () => lightfoot("apply", "-f", join(folder, "bench.yaml"), "--root", root);
}

function prepareCfengine(folder, root, files) {
  const promises = files.map(
    ({ path, content }) => `  "${root}${path}" create => "true", content => "${content}", perms => m;\n`,
  );
  const bodies =
    'body common control { bundlesequence => { "bench" }; }\nbody perms m { mode => "0640"; rxdirs => "false"; }\n';
  fs.writeFileSync(
    join(folder, "policy.cf"),
    `${bodies}bundle agent bench {\n files:\n${promises.join("")}}\n`,
    { mode: 0o600 },
  );
  fs.mkdirSync(join(folder, "work/bin"), { recursive: true });
  fs.symlinkSync(
    execFileSync("sh", ["-c", "command -v cf-promises"], { encoding: "utf8" }).trim(),
    join(folder, "work/bin/cf-promises"),
  );
  // In namespaces of its own, so that it can reach no network and signal no process.
  const wrapper = [
    "unshare",
    ...(process.getuid() === 0 ? [] : ["-r"]),
    "-n",
    "-m",
    "-p",
    "-f",
    "--mount-proc",
  ];
  const env = { CFENGINE_TEST_OVERRIDE_WORKDIR: join(folder, "work") };
  return () => timed(["cf-agent", "-K", "-f", join(folder, "policy.cf")], { env, wrapper });
}

/** Throws unless the work was done. Gives what a no-op must leave alone. */
function checked(root, files) {
  return files
    .map(({ path, content }) => {
      const { mode, ino, mtimeMs } = fs.statSync(root + path);
      if (fs.readFileSync(root + path, "utf8") !== content || (mode & 0o777) !== 0o640)
        throw new Error(`${path} is not as declared`);
      return `${ino} ${mtimeMs}`;
    })
    .join();
}

function round(prepare, files) {
  return inScratch((folder) => {
    const root = join(folder, "root");
    fs.mkdirSync(root);
    const apply = prepare(folder, root, files);
    const first = apply();
    const written = checked(root, files);
    const noOp = apply();
    if (checked(root, files) !== written) throw new Error("the second run wrote files");
    return { first, noOp };
  });
}

export function run() {
  const hasCfengine = spawnSync("cf-agent", ["--version"]).status === 0;
  if (!hasCfengine) console.log("CFEngine is not installed (Debian's cfengine3), so Lightfoot runs alone.");
  const tools = Object.entries({
    Lightfoot: prepareLightfoot,
    ...(hasCfengine && { CFEngine: prepareCfengine }),
  });
  const rows = SIZES.flatMap((count) => {
    const files = filesOf(count);
    // In turn, so that a busy moment slows both.
    const rounds = Array.from({ length: ROUNDS }, () => tools.map(([, prepare]) => round(prepare, files)));
    return tools.map(([tool], index) => {
      const own = rounds.map((each) => each[index]);
      const seconds = (name) => Number(median(own.map((each) => each[name].seconds)).toFixed(2));
      const peak = Math.max(...own.flatMap(({ first, noOp }) => [first.megabytes, noOp.megabytes]));
      return {
        files: count,
        tool,
        "first apply, s": seconds("first"),
        "no-op, s": seconds("noOp"),
        "peak MB": Math.round(peak),
      };
    });
  });
  console.table(rows);
}
