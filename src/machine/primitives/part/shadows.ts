import { envShadows, sshdShadow } from "#formats/index.ts";
import { NO_BYTES, type Bytes } from "#model/bytes.ts";
import { Failure } from "#model/diagnostic.ts";
import { bytesAt, followed } from "#model/disk.ts";
import { groupBy } from "#model/group-by.ts";
import { once } from "#model/once.ts";
import { explained, partClaimId } from "../disk/shared-edit.ts";
import type { PlanDraft } from "../draft.ts";
import { blockIgnoredEndpoints } from "../service/sockets.ts";
import { blockUnheededKeys } from "./keys/claims.ts";
import { blockUnrevoked, type LapsedKey } from "./keys/revoked-keys.ts";
import { blockOverridden } from "./layers/index.ts";
import { namesIn } from "./layers/walk.ts";

/** Blocks each module whose edit would be in its file and yet have no effect. */
export function blockIneffective(draft: PlanDraft, keys: readonly LapsedKey[]): void {
  blockShadowed(draft);
  blockReassigned(draft);
  blockOverridden(draft);
  blockIgnoredEndpoints(draft);
  blockUnrevoked(draft, keys);
  blockUnheededKeys(draft);
}

/** sshd takes the first value that it reads, so ours may be in the file and have no effect. */
function blockShadowed(draft: PlanDraft): void {
  const declared = draft.declaredDisk;
  const read = (path: string): Bytes | undefined => bytesAt(declared(), path);
  const list = (folder: string): string[] => namesIn(declared(), folder);
  for (const { format, part, path, origin } of draft.claimsOn("part")) {
    const [keyword] = format === "sshd" && part.type === "key" ? part.path : [];
    if (keyword === undefined) continue;
    draft.attempt([origin.module], () => {
      const main = path.replace(/\.d\/[^/]+$/, "");
      const winner = explained(path, "Unparsable", () => sshdShadow(main, keyword, read, list, path));
      if (winner === undefined) return;
      throw new Failure(
        "Shadowed",
        `${keyword} in ${path} is shadowed by ${winner}, which sshd reads first; edit it in that file instead`,
      );
    });
  }
}

/** A shell takes the last value, which may stand in a line of script that no edit touches. */
function blockReassigned(draft: PlanDraft): void {
  const claims = [...draft.claimsOn("part"), ...draft.claimsOn("removal")].filter(
    ({ format }) => format === "env",
  );
  for (const [path, own] of groupBy(claims, (claim) => claim.path)) {
    const lineOf = once(() =>
      explained(path, "Unparsable", () => envShadows(bytesAt(draft.declaredDisk(), path) ?? NO_BYTES)),
    );
    for (const claim of own) {
      const [name] =
        claim.primitive === "removal" ? [claim.key].flat() : claim.part.type === "key" ? claim.part.path : [];
      if (name === undefined) continue;
      draft.attempt([claim.origin.module], () => {
        const line = lineOf()(name);
        if (line === undefined) return;
        if (claim.primitive === "part")
          draft.shadowed.set(partClaimId(followed(draft.declaredDisk(), path), claim.part), path);
        throw new Failure(
          "Shadowed",
          `${name} in ${path} is assigned by the script on line ${line}, which Lightfoot does not edit; take it out there`,
        );
      });
    }
  }
}
