// Usage: node test/released/record-keys.js PROGRAM >test/released/COMMIT-keys.json
// Records a machine on which a released build owns authorized keys, some of which were there before it.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const root = fs.mkdtempSync(join(tmpdir(), "lightfoot-released-"));
const keysOf = (name, ...sshAuthorizedKeys) => ({
  apiVersion: "lightfoot.dev/v1",
  kind: "Module",
  metadata: { name },
  spec: { users: [{ name: "root", sshAuthorizedKeys }] },
});
const documents = [
  keysOf("people", "ssh-ed25519 FOUND one", "ssh-ed25519 ADDED two", "ssh-ed25519 TWICE ours"),
  keysOf("backup", 'restrict,command="backup" ssh-ed25519 BACKUP'),
];

fs.mkdirSync(join(root, "root/.ssh"), { recursive: true });
fs.writeFileSync(
  join(root, "root/.ssh/authorized_keys"),
  "ssh-ed25519 FOUND one\nssh-ed25519 TWICE theirs\nssh-ed25519 BACKUP\nssh-ed25519 OTHER\n",
);
const input = documents.map((document) => JSON.stringify(document)).join("\n---\n");
execFileSync(process.execPath, [process.argv[2], "apply", "-f", "-", "--root", root], { input });
const files = fs
  .readdirSync(root, { recursive: true })
  .filter((name) => fs.statSync(join(root, name)).isFile() && !name.endsWith("/lock"))
  .map((name) => [`/${name}`, fs.readFileSync(join(root, name), "utf8")]);
console.log(JSON.stringify(Object.fromEntries(files), undefined, 2));
fs.rmSync(root, { recursive: true });
