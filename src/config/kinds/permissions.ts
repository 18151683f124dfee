import * as z from "zod";
import type { Permissions } from "#model/claim.ts";
import { once } from "#model/once.ts";
import { converted, Refusal } from "./fields.ts";

const MAX_MODE = 0o7777;
export const MAX_ID = 2 ** 32 - 2;

/** The owner can read, each class can do no more than the one before, and nobody writes without reading. */
function isUsual(mode: number): boolean {
  const [owner, group, other] = [(mode >> 6) & 7, (mode >> 3) & 7, mode & 7];
  const writesBlind = [group, other].some((bits) => (bits & 6) === 2);
  return owner >= 4 && (group & ~owner) === 0 && (other & ~group) === 0 && !writesBlind;
}

/**
 * Guesses whether a number is octal that lacks its zero. `644` is such a mistake, while `420` is how kubectl and
 * Ignition write 0644. `511` could be either, and is taken as their 0777.
 */
function looksLikeOctal(mode: number): boolean {
  if (mode === 0 || mode === 0o777 || !/^[0-7]{1,4}$/.test(String(mode))) return false;
  return isUsual(Number.parseInt(String(mode), 8)) || !isUsual(mode);
}

export function parseMode(mode: string | number): number | Refusal {
  if (typeof mode === "string") {
    const digits = /^(?:0o|0)?([0-7]{3,4})$/.exec(mode)?.[1];
    if (digits !== undefined) return Number.parseInt(digits, 8);
  } else if (looksLikeOctal(mode)) {
    return new Refusal("looks like octal without its leading zero", `Write "0${mode}", with the quotes.`);
  } else if (Number.isInteger(mode) && mode >= 0 && mode <= MAX_MODE) {
    return mode;
  }
  return new Refusal("must be three or four octal digits", 'Write it like "0644".');
}

function parseAccount(account: string | number): string | number | Refusal {
  if (/^\d+$/.test(String(account)) && Number(account) <= MAX_ID) return Number(account);
  if (typeof account === "string" && /^[^\s:/\p{Cc}-][^:/\p{Cc}]{0,254}$/u.test(account)) return account;
  return new Refusal("must be one name or numeric id", "Give the user in owner and the group in group.");
}

type PermissionFields = { [Field in keyof Permissions]-?: z.ZodOptional<z.ZodType<Permissions[Field]>> };

export const permissionFields = once((): PermissionFields => {
  const textOrNumber = z.union([z.string(), z.number()]);
  const account = converted(textOrNumber, parseAccount).optional();
  return {
    mode: converted(textOrNumber, parseMode)
      .optional()
      .describe(
        'Permission bits, such as `"0644"`. If you leave it out, what exists keeps its own, and a new file gets `0644`, or `0600` if the entry is sensitive.',
      ),
    owner: account.describe("The user's name or id."),
    group: account.describe("The group's name or id."),
  };
});

/** Copies the permissions that were given, and leaves out the other keys. */
export function permissionsOf({ mode, owner, group }: Permissions): Permissions {
  const permissions: Permissions = {};
  if (mode !== undefined) permissions.mode = mode;
  if (owner !== undefined) permissions.owner = owner;
  if (group !== undefined) permissions.group = group;
  return permissions;
}
