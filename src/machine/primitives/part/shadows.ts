import { envShadows, sshdShadow } from "../../../formats/index.ts";
import { type Bytes, NO_BYTES } from "../../../model/bytes.ts";
import type { PartClaim, RemovalClaim } from "../../../model/claim.ts";
import { Failure } from "../../../model/diagnostic.ts";
import { bytesAt, type Disk } from "../../../model/disk.ts";
import { once } from "../../../model/once.ts";
import { groupBy } from "../../../model/group-by.ts";
import { explained } from "../disk/shared-edit.ts";
import type { Draft } from "../draft.ts";

/** sshd takes the first value that it reads, so ours may be in the file and have no effect. */
export function blockShadowed(draft: Draft, claims: readonly PartClaim[], declared: () => Disk): void {
  const read = (path: string): Bytes | undefined => bytesAt(declared(), path);
  const list = (folder: string): string[] =>
    declared().outline(declared().follow(folder)).type === "directory" ? declared().list(folder) : [];
  for (const { format, part, path, origin } of claims) {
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
export function blockReassigned(
  draft: Draft,
  claims: readonly (PartClaim | RemovalClaim)[],
  declared: () => Disk,
): void {
  for (const [path, own] of groupBy(
    claims.filter(({ format }) => format === "env"),
    (claim) => claim.path,
  )) {
    const lineOf = once(() =>
      explained(path, "Unparsable", () => envShadows(bytesAt(declared(), path) ?? NO_BYTES)),
    );
    for (const claim of own) {
      const [name] =
        claim.primitive === "removal" ? [claim.key].flat() : claim.part.type === "key" ? claim.part.path : [];
      if (name === undefined) continue;
      draft.attempt([claim.origin.module], () => {
        const line = lineOf()(name);
        if (line === undefined) return;
        throw new Failure(
          "Shadowed",
          `${name} in ${path} is assigned by the script on line ${line}, which Lightfoot does not edit; take it out there`,
        );
      });
    }
  }
}
