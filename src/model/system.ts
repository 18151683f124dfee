// What the machine tells of its settings, and what it takes to change one.
import type { Failure } from "./diagnostic.ts";
import type { Setting, SettingField } from "./setting.ts";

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
  /** For a kernel argument: the running kernel is not as it will be. */
  reboots?: boolean;
  /** For a command that has not changed: why it runs again. */
  because?: string;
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
  if (type === "package") return "packages";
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
