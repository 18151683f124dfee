// Usage: node test/released/record-keys.js PROGRAM >test/released/COMMIT-keys.json
// Records a machine on which a released build owns authorized keys, some of which were there before it.
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { printMachineAfter } from "./print-machine.js";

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
printMachineAfter(process.argv[2], root, input);
