import { type Bytes, bytesOfBuffer } from "../../model/bytes.ts";

/** Returns undefined for invalid base64, which Node would accept silently. Whitespace is allowed anywhere. */
export function decodeBase64(text: string): Bytes | undefined {
  const digits = text.replace(/\s+/g, "").replace(/={1,2}$/, "");
  if (digits.length % 4 === 1 || /[^A-Za-z0-9+/]/.test(digits)) return undefined;
  return bytesOfBuffer(Buffer.from(digits, "base64"));
}
