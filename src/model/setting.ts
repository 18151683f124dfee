import type { Address, Resource } from "./address.ts";
import type { Failure } from "./diagnostic.ts";

/** One fact about the machine that is no file of ours: a package, an account, a field of either, a kernel setting. */
export interface Setting {
  type: "package" | "group" | "user" | "sysctl" | "kernelArgument" | "command" | "directory";
  name: string;
  /** Without one, the fact is that the thing is there at all. */
  field?: SettingField;
  /** Where the field is a list, whose items are owned one by one. */
  item?: string;
}

export const USER_FIELDS = ["uid", "primaryGroup", "home", "shell", "comment", "passwordHash"] as const;

export type SettingField =
  | (typeof USER_FIELDS)[number]
  | "groups"
  | "sshAuthorizedKeys"
  | "gid"
  | "version"
  | "hold"
  | "purge"
  | "exclusiveKeys"
  | "exclusive";

/** The value of a setting that is only there or not. One that is not there has no value. */
export const PRESENT = "present";

/** The home of accounts that have none. They all share it, so it must never be made. */
export const NO_HOME = "/nonexistent";

/** The files of `~/.ssh` that sshd takes keys from by default. */
export const KEY_FILES = ["authorized_keys", "authorized_keys2"] as const;

/** Sorts after 99-sysctl.conf, by which distributions read /etc/sysctl.conf. */
export const SYSCTL_FILE = "/etc/sysctl.d/99-zz-lightfoot.conf";

export const KERNEL_COMMAND_LINE = "/proc/cmdline";

/** The consumer of the kernel's arguments. No service can have this name. */
export const KERNEL = "the kernel";

/** Stored in the ledger, so it must never change. */
export function settingId({ type, name, field, item }: Setting): Address<Setting["type"]> {
  return `${type}:${name}${field === undefined ? "" : `#${field}`}${item === undefined ? "" : `=${item}`}`;
}

/** Whether it only says that what nobody declares must go. Claims on those strays do the work. */
export function isExclusivity({ field }: Setting): boolean {
  return field === "exclusive" || field === "exclusiveKeys";
}

/** A command's name is its module's own, so the ledger knows it as `MODULE/NAME`. */
export function resourceOfSetting({ type, name }: Pick<Setting, "type" | "name">): Resource {
  return `${type}:${type === "command" ? name.slice(name.indexOf("/") + 1) : name}`;
}

/** `package:nginx` as words. */
export function spelledOut(resource: string): string {
  return resource.replace(":", " ").replace(/^kernelArgument/, "kernel argument");
}

/** For a sentence. It never holds a value, and names no group of an entry that read a secret. */
export function describeSetting(setting: Setting, sensitive = false): string {
  const { type, field, item } = setting;
  const thing = spelledOut(resourceOfSetting(setting));
  if (field === "groups")
    return sensitive ? `a membership of ${thing}` : `the membership of ${thing} in ${item}`;
  if (field === "purge") return `the configuration of ${thing}`;
  return field === undefined || type === "command" ? thing : `the ${field} of ${thing}`;
}

/** The file in which the system keeps it, where there is one to ask about. */
export function placeOfSetting(
  setting: Setting,
  sensitive: boolean,
): { path: string; key?: string } | undefined {
  const { type, name, field } = setting;
  if (type === "directory") return { path: name, key: "all that nobody declares in it" };
  if (type === "sysctl") return { path: sysctlPath(name) };
  if (type === "package" || type === "command" || field === "sshAuthorizedKeys" || field === "exclusiveKeys")
    return undefined;
  const database =
    type === "group" || field === "groups" ? "group" : field === "passwordHash" ? "shadow" : "passwd";
  return {
    path: type === "kernelArgument" ? KERNEL_COMMAND_LINE : `/etc/${database}`,
    key: describeSetting(setting, sensitive),
  };
}

/** With dots between its parts. As in sysctl.d(5), a slash then stands for a dot inside one. */
export function sysctlName(written: string): string {
  return /^[^./]*\//.test(written) ? swapSeparators(written) : written;
}

export function sysctlPath(name: string): string {
  return `/proc/sys/${swapSeparators(name)}`;
}

/** The kernel prints tabs between the numbers that it was given with spaces. */
export function sysctlValue(text: string): string {
  return text.trim().replaceAll(/\s+/g, " ");
}

function swapSeparators(name: string): string {
  return name.replaceAll(/[./]/g, (separator) => (separator === "." ? "/" : "."));
}

export interface SettingState {
  /** Undefined where it is not there. */
  value: string | undefined;
  /** Other spellings of the same, such as a group's id beside its name. */
  aliases?: string[];
  /** A package that is neither installed nor removed, since a run of its manager was cut short or failed. */
  unsettled?: boolean;
  /** A package that came as a dependency, which the manager removes once nothing needs it. */
  automatic?: boolean;
  /** A membership that the user also has by its primary group, whatever the group's own line says. */
  primary?: boolean;
  /** For a package's `purge`. */
  remnants?: Remnants;
}

/** What a purge deletes, beyond what a removal does. */
export interface Remnants {
  files: string[];
  /** The folders with contents that the package's script may delete too. */
  data: string[];
}

/** The settings that modules name, as one plan sees them. */
export interface SettingsSeen {
  /** By id. Under `--root`, only what the folder's own account files tell. */
  states: ReadonlyMap<string, SettingState | Failure>;
  /** By module: what it would take to make its packages as declared. */
  transactions: ReadonlyMap<string, Transaction>;
}

export interface PackageChange {
  name: string;
  /** A downgrade is an `upgrade` too. `configure` finishes what an earlier run left half done. */
  action: "install" | "upgrade" | "remove" | "configure";
  version?: string;
}

export interface Transaction {
  /** Every change, also to dependencies. Each but an `install` lists the units that the package has installed. */
  changes: (PackageChange & { units: string[] })[];
  /** The manager's error, if it cannot do this with its current package lists. */
  refusal?: string;
}

export interface SettingOperation {
  type: "setting";
  setting: Setting;
  before: string | undefined;
  after: string | undefined;
  /** For an account that is made: all that is declared of it, but for its lists and its password. */
  account?: NewAccount;
  /** The home changes to a path that does not exist yet, and usermod does not create it. */
  makesHome?: boolean;
  /** For a package: the whole of its module's transaction. */
  transaction?: Transaction;
  /** For a package that is as declared: it only has to be marked as wanted for its own sake. */
  marks?: boolean;
  /** For a package: our own hold must be lifted while it changes. */
  isHeld?: boolean;
  remnants?: Remnants;
  /** For a kernel argument: the running kernel is not as it will be. */
  reboots?: boolean;
  /** For a command that has not changed: why it runs again. */
  because?: string;
  /** For a command with a check: it is known to fail, or earlier work may yet change its answer. */
  check?: "fails" | "undecided";
  /** For a command: it runs only if an earlier one does change what it reads. */
  ifWritten?: boolean;
  /** For a command with `found`: it may overwrite what that finds. */
  takes?: boolean;
  /** Its entry read a secret. */
  sensitive?: boolean;
}

export type NewAccount = Partial<Record<SettingField, string>> & { system?: boolean; hasHome?: boolean };

export function isAs(state: SettingState | Failure | undefined, value: string | undefined): boolean {
  if (state === undefined || !("value" in state) || state.unsettled) return false;
  return state.value === value || (value !== undefined && state.aliases?.includes(value) === true);
}

/**
 * Packages bring files, units and accounts, and accounts bring ids and homes. So each phase is applied on its own, and
 * the rest of the module is planned again afterwards. Neither phase is ever undone.
 */
export function phaseOf({ type, field }: Setting, after: string | undefined): Prerequisite | undefined {
  if (type === "package") return field === "hold" ? undefined : "packages";
  const givesId = field === undefined || field === "uid" || field === "gid";
  return (type === "user" || type === "group") && givesId && after !== undefined ? "accounts" : undefined;
}

export type Prerequisite = "packages" | "accounts";

export type BootLoaderName = "grub" | "grubby" | "rpm-ostree";

/** A quoted value may hold spaces. */
export function argumentsIn(commandLine: string): string[] {
  return commandLine.match(/(?:"[^"]*"|\S)+/g) ?? [];
}

export function keyOfArgument(argument: string): string {
  return argument.replace(/=.*/s, "");
}
