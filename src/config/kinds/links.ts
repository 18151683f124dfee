import * as z from "zod";
import { converted, entry, Refusal } from "./fields.ts";
import type { Kind } from "./kind.ts";
import { managedPath } from "./paths.ts";

function parseTarget(target: string): string | Refusal {
  if (/^\P{Cc}+$/u.test(target) && Buffer.byteLength(target) <= 4095) return target;
  return new Refusal("must be a path of 1 to 4095 bytes, with no control characters");
}

export const links: Kind<{ path: string; target: string }> = {
  identity: "path",
  schema: () =>
    entry({
      path: managedPath().describe("The symbolic link."),
      target: converted(z.string(), parseTarget).describe(
        "What it points to, absolute or relative to its folder.",
      ),
    }),
  lower({ path, target }, lowering) {
    lowering.claim({ primitive: "path", origin: lowering.origin, path, wish: { type: "link", target } });
  },
};
