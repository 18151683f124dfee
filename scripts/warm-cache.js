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
const recipeAndUser = `apiVersion: lightfoot.dev/v1
kind: Recipe
metadata: {name: site}
spec:
  parameters: {name: {type: string}, tls: {type: boolean, default: true}}
  files: [{when: params.tls, path: "/etc/{{ params.name }}", content: "{{ params.name | upcase }}\\n"}]
---
apiVersion: lightfoot.dev/v1
kind: Module
metadata: {name: sites}
spec:
  use: [{recipe: site, forEach: [a, b], with: {name: "{{ item }}"}}]
`;

try {
  mkdirSync(root);
  process.setMaxListeners(0);
  for (const [text, command] of [
    [moduleWith(1), "apply"],
    [moduleWith(2), "plan"],
    [moduleWith(2), "apply"],
    [moduleWith(2), "apply"],
    [recipeAndUser, "apply"],
  ]) {
    writeFileSync(documents, text);
    if ((await main([command, "-f", documents, "--root", root])) !== 0) throw new Error(`${command} failed`);
  }
  for (const words of [["apply", "--json"], ["status"]]) await main([...words, "--root", root]);
  for (const [name, cache] of codeCaches()) writeFileSync(join(out, name), cache);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
