// V8 compiles a function when it first runs, so the cache is taken after a small apply in a scratch folder.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";

const out = process.argv[2];
const launcher = join(out, "lightfoot.cjs");
const { load, codeCaches } = createRequire(import.meta.url)(launcher);
const { main } = load("main.cjs");
const scratch = mkdtempSync(join(tmpdir(), "lightfoot-warm-"));
const [root, documents] = [join(scratch, "root"), join(scratch, "module.yaml")];
const moduleWith = (port) => `apiVersion: lightfoot.dev/v1
kind: Module
metadata: {name: app}
spec:
  packages: [{name: app}]
  users: [{name: root, shell: /bin/sh, sshAuthorizedKeys: [ssh-ed25519 AAAA]}]
  files:
    - path: /etc/app/app.conf
      mode: "0644"
      content: |
        port = ${port}
  edits: [{path: /etc/app/app.json, set: {port: ${port}}}]
  services: [{name: app, unit: "[Service]\\nExecStart=/bin/app\\n", reads: [{path: /etc/app}]}]
`;

try {
  mkdirSync(root);
  process.setMaxListeners(0);
  for (const [port, command] of [
    [1, "apply"],
    [2, "plan"],
    [2, "apply"],
    [2, "apply"],
  ]) {
    writeFileSync(documents, moduleWith(port));
    if ((await main([command, "-f", documents, "--root", root])) !== 0) throw new Error(`${command} failed`);
  }
  for (const words of [["apply", "--json"], ["status"]]) await main([...words, "--root", root]);
  for (const [name, cache] of codeCaches()) writeFileSync(join(out, name), cache);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
