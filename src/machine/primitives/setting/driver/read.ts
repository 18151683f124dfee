import { Failure } from "#model/diagnostic.ts";
import { groupBy } from "#model/group-by.ts";
import { isAs, settingId, type Setting, type SettingOperation, type SettingState } from "#model/setting.ts";
import type { Host } from "../../../host/host.ts";
import { readAccounts } from "./accounts/files.ts";
import { readKernelArguments } from "./boot-loader.ts";
import { readPackages } from "./packages/managers.ts";
import { readSysctl } from "./sysctl.ts";

/** Asks the machine once, and can then tell each of the settings. */
type Reader = (host: Host, settings: readonly Setting[]) => Promise<(setting: Setting) => SettingState>;

const READERS: Partial<Record<Setting["type"], Reader>> = {
  package: readPackages,
  user: readAccounts,
  group: readAccounts,
  sysctl: ({ files }) => Promise.resolve(({ name }) => readSysctl(files, name)),
  kernelArgument: readKernelArguments,
};

/** By id. What cannot be read is a Failure, which concerns only the modules that name it. */
export async function readSettings(
  host: Host,
  settings: readonly Setting[],
): Promise<Map<string, SettingState | Failure>> {
  const states = new Map<string, SettingState | Failure>();
  const read = async ([reader, own]: [Reader | undefined, Setting[]]): Promise<void> => {
    const tell = await reader?.(host, own).catch(asFailure);
    if (tell === undefined) return;
    for (const setting of own) {
      try {
        states.set(settingId(setting), tell instanceof Failure ? tell : tell(setting));
      } catch (error) {
        states.set(settingId(setting), asFailure(error));
      }
    }
  };
  await Promise.all([...groupBy(settings, ({ type }) => READERS[type])].map(read));
  return states;
}

/** Those whose setting the machine has as they would leave it. */
export async function alreadyMet(
  host: Host,
  operations: readonly SettingOperation[],
): Promise<SettingOperation[]> {
  const states = await readSettings(
    host,
    operations.map(({ setting }) => setting),
  );
  return operations.filter(({ setting, after }) => isAs(states.get(settingId(setting)), after));
}

export async function readSetting(host: Host, setting: Setting): Promise<SettingState> {
  const state = (await readSettings(host, [setting])).get(settingId(setting));
  if (state instanceof Failure) throw state;
  return state ?? { value: undefined };
}

export function asFailure(error: unknown): Failure {
  if (error instanceof Failure) return error;
  throw error;
}
