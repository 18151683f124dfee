import type { Entry } from "../documents/document.ts";
import type { Claim, Permissions } from "../model/claim.ts";
import { editInstead } from "./edit-instead.ts";
import type { Findings } from "./findings.ts";
import type { Resolved } from "./resolve-entry.ts";
import type { Scope } from "./scope.ts";
import { isWellKnownShared } from "./shared-files.ts";

const WORLD_READABLE = 0o004;

export function warnOfSharedFiles(claims: Claim[], findings: Findings): void {
  for (const claim of claims) {
    if (claim.primitive !== "path" || claim.wish.type !== "file" || !isWellKnownShared(claim.path)) continue;
    const { origin, path, wish } = claim;
    const canShow = !origin.sensitive && ((wish.mode ?? WORLD_READABLE) & WORLD_READABLE) !== 0;
    const hint = editInstead(path, canShow ? wish.bytes : undefined);
    findings.warn(origin, [], `owns the whole of ${path}, which other software also writes`, hint);
  }
}

export function warnOfExposure(
  entry: Entry,
  { origin, value, readings }: Resolved,
  scope: Scope,
  findings: Findings,
): void {
  if (!origin.sensitive || (entry.kind !== "files" && entry.kind !== "edits")) return;
  const { path, mode = 0 } = value as Permissions & { path: string };
  // Certificates are kept among the secrets, but are made to be shown.
  const readsSecret = readings.some(
    ({ pointer }) => scope.isSecret(pointer) && !String(pointer.at(-1)).endsWith(".crt"),
  );
  if ((mode & WORLD_READABLE) !== 0 && (entry.sensitive || readsSecret))
    findings.warn(
      origin,
      ["mode"],
      `lets every user read ${path}, which holds a secret`,
      'Leave mode out, which gives "0600", or write "0640" and the group that needs it.',
    );
}
