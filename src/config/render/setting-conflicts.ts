import type { Claim, SettingClaim } from "../../model/claim.ts";
import { describeSetting, settingId } from "../../model/setting.ts";
import type { Findings } from "./findings.ts";

export function checkSettings(claims: Claim[], findings: Findings): void {
  const firsts = new Map<string, SettingClaim>();
  for (const claim of claims) {
    // A sysctl is also a key of a file, whose conflicts are reported there.
    if (claim.primitive !== "setting" || claim.setting.type === "sysctl") continue;
    const first = firsts.get(settingId(claim.setting)) ?? claim;
    firsts.set(settingId(claim.setting), first);
    if (first.value === claim.value) continue;
    const how = first.value === undefined || claim.value === undefined ? "present and absent" : "in two ways";
    findings.conflict(
      first.origin,
      claim.origin,
      `${describeSetting(claim.setting)} is declared ${how}`,
      "Make them the same, or remove one.",
    );
  }
}
