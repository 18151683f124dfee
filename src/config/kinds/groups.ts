import * as z from "zod";
import { once } from "../../model/once.ts";
import { PRESENT } from "../../model/setting.ts";
import { converted, entry, flag, Refusal, word } from "./fields.ts";
import type { Kind } from "./kind.ts";
import { MAX_ID } from "./permissions.ts";

interface GroupEntry {
  name: string;
  gid?: string;
  system?: boolean;
}

export function parseAccountName(name: string): string | Refusal {
  if (/^\w[\w.@-]{0,31}$/.test(name) && !/^\d+$/.test(name)) return name;
  return new Refusal(
    "must be up to 32 letters, digits and _ . @ -, not only digits, and not start with . @ or -",
  );
}

export function parseId(id: string): string | Refusal {
  if (/^(0|[1-9]\d*)$/.test(id) && Number(id) <= MAX_ID) return id;
  return new Refusal(`must be a whole number from 0 to ${MAX_ID}`);
}

export const accountName = once((): z.ZodType<string> => converted(z.string(), parseAccountName));

export const groups: Kind<GroupEntry> = {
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
