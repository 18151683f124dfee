import { bytesOfText } from "#model/bytes.ts";
import { Failure } from "#model/diagnostic.ts";
import { sysctlPath, sysctlValue, type SettingState } from "#model/setting.ts";
import { errorCode } from "#os/errors.ts";
import type { Files } from "../../../host/files.ts";

const MAX_BYTES = 60_000;

const CAUSES: Record<string, string> = {
  EINVAL: "the kernel refuses the value",
  EROFS: "/proc/sys is read-only here, as in a container",
  EACCES: "it is not permitted",
  EPERM: "it is not permitted",
};

export function readSysctl(files: Files, name: string): SettingState {
  const path = sysctlPath(name);
  if (files.stat(path)?.type !== "file")
    throw new Failure(
      "UnknownSysctl",
      `this kernel has no ${name}; check the name, or load the module that has it`,
    );
  return { value: sysctlValue(refusable(`read sysctl ${name}`, () => files.read(path, MAX_BYTES))) };
}

export function writeSysctl(files: Files, name: string, value: string): void {
  refusable(`set sysctl ${name}`, () => files.append(sysctlPath(name), bytesOfText(`${value}\n`)));
}

function refusable<T>(deed: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    const code = errorCode(error);
    if (code === undefined) throw error;
    throw new Failure("SysctlRefused", `cannot ${deed}: ${CAUSES[code] ?? "the kernel refused"} (${code})`);
  }
}
