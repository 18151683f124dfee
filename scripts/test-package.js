// Uses the project as a newcomer would: `npm start` on a fresh clone, and an install from a tarball and from git.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const project = join(import.meta.dirname, "..");
const scratch = fs.mkdtempSync(join(tmpdir(), "lightfoot-package-"));
const run = (cwd, command, ...args) =>
  execFileSync(command, args, {
    cwd,
    encoding: "utf8",
    env: { ...process.env, TMPDIR: scratch },
    stdio: ["ignore", "pipe", "inherit"],
  });

/** These need each library that is loaded on demand. */
const DOCUMENTS = `apiVersion: lightfoot.dev/v1
kind: Module
metadata: {name: web}
spec:
  certificates: [{name: ca, isCA: true}]
  files: [{path: /etc/ca.crt, template: true, content: '{{ secrets.ca["tls.crt"] }}'}]
  edits: [{path: /etc/a.yaml, set: {a: 1}}, {path: /etc/a.toml, set: {a: 1}}]
`;

function installAndApply(name, source) {
  const folder = join(scratch, name);
  fs.mkdirSync(join(folder, "root"), { recursive: true });
  fs.writeFileSync(join(folder, "package.json"), "{}");
  fs.writeFileSync(join(folder, "web.yaml"), DOCUMENTS);
  run(folder, "npm", "install", "--no-audit", "--no-fund", source);
  run(folder, "node_modules/.bin/lightfoot", "apply", "-f", "web.yaml", "--root", "root");
  assert.match(fs.readFileSync(join(folder, "root/etc/ca.crt"), "utf8"), /^-----BEGIN CERTIFICATE-----/);
  assert.equal(fs.readFileSync(join(folder, "root/etc/a.toml"), "utf8"), "a = 1\n");
  assert.ok(fs.existsSync(join(folder, "node_modules/lightfoot/dist/page/page.js")));
  console.log(`ok  installed from ${name}, and applied`);
}

try {
  const clone = join(scratch, "clone");
  run(scratch, "git", "clone", "--quiet", project, clone);
  assert.match(run(clone, "npm", "start"), /Try next/);
  console.log("ok  npm start on a fresh clone");
  run(clone, "npm", "pack", "--silent", "--pack-destination", scratch);
  installAndApply(
    "tarball",
    join(
      scratch,
      fs.readdirSync(scratch).find((file) => file.endsWith(".tgz")),
    ),
  );
  installAndApply("git", `git+file://${clone}`);
} finally {
  fs.rmSync(scratch, { recursive: true, force: true });
}
