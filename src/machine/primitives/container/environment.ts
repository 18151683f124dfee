import { openShared } from "#formats/index.ts";
import type { Bytes } from "#model/bytes.ts";
import type { ContainerSpec } from "#model/container.ts";
import { Failure } from "#model/diagnostic.ts";
import { explained } from "../disk/shared-edit.ts";

/**
 * The variables that a container is made with: each env file over the one before, and `environment` over
 * them all. `readFile` gives a file as it will be after our writes, or undefined where there is none.
 */
export function environmentOf(
  spec: ContainerSpec,
  readFile: (path: string) => Bytes | undefined,
): Record<string, string> {
  const variables = new Map<string, string>();
  for (const { path, required } of spec.envFiles ?? []) {
    const bytes = readFile(path);
    if (bytes === undefined && required) {
      throw new Failure("EnvFileMissing", `${path}, an env_file of container ${spec.name}, does not exist`);
    }
    if (bytes === undefined) continue;
    const file = explained(path, "EnvFileInvalid", () => openShared("docker-env", bytes));
    for (const name of file.topKeys()) {
      const value = file.read({ type: "key", path: [name] });
      // A name with no value is ignored. It asks for the caller's variable, which differs between a terminal and the agent.
      if (typeof value === "string") variables.set(name, value);
    }
  }
  return { ...Object.fromEntries(variables), ...spec.environment };
}
