import type { Mapping } from "../../config/documents/document.ts";
import { didYouMean } from "../../config/documents/nearest.ts";
import { compact } from "../../config/documents/write.ts";
import type { Host } from "../host/host.ts";
import { InputError } from "../../model/diagnostic.ts";
import { declarationOf, undeclarableFlags } from "../primitives/container/declaration.ts";
import type { Notes } from "./paths.ts";

export async function containersOf({ system }: Host, names: string[], notes: Notes): Promise<Mapping[]> {
  if (names.length === 0) return [];
  if (!system)
    throw new InputError([
      { message: "--container cannot be used with --root, where Docker is never asked" },
    ]);
  const [all, { loggingDriver }] = await Promise.all([system.docker.containers(), system.docker.info()]);
  const entries: Mapping[] = [];
  for (const name of names) {
    const container = all.find((each) => each.name === name);
    if (!container)
      notes.errors.push({
        message: `there is no container ${name}`,
        hint: didYouMean(
          name,
          all.map((each) => each.name),
        ),
      });
    else if (!container.running)
      notes.errors.push({
        message: `container ${name} is stopped, and an apply would start it`,
        hint: "Start it, or leave it out.",
      });
    if (!container) continue;
    const image = await system.docker.image(container.imageId);
    const flags = undeclarableFlags(container, image);
    if (flags.length > 0)
      notes.warnings.push({
        message: `container ${name} has ${flags.join(", ")}, which cannot be declared, and would be lost if it were made again`,
      });
    // An empty entrypoint clears the image's.
    const { entrypoint, ...fields } = declarationOf(container, image, loggingDriver);
    entries.push({ ...compact(fields), ...(entrypoint !== undefined && { entrypoint }) });
  }
  return entries;
}
