// Choosing, sending, caching and pruning the program and its Node.
import { execFileSync } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "../support/machine.ts";
import { standInSsh } from "../support/ssh.ts";
import { open, refusal, visit } from "./session-support.ts";

const TOOLS =
  "cat chmod flock getconf gzip head id mkdir mktemp mv readlink rm setsid sha256sum stat sync".split(" ");
const NODE = `#!/bin/sh\nexec '${process.execPath}' "$@"\n`;

const listed = (...path) => fs.readdirSync(join(...path));

/** A host with this processor, whose PATH has the usual tools, these scripts, and no other Node. */
function hostWith(processor, scripts = {}) {
  const outside = scratchFolder();
  const ssh = standInSsh({ cache: join(outside, "cache") });
  const bin = join(outside, "bin");
  fs.mkdirSync(bin, { mode: 0o755 });
  const uname = `#!/bin/sh\n[ "$1" = -s ] && echo Linux || echo ${processor}\n`;
  for (const [name, text] of Object.entries({ uname, ...scripts }))
    fs.writeFileSync(join(bin, name), text, { mode: 0o755 });
  const paths = execFileSync("sh", ["-c", 'for tool; do command -v "$tool"; done', "sh", ...TOOLS], {
    encoding: "utf8",
  });
  for (const [index, path] of paths.trim().split("\n").entries())
    if (!(TOOLS[index] in scripts)) fs.symlinkSync(path, join(bin, TOOLS[index]));
  ssh.setProfile("web", `PATH=${bin}`);
  return { ...ssh, bin, outside, env: { ...ssh.env, XDG_CACHE_HOME: outside } };
}

/** An archive laid out as Node's are, and a file of checksums that names it. */
function archiveFor(platform) {
  const folder = scratchFolder();
  const name = `node-v22.99.0-${platform}`;
  fs.mkdirSync(join(folder, name, "bin"), { recursive: true });
  fs.writeFileSync(join(folder, name, "README.md"), randomBytes(70_001));
  fs.writeFileSync(join(folder, name, "bin/node"), `${NODE}# ${randomBytes(40_000).toString("hex")}\n`);
  execFileSync("tar", ["-czf", `${name}.tar.gz`, `${name}/README.md`, `${name}/bin`], { cwd: folder });
  const bytes = fs.readFileSync(join(folder, `${name}.tar.gz`));
  const sha256 = createHash("sha256").update(bytes).digest("hex");
  fs.writeFileSync(join(folder, "SHASUMS256.txt"), `\ufeff${sha256}  ${name}.tar.gz\r\n`);
  const node = fs.readFileSync(join(folder, name, "bin/node"), "utf8");
  return { folder, bytes, sha256, node, checksums: join(folder, "SHASUMS256.txt") };
}

async function mirrorOf(bytes) {
  const asked = [];
  const server = createServer((request, response) => {
    asked.push(request.url);
    response.end(bytes);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  return { asked, url: `http://127.0.0.1:${server.address().port}/dist/` };
}

test("the machine's own Node is used, and from then on starts once for a session, with a code cache", async () => {
  const counting = `#!/bin/sh\necho >>"$0.starts"\nexec '${process.execPath}' "$@"\n`;
  const ssh = hostWith("ppc64le", { node: counting });
  expect(await refusal(open(ssh.env, "web", { mayInstall: false }))).toMatch(/^NotInstalled/);
  expect(fs.existsSync(ssh.cache)).toBe(false);
  expect(await visit(ssh.env, "web")).toEqual([]);
  const program = join(ssh.cache, "programs", listed(ssh.cache, "programs")[0]);
  const madeAt = fs.statSync(join(program, "main.cache")).ctimeMs;
  fs.rmSync(join(ssh.bin, "node.starts"));
  await visit(ssh.env, "web");
  expect(fs.readFileSync(join(ssh.bin, "node.starts"), "utf8")).toBe("\n");
  expect(fs.statSync(join(program, "main.cache")).ctimeMs).toBe(madeAt);

  // A damaged program is sent again.
  fs.rmSync(join(program, "main.cjs"));
  await visit(ssh.env, "web");

  // A Node that others can replace is not even asked for its version.
  fs.rmSync(join(ssh.bin, "node.starts"));
  fs.chmodSync(ssh.bin, 0o777);
  expect(await refusal(open(ssh.env, "web"))).toMatch(
    /^NoRuntime: .*none is known for linux-ppc64le; install Node/,
  );
  expect(fs.existsSync(join(ssh.bin, "node.starts"))).toBe(false);
});

test("for another processor, Node is fetched once from the mirror, and two senders share a cache", async () => {
  const archive = archiveFor("linux-s390x");
  const mirror = await mirrorOf(archive.bytes);
  const ssh = hostWith("s390x", { node: "#!/bin/sh\nexit 1\n" });
  const env = { ...ssh.env, LIGHTFOOT_NODE_MIRROR: mirror.url, LIGHTFOOT_NODE_CHECKSUMS: archive.checksums };
  const notices = await Promise.all([visit(env, "web"), visit(env, "web")]);
  expect(notices.flat()).toContain(
    "It has no Node that will do, so Node 22.99.0 for linux-s390x is sent (1 MB, once).",
  );
  expect(mirror.asked).toEqual(["/dist/v22.99.0/node-v22.99.0-linux-s390x.tar.gz"]);
  expect(fs.readFileSync(join(ssh.cache, "runtimes", archive.sha256, "node"), "utf8")).toBe(archive.node);
  expect(listed(ssh.cache, "tmp")).toEqual([]);

  // A new program finds the runtime that is there.
  fs.rmSync(join(ssh.cache, "programs"), { recursive: true });
  expect(await visit(env, "web")).toEqual([]);
});

test("an archive without the pinned checksum is neither sent nor kept", async () => {
  const mirror = await mirrorOf(archiveFor("linux-arm64").bytes);
  // For this computer's own processor, nothing would be fetched.
  const ssh = hostWith(process.arch === "arm64" ? "x86_64" : "aarch64");
  expect(await refusal(open({ ...ssh.env, LIGHTFOOT_NODE_MIRROR: mirror.url }, "web"))).toMatch(
    /^NoRuntime: node-v22[\d.]+-linux-\w+\.tar\.gz from .* does not have the pinned checksum/,
  );
  expect(listed(ssh.outside)).toEqual(["bin"]);
});

test("what is cut short or damaged on its way is not stored, and neither is anything in a folder that others can write", async () => {
  const archive = archiveFor("linux-riscv64");
  const ssh = hostWith("riscv64", { gzip: "#!/bin/sh\n" });
  const env = {
    ...ssh.env,
    LIGHTFOOT_NODE_MIRROR: archive.folder,
    LIGHTFOOT_NODE_CHECKSUMS: archive.checksums,
  };
  const gzip = execFileSync("sh", ["-c", "command -v gzip"], { encoding: "utf8" }).trim();
  for (const [script, message] of [
    [`head -c 1000 | ${gzip} -d`, /^NoRuntime: cannot store what was sent/],
    [`${gzip} -d; echo`, /^NoRuntime: what was sent arrived damaged/],
  ]) {
    fs.writeFileSync(join(ssh.bin, "gzip"), `#!/bin/sh\n${script}\n`);
    expect(await refusal(open(env, "web"))).toMatch(message);
    expect([...listed(ssh.cache, "runtimes"), ...listed(ssh.cache, "tmp")]).toEqual([]);
  }
  fs.chmodSync(ssh.cache, 0o777);
  expect(await refusal(open(env, "web"))).toMatch(/^NoRuntime: another user can write to .*cache/);
});

test("what has not been used for a week is pruned, unless a unit or a kept program needs it", async () => {
  const ssh = hostWith("ppc64le", { node: NODE });
  const plant = (path, text, days) => {
    fs.mkdirSync(join(ssh.cache, path), { recursive: true, mode: 0o755 });
    fs.writeFileSync(join(ssh.cache, path, "node"), text);
    const then = new Date(Date.now() - days * 86_400_000);
    fs.utimesSync(join(ssh.cache, path), then, then);
  };
  for (const [name, days] of Object.entries({ stale: 8, recent: 6, booting: 8 })) {
    plant(`programs/p-${name}`, `${ssh.cache}/runtimes/r-${name}/node\n`, days);
    plant(`runtimes/r-${name}`, "", 100);
  }
  plant("tmp/cut-off", "", 8);
  const unit = `[Service]\nExecStart=/usr/bin/node ${ssh.cache}/programs/p-booting/lightfoot.cjs resume\n`;
  ssh.machine("web").write("/etc/systemd/system/lightfoot-resume.service", unit);
  await visit(ssh.env, "web");
  expect(listed(ssh.cache, "programs")).toEqual([
    expect.stringMatching(/^[0-9a-f]{64}$/),
    "p-booting",
    "p-recent",
  ]);
  expect(listed(ssh.cache, "runtimes")).toEqual(["r-booting", "r-recent"]);
  expect(listed(ssh.cache, "tmp")).toEqual([]);
});
