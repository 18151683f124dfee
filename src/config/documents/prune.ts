import { InputError } from "../../model/diagnostic.ts";
import type { Document } from "./document.ts";

/** With `--prune`, documents that hold no Module nearly always mean that the wrong folder was given. */
export function requireModule(documents: readonly Document[]): void {
  if (documents.some(({ kind }) => kind === "Module")) return;
  throw new InputError([
    {
      message: "--prune would release every module, since there is no Module among the documents",
      hint: "Give the modules to keep with -f. To remove them all, name each to lightfoot release, or delete them from the cluster.",
    },
  ]);
}
