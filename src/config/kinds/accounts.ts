import * as z from "zod";
import { once } from "#model/once.ts";
import { PRESENT, USER_FIELDS, type Setting } from "#model/setting.ts";
import { converted, entry, flag, normalisePath, Refusal, word } from "./fields.ts";
import type { Kind } from "./kind.ts";
import { MAX_ID } from "./permissions.ts";

interface GroupEntry {
  name: string;
  gid?: string;
  system?: boolean;
}

function parseAccountName(name: string): string | Refusal {
  if (/^\w[\w.@-]{0,31}$/.test(name) && !/^\d+$/.test(name)) return name;
  return new Refusal(
    "must be up to 32 letters, digits and _ . @ -, not only digits, and not start with . @ or -",
  );
}

function parseId(id: string): string | Refusal {
  if (/^(0|[1-9]\d*)$/.test(id) && Number(id) <= MAX_ID) return id;
  return new Refusal(`must be a whole number from 0 to ${MAX_ID}`);
}

export const accountName = once((): z.ZodType<string> => converted(z.string(), parseAccountName));

export const groups: Kind<GroupEntry> = {
  description: "Groups of users.",
  identity: "name",
  schema: () =>
    entry({
      name: accountName().describe(
        "Up to 32 letters, digits, `_`, `.`, `@` and `-`. The group is made if it is missing.",
      ),
      gid: converted(word(), parseId).optional().describe("Its numeric id."),
      system: flag().optional().describe("If it has to be made, it gets an id from the system's range."),
    }),
  lower({ name, gid, system }, lowering) {
    const claim = { primitive: "setting", origin: lowering.origin } as const;
    const setting = { type: "group", name } as const;
    lowering.claim({ ...claim, setting, value: PRESENT, system });
    if (gid !== undefined) lowering.claim({ ...claim, setting: { ...setting, field: "gid" }, value: gid });
  },
};

interface UserEntry extends Partial<Record<(typeof USER_FIELDS)[number], string>> {
  name: string;
  state?: "present" | "absent";
  system?: boolean;
  groups?: string[];
  sshAuthorizedKeys?: string[];
  exclusiveKeys?: boolean;
}

const LISTS = ["groups", "sshAuthorizedKeys"] as const;
const MAX_KEY_LENGTH = 16_384;

function parseField(text: string): string | Refusal {
  return /^[^:\p{Cc}]{0,1024}$/u.test(text) ? text : new Refusal("must be one short line, with no ':'");
}

function parsePath(text: string): string | Refusal {
  const path = normalisePath(text);
  return path instanceof Refusal ? path : parseField(path);
}

/** Refuses a plain password: it would be stored as if it were a hash, and nobody could log in with it. */
function parseHash(written: string): string | Refusal {
  const hash = written.trim();
  if (/^(?:[!*]+|!*\$[^\s:\p{Cc}]{1,500})$/u.test(hash)) return hash;
  return new Refusal(
    'must be a hash as /etc/shadow holds it, or "!" for no password',
    "Make one with: openssl passwd -6",
  );
}

/** A key that was read from a file ends in a line break. */
function parseKey(written: string): string | Refusal {
  const line = written.trim();
  if (line.includes("PRIVATE KEY-----"))
    return new Refusal("holds a private key", "Give the .pub file's line.");
  if (/[^\P{Cc}\t]/u.test(line))
    return new Refusal("must be one line", "Give each key as an item of its own.");
  if (line.length <= MAX_KEY_LENGTH && /^[^#].*\s\S/.test(line)) return line;
  return new Refusal('must be a line of authorized_keys, such as "ssh-ed25519 AAAA... name"');
}

export const users: Kind<UserEntry> = {
  description: "Accounts, with their groups and SSH keys. A field that you leave out is left alone.",
  identity: "name",
  schema() {
    const path = converted(z.string(), parsePath).optional();
    const group = converted(word(), (text) => (/^\d+$/.test(text) ? parseId : parseAccountName)(text));
    return entry({
      name: accountName().describe(
        "Up to 32 letters, digits, `_`, `.`, `@` and `-`. The user is made if it is missing.",
      ),
      state: z
        .enum(["present", "absent"])
        .optional()
        .describe("With `absent`, it is deleted, and the entry takes no other field. Its home stays."),
      uid: converted(word(), parseId).optional().describe("Its numeric id."),
      primaryGroup: group
        .optional()
        .describe("A group's name or id. Without it, a new user gets a group of its own name."),
      groups: z
        .array(accountName())
        .optional()
        .describe(
          "Groups that it is in. Each must exist, be declared, or come with a package of the module. Other memberships are left alone, and one that is taken out of the list is revoked.",
        ),
      home: path.describe("Its home folder. A new one is made for the user, and no files are moved."),
      shell: path.describe("Its login shell."),
      comment: converted(word(), parseField).optional().describe("Its full name."),
      passwordHash: converted(z.string(), parseHash)
        .optional()
        .describe('As `/etc/shadow` holds it: from `openssl passwd -6`, or `"!"` for no password.'),
      system: flag().optional().describe("If it has to be made, it is a system account."),
      sshAuthorizedKeys: z
        .array(converted(z.string(), parseKey))
        .optional()
        .describe(
          "Lines of its `~/.ssh/authorized_keys`, options and all. Other keys are left alone, and one that is taken out of the list is revoked.",
        ),
      exclusiveKeys: flag()
        .optional()
        .describe("Removes every key of the user that no module declares. Needs `sshAuthorizedKeys`."),
    });
  },
  check(user, refuse) {
    if (user.exclusiveKeys && !user.sshAuthorizedKeys)
      refuse(
        ["exclusiveKeys"],
        "needs sshAuthorizedKeys",
        "To remove all of the user's keys, write sshAuthorizedKeys: [].",
      );
    if (user.state !== "absent") return;
    if (user.name === "root") refuse(["state"], "cannot be absent for root");
    for (const field of [...USER_FIELDS, ...LISTS, "system"] as const)
      if (user[field] !== undefined)
        refuse([field], "cannot be given with state: absent", "Remove one of the two.");
  },
  lower(user, lowering) {
    const { name, state, system } = user;
    const claim = (part: Pick<Setting, "field" | "item">, value: string | undefined): void =>
      lowering.claim({
        primitive: "setting",
        origin: part.field === "passwordHash" ? { ...lowering.origin, sensitive: true } : lowering.origin,
        setting: { type: "user", name, ...part },
        value,
        system,
      });
    claim({}, state === "absent" ? undefined : PRESENT);
    for (const field of USER_FIELDS) if (user[field] !== undefined) claim({ field }, user[field]);
    for (const field of LISTS) for (const item of user[field] ?? []) claim({ field, item }, PRESENT);
    if (user.exclusiveKeys) claim({ field: "exclusiveKeys" }, PRESENT);
  },
};
