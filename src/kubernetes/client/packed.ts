// Sets of modules, as a Secret's values.
import { gunzipSync, gzipSync } from "node:zlib";
import { MAX_TOTAL_BYTES } from "../../config/documents/limits.ts";
import { inMebibytes } from "../../model/bytes.ts";
import { Failure } from "../../model/diagnostic.ts";
import { objectInJson } from "../../model/json.ts";
import type { Lineages } from "../../model/lineage.ts";
import type { Expiry } from "../../model/machine.ts";

/** What the API server allows a Secret. */
const MAX_PACKED_BYTES = 1024 * 1024;

export interface Packed {
  id: string;
  /** Each in its stored form. */
  modules: string[];
  /** The secret values that stand in them, for the machine to keep out of what it reports. */
  secrets?: string[];
  /** Of the generated values that they were rendered with. */
  lineages?: Lineages;
  certificate?: Expiry;
}

/** In base64. */
export function pack(packed: Packed): string {
  const bytes = gzipSync(JSON.stringify({ version: 1, ...packed }));
  if (bytes.length <= MAX_PACKED_BYTES) return bytes.toString("base64");
  const message = `the modules are over ${inMebibytes(MAX_PACKED_BYTES)} when compressed, which is all that a Secret holds. Ship large files in a package or an image`;
  throw new Failure("TooLarge", message);
}

export function unpack(base64: string | undefined): Packed {
  const packed = objectInJson(inflated(base64 ?? "")) as (Packed & { version: number }) | undefined;
  if (packed?.version === 1) return packed;
  throw new Failure(
    "BadRevision",
    `its revision is ${packed ? "from a newer Lightfoot; upgrade the agent" : "damaged; delete its Secret, and it is written again"}`,
  );
}

function inflated(base64: string): string | undefined {
  try {
    return gunzipSync(Buffer.from(base64, "base64"), { maxOutputLength: MAX_TOTAL_BYTES }).toString();
  } catch {
    return undefined;
  }
}
