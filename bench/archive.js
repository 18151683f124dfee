// A 1 GiB archive from a server on loopback: its install, and a run with nothing to do.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { PROGRAM, residentMegabytes } from "./measure.js";

const FILES = 2000;
const BYTES = 1024 ** 3;
const PACKERS = {
  "tar.gz": "tar -cf - app | gzip -1",
  "tar.zst": "tar -cf - app | zstd -1",
  zip: "zip -qr0 - app | cat",
};

const sh = (script, cwd) => execFileSync("sh", ["-ec", script], { cwd, encoding: "utf8" });

/** The process and its children. Each keeps its own peak, so their sum is an upper bound. */
function peakOf(pid) {
  try {
    const children = fs.readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g) ?? [];
    return children.reduce((sum, child) => sum + peakOf(child), residentMegabytes(pid, "VmHWM"));
  } catch {
    return 0;
  }
}

function readBy(pid) {
  try {
    return Number(/rchar: (\d+)/.exec(fs.readFileSync(`/proc/${pid}/io`, "utf8"))[1]);
  } catch {
    return 0;
  }
}

async function apply(root, document) {
  const env = { PATH: process.env.PATH };
  const began = performance.now();
  const child = spawn(process.execPath, [PROGRAM, "apply", "-f", "-", "--root", root], {
    env,
    stdio: ["pipe", "ignore", "inherit"],
  });
  child.stdin.end(JSON.stringify(document));
  const exited = once(child, "exit");
  let [megabytes, read] = [0, 0];
  for (; child.exitCode === null && child.signalCode === null; await sleep(10))
    [megabytes, read] = [Math.max(megabytes, peakOf(child.pid)), Math.max(read, readBy(child.pid))];
  if ((await exited)[0] !== 0) throw new Error("the apply failed");
  const seconds = Number(((performance.now() - began) / 1000).toFixed(1));
  return { seconds, "peak MB": Math.round(megabytes), "read MB": Math.round(read / 1e6) };
}

export async function run() {
  const folder = fs.mkdtempSync(join(tmpdir(), "lightfoot-bench-"));
  const archive = join(folder, "archive");
  let requests = 0;
  const server = createServer((_, response) => {
    requests++;
    fs.createReadStream(archive).pipe(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    // Half is one file, and half is many. Random bytes do not compress, so the download is as large as the tree.
    const half = `head -c ${BYTES / 2} /dev/urandom`;
    sh(
      `mkdir -p app/lib; ${half} > app/big; ${half} | split -a 3 -b ${Math.ceil(BYTES / 2 / FILES)} - app/lib/`,
      folder,
    );
    const rows = [];
    for (const format of process.env.BENCH_FORMATS?.split(",") ?? Object.keys(PACKERS)) {
      const root = join(folder, "root");
      fs.mkdirSync(root);
      const sha256 = sh(`${PACKERS[format]} > archive; sha256sum archive`, folder).slice(0, 64);
      const url = `http://127.0.0.1:${server.address().port}/`;
      const spec = { downloads: [{ path: "/opt/app", url, sha256, extract: { strip: 1 } }] };
      const document = { apiVersion: "lightfoot.dev/v1", kind: "Module", metadata: { name: "app" }, spec };
      const stamps = () => sh("find root/opt -printf '%i %C@\\n' | sha256sum", folder);
      requests = 0;
      rows.push({ format, run: "install", ...(await apply(root, document)), requests });
      sh("diff -r app root/opt/app", folder);
      const installed = stamps();
      requests = 0;
      rows.push({ format, run: "no-op", ...(await apply(root, document)), requests });
      if (requests > 0 || stamps() !== installed) throw new Error("the no-op fetched or unpacked it again");
      fs.rmSync(root, { recursive: true });
    }
    console.table(rows);
  } finally {
    server.close();
    fs.rmSync(folder, { recursive: true, force: true });
  }
}
