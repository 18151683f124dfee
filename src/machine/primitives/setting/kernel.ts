import type { PartClaim, SettingClaim } from "#model/claim.ts";
import { followed } from "#model/disk.ts";
import type { Part } from "#model/part.ts";
import { isAs, keyOfArgument, PRESENT, settingId, type Setting } from "#model/setting.ts";
import { bootLoaderOf, runningArguments } from "../disk/boot.ts";
import { partClaimId } from "../disk/shared-edit.ts";
import type { PlanDraft } from "../draft.ts";
import type { PlanInput } from "../input.ts";

/** It sorts last, since some images have a drop-in that replaces the whole command line. */
const GRUB_DROP_IN = "/etc/default/grub.d/zz-lightfoot.cfg";

export function isOnCommandLine({ observation }: PlanInput, { name }: Setting): boolean {
  return runningArguments(observation.disk).includes(name);
}

export function ownsGrubLine({ ledger, observation }: PlanInput, setting: Setting): boolean {
  if (setting.type !== "kernelArgument") return false;
  return ledger.claims.has(partClaimId(followed(observation.disk, GRUB_DROP_IN), lineOf(setting)));
}

/** With GRUB, each argument is a line of our drop-in, unless someone else gives it already. */
export function grubClaims(draft: PlanDraft, claims: readonly SettingClaim[]): PartClaim[] {
  const { input } = draft;
  const { disk, settings, live } = input.observation;
  const own = claims.filter(({ setting }) => setting.type === "kernelArgument");
  if (own.length > 0 && live) warnOfRivals(draft, own);
  if (own.length === 0 || bootLoaderOf(disk) !== "grub") return [];
  return own
    .filter(
      ({ setting }) =>
        ownsGrubLine(input, setting) || !isAs(settings?.states.get(settingId(setting)), PRESENT),
    )
    .map(({ origin, setting }) => ({
      primitive: "part",
      origin: { ...origin, sensitive: false },
      path: GRUB_DROP_IN,
      format: "text",
      part: lineOf(setting),
      value: true,
    }));
}

function lineOf({ name }: Setting): Part {
  return { type: "line", line: `GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX ${name}"` };
}

/** Some keys add up, such as `console`, so another value is no conflict. It may hold a secret, and is not shown. */
function warnOfRivals(draft: PlanDraft, claims: readonly SettingClaim[]): void {
  const { ledger, observation } = draft.input;
  const names = new Set(claims.map(({ setting }) => setting.name));
  const running = runningArguments(observation.disk);
  const theirs = running.filter(
    (name) => !names.has(name) && !ledger.claims.has(settingId({ type: "kernelArgument", name })),
  );
  for (const name of names) {
    if (!running.includes(name) && theirs.some((other) => keyOfArgument(other) === keyOfArgument(name)))
      draft.warn(
        `the kernel has another ${keyOfArgument(name)} already, which stays beside ${name}`,
        "Where the kernel heeds only one of them, take the other out of the boot loader's settings.",
      );
  }
}
