import { sshdShadow } from "../../formats/index.ts";
import type { Bytes } from "../../model/bytes.ts";
import type { PartClaim } from "../../model/claim.ts";
import { Failure } from "../../model/diagnostic.ts";
import { bytesAt, type Disk } from "../../model/disk.ts";
import { explained } from "../disk/shared-edit.ts";
import type { Draft } from "./draft.ts";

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
