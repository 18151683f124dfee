import * as z from "zod";
import { PRESENT } from "#model/setting.ts";
import { converted, entry, flag, Refusal, word } from "./fields.ts";
import type { Kind } from "./kind.ts";

interface PackageEntry {
  name: string;
  version?: string;
  state?: "present" | "absent";
  hold?: boolean;
  purge?: boolean;
}

/** To apt a last `-` means "remove", and to dnf a name that ends in `.rpm` is a file. */
function parseName(name: string): string | Refusal {
  if (/^[A-Za-z0-9][\w+.-]{0,199}(:[a-z0-9-]{1,30})?$/.test(name) && !/(-|\.rpm)(:|$)/.test(name))
    return name;
  return new Refusal(
    "must be one package's name: letters, digits and + . _ -, with no - at either end",
    "Give each package an entry of its own, and its version in version.",
  );
}

function parseVersion(version: string): string | Refusal {
  if (/^[A-Za-z0-9][\w+.:~^-]{0,199}$/.test(version) && !version.endsWith("-")) return version;
  return new Refusal("must be one exact version, such as 4.3-2+deb12u1", "For any version, leave it out.");
}

export const packages: Kind<PackageEntry> = {
  description: "Packages to install or remove.",
  identity: "name",
  bare: true,
  schema: () =>
    entry({
      name: converted(z.string(), parseName).describe(
        "One real package, as apt or dnf names it: not a pattern, file, group or virtual package.",
      ),
      version: converted(word(), parseVersion)
        .optional()
        .describe(
          "The exact version. For dnf, the epoch and release may be left out. Without it any version will do, and none is upgraded.",
        ),
      state: z.enum(["present", "absent"]).optional().describe("With `absent`, it is removed."),
      hold: flag()
        .optional()
        .describe("Keeps other tools from upgrading or removing it, with `apt-mark` or `dnf versionlock`."),
      purge: flag()
        .optional()
        .describe("With `state: absent`, its configuration goes too, and whatever its script deletes."),
    }),
  check({ version, state, hold, purge }, refuse) {
    if (state === "absent" && hold)
      refuse(["hold"], "cannot be given with state: absent", "Remove one of the two.");
    if (state !== "absent" && purge) refuse(["purge"], "needs state: absent", "Add that, or remove purge.");
    if (state === "absent" && version !== undefined)
      refuse(["version"], "cannot be given with state: absent", "Remove one of the two.");
  },
  lower({ name, version, state, hold, purge }, lowering) {
    const claim = { primitive: "setting", origin: lowering.origin } as const;
    const setting = { type: "package", name } as const;
    lowering.claim({ ...claim, setting, value: state === "absent" ? undefined : PRESENT });
    if (version !== undefined)
      lowering.claim({ ...claim, setting: { ...setting, field: "version" }, value: version });
    if (hold) lowering.claim({ ...claim, setting: { ...setting, field: "hold" }, value: PRESENT });
    if (purge) lowering.claim({ ...claim, setting: { ...setting, field: "purge" }, value: undefined });
  },
};
