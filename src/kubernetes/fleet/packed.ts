// Compresses a set of modules to fit in a Secret.
import { gunzipSync, gzipSync } from "node:zlib";
import { MAX_TOTAL_BYTES } from "../../config/documents/limits.ts";
import type { Payload } from "../../fleet/link.ts";
import { inMebibytes } from "../../model/bytes.ts";
import { Failure } from "../../model/diagnostic.ts";
import { objectInJson } from "../../model/value.ts";

/** What the API server allows a Secret. */
const MAX_PACKED_BYTES = 1024 * 1024;

export function pack(packed: Payload): Buffer {
  const bytes = gzipSync(JSON.stringify({ version: 1, ...packed }));
  if (bytes.length <= MAX_PACKED_BYTES) return bytes;
  const message = `the modules are over ${inMebibytes(MAX_PACKED_BYTES)} when compressed, which is all that a Secret holds. Ship large files in a package or an image`;
  throw new Failure("TooLarge", message);
}

export function unpack(base64: string | undefined): Payload {
  const packed = objectInJson(inflated(base64 ?? "")) as (Payload & { version: number }) | undefined;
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
