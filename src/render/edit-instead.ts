import { inferFormat } from "../formats/index.ts";
import type { Bytes } from "../model/bytes.ts";

export function editInstead(path: string, _bytes: Bytes | undefined): string {
  return `Own only your part of it:\nedits:\n  - path: ${path}\n    format: ${inferFormat(path) ?? "text"}`;
}
