// To take an entry out does not always take its thing away, and a plan must say so.
import { describeKey } from "../../../formats/authorized-keys.ts";
import { describePart } from "../../../formats/index.ts";
import type { ClaimRecord, PartRecord, SettingRecord } from "../../../model/ledger.ts";
import { satisfies } from "../../../model/node.ts";
import { describeSetting, settingId } from "../../../model/setting.ts";
import { altersMachine, type Staying, type Step } from "../../../model/step.ts";
import { isAs } from "../../../model/system.ts";
import { NO_PART } from "../disk/shared-edit.ts";
import type { Draft } from "../draft.ts";
import { keyOf } from "./keys/revoked-keys.ts";

const WAS_FIRST = "it was there first";

/** Marks each step that lets go of something which stays as it was declared. */
export function markStaying(draft: Draft): void {
  const { ledger, decisions } = draft.input;
  for (const step of draft.steps) {
    const isPassedOn = step.record ?? step.heirs ?? step.with;
    if (isPassedOn || altersMachine(step) || decisions.keep.includes(step.module)) continue;
    const record = ledger.claims.get(step.id)?.record;
    const staying = record && stayingOf(draft, step, record);
    if (staying) step.staying = staying;
  }
}

function stayingOf(draft: Draft, step: Step, record: ClaimRecord): Staying | undefined {
  switch (record.primitive) {
    case "path": {
      const { path, original, wrote } = record;
      const stays = original ? step.verdict === "giveBack" && satisfies(original, wrote) : true;
      return stays && wrote.type !== "absent" ? { what: path, because: WAS_FIRST } : undefined;
    }
    case "part":
      return stayingPart(step, record);
    case "run": {
      const stays = record.running && record.wasRunning;
      return stays ? { what: record.service, because: "it was running first" } : undefined;
    }
    case "container": {
      const stays = record.id !== undefined && record.id === record.original?.id;
      return stays ? { what: `container ${record.name}`, because: WAS_FIRST } : undefined;
    }
    case "setting":
      return stayingSetting(draft, record);
  }
}

function stayingPart({ operation }: Step, record: PartRecord): Staying | undefined {
  if (operation?.type !== "part" || record.wrote === NO_PART) return undefined;
  const key = keyOf(record);
  const stays = operation.edit === "restore" ? operation.after !== undefined : record.stays && !key;
  if (!stays) return undefined;
  const name = key ? describeKey(key, record.sensitive) : nameOfPart(record, operation.private);
  return { what: `${name} in ${record.path}`, because: WAS_FIRST };
}

/** An item or a line has no name but its text, which is shown where a diff would show it. */
function nameOfPart({ format, part, sensitive }: PartRecord, isPrivate: boolean | undefined): string {
  const name = describePart(format, part);
  if (sensitive || isPrivate) return name;
  if (part.type === "line") return `the line ${JSON.stringify(part.line)}`;
  return part.type === "item" ? `the item ${JSON.stringify(part.item)} of ${name}` : name;
}

function stayingSetting(draft: Draft, record: SettingRecord): Staying | undefined {
  const { setting, wrote, original, sensitive, skipped } = record;
  const { type, name, field } = setting;
  if (skipped || wrote === undefined || type === "command") return undefined;
  const what = describeSetting(setting, sensitive);
  if (type === "sysctl" || type === "kernelArgument" || field === "groups") {
    const stays = isAs(draft.input.observation.settings?.states.get(settingId(setting)), wrote);
    return stays && wrote === original ? { what, because: WAS_FIRST } : undefined;
  }
  // The package or the account as a whole speaks for its fields.
  if (field !== undefined && draft.claimantsOf(settingId({ type, name })).length === 0) return undefined;
  const never = field === undefined ? `a ${type} is never removed unasked` : "it is never changed back";
  return { what, because: wrote === original ? WAS_FIRST : never };
}
