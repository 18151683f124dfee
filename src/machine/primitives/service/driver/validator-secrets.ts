import { textOf } from "#model/bytes.ts";
import type { Action } from "#model/intent.ts";
import { isOfFile } from "#model/ledger.ts";
import { altersMachine } from "#model/step.ts";
import type { Pass } from "../../driver/pass.ts";
import { observeDisk, readNode } from "../../path/driver/disk.ts";
import { environmentFilesOf } from "../units/environment.ts";

/** Whether a program's validator may have read a secret. `file` is the one that it was given, if it takes one. */
export function mayReadSecret({ run, group }: Pass, action: Action, file: string | undefined): boolean {
  const { consumer, guards, program } = action;
  if (consumer.sensitive) return true;
  const { files, user } = run.host;
  const checked = file === undefined ? (program?.files ?? []) : [file];
  const read = new Set([
    ...checked,
    ...(consumer.type === "unit" ? environmentFilesOf(observeDisk(files, user.uid), consumer.name) : []),
  ]);
  // One that loads the whole configuration follows its includes, also to files that the catalogue does not list.
  const texts = (file === undefined ? checked : []).flatMap((path) => {
    const node = readNode(files, path);
    return node.type === "file" ? textOf(node.bytes) : [];
  });
  const isIncluded = (path: string): boolean => {
    const [folder = "", name = ""] = path.split("/").slice(-2);
    return texts.some((text) => text.includes(name) || text.includes(`${folder}/*`));
  };
  const isRead = (id: Action["guards"][number], path: string): boolean =>
    guards.includes(id) || read.has(path) || isIncluded(path);
  return (
    group.steps.some((step) => {
      if (!step.sensitive || !altersMachine(step)) return false;
      const { id, operation } = step;
      // What a command or an archive leaves behind is not known file by file.
      return operation?.type === "path" || operation?.type === "part" ? isRead(id, operation.path) : !file;
    }) ||
    [...run.ledger.claims].some(
      ([id, { record }]) => "sensitive" in record && isOfFile(record) && isRead(id, record.path),
    )
  );
}
