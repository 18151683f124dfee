// A reload that logs in to its program may need the password that the files gave until now.
import { covers, type Program } from "#config/programs/program.ts";
import { syntaxOf } from "#formats/index.ts";
import { bytesOfText, type Bytes } from "#model/bytes.ts";
import { unlessFailure } from "#model/diagnostic.ts";
import { bytesOf } from "#model/node.ts";
import { leavesOf } from "#model/redaction.ts";
import type { PartOperation, PathOperation, Step } from "#model/step.ts";
import { openFile } from "../../disk/shared-edit.ts";

/** A line of `KEY VALUE` for each value that the steps take from one of the keys, or give to it. */
export function changedValues(program: Program, steps: readonly Step[], keys: readonly string[]): string {
  const lines = steps.flatMap(({ operation }) =>
    operation?.type === "part" || operation?.type === "path"
      ? keys.flatMap((key) => leavesOf(valuesOf(program, operation, key)).map((value) => `${key} ${value}`))
      : [],
  );
  return lines.flatMap((line) => (line.includes("\n") ? [] : `${line}\n`)).join("");
}

function valuesOf({ reads }: Program, operation: PartOperation | PathOperation, key: string): unknown[] {
  const { path, before, after } = operation;
  const read = reads.find((each) => each.format && covers(each, path));
  const syntax = read && syntaxOf(path, read);
  if (syntax === undefined) return [];
  const valueIn = (bytes: Bytes | undefined): unknown =>
    unlessFailure(() => openFile(path, syntax, bytes).read({ type: "key", path: [key] }));
  if (operation.type === "path") return [operation.before, operation.after].map(bytesOf).map(valueIn);
  const { part } = operation;
  if ("path" in part) return part.path.at(-1) === key ? [before, after] : [];
  const texts = part.type === "line" ? [part.line] : leavesOf([before, after]);
  return texts.map((text) => valueIn(bytesOfText(text)));
}
