import { describeKey } from "#formats/authorized-keys.ts";
import { describePart } from "#formats/core/parts.ts";
import { nameIn } from "#model/address.ts";
import type { PartRecord } from "#model/ledger.ts";
import type { PartOperation, Staying, Step } from "#model/step.ts";
import { NO_PART } from "../disk/shared-edit.ts";
import { WAS_FIRST, type Primitive } from "../primitive.ts";
import { keyOf } from "./keys/revoked-keys.ts";

/** Parts are judged along with whole paths. */
export const partPrimitive: Primitive<PartOperation, PartRecord> = {
  describe: ({ name, format, part }, { resource }) =>
    `${name ?? describePart(format, part)} in ${nameIn(resource)}`,
  identify: ({ before, after, private: isPrivate }, hide) => [
    isPrivate ? hide([before, after]) : [before, after],
  ],
  hasValueInId: () => true,
  overwritten: ({ access }) => ({ isPart: true, hadFile: !access }),
  staying: stayingPart,
};

function stayingPart(record: PartRecord, { operation }: Step): Staying | undefined {
  if (operation?.type !== "part" || record.wrote === NO_PART) return undefined;
  const key = keyOf(record);
  const stays = operation.edit === "restore" ? operation.after !== undefined : record.stays && !key;
  if (!stays) return undefined;
  const name = key ? describeKey(key, record) : nameOfPart(record, operation.private);
  return { what: `${name} in ${record.path}`, because: WAS_FIRST };
}

/** An item or a line is named by its text, unless a diff would hide that text. */
function nameOfPart({ format, part, sensitive }: PartRecord, isPrivate: boolean | undefined): string {
  const name = describePart(format, part);
  if (sensitive || isPrivate) return name;
  if (part.type === "line") return `the line ${JSON.stringify(part.line)}`;
  return part.type === "item" ? `the item ${JSON.stringify(part.item)} of ${name}` : name;
}
