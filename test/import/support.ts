import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { parseAllDocuments } from "yaml";
import { lightfoot } from "../support/cli.ts";
import { asText } from "../support/documents.ts";
import { scratchFolder } from "../support/machine.ts";

export const ROLE = "machineconfiguration.openshift.io/role";

export const machineConfig = (name, config = {}, { role = "worker", version = "3.2.0", ...spec } = {}) => ({
  apiVersion: "machineconfiguration.openshift.io/v1",
  kind: "MachineConfig",
  metadata: { name, labels: { [ROLE]: role } },
  spec: { config: { ignition: { version }, ...config }, ...spec },
});

export const file = (path, source, more = {}) => ({ path, contents: { source }, ...more });
export const withFiles = (...files) => ({ storage: { files } });

/** Runs `import` in a folder called Shop that holds these files. The output is read as kubectl would, as YAML 1.1. */
export async function importIn(files, args, env = {}) {
  const folder = join(scratchFolder(), "Shop");
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), Buffer.isBuffer(content) ? content : asText(content), {
      mode: name.endsWith(".sh") ? 0o755 : 0o644,
    });
  }
  const result = await lightfoot(["import", ...args], { cwd: folder, env });
  const documents = parseAllDocuments(result.stdout, { version: "1.1" }).map((each) => each.toJS());
  const specs = Object.fromEntries(documents.map(({ metadata, spec }) => [metadata.name, spec]));
  return { ...result, folder, documents, specs };
}

export const importing = (documents, ...args) => importIn({ "in.yaml": documents }, ["in.yaml", ...args]);

export function accepted(result) {
  expect(result.code, result.stderr).toBe(0);
  return result;
}

/** The errors, each as `LINE: MESSAGE`. */
export function refusals({ code, stdout, stderr }) {
  expect({ code, stdout }, stderr).toEqual({ code: 2, stdout: "" });
  return Array.from(
    stderr.matchAll(/^(?:\S+?:(\d+):\d+: |\S+: )?error: (.*)/gm),
    ([, line = "", message]) => `${line}: ${message}`,
  );
}
