import { ensureImage } from "../primitives/container/driver/image.ts";
import { systemOf } from "../primitives/service/driver/controls.ts";
import { readNode } from "../primitives/path/driver/disk.ts";
import type { Bytes } from "../../model/bytes.ts";
import { Failure } from "../../model/diagnostic.ts";
import { DOCKER_LOGINS } from "../../model/image.ts";
import type { Group } from "../../model/intent.ts";
import { bytesOf } from "../../model/node.ts";
import { altersMachine, placeOf } from "../../model/step.ts";
import { Impeded, type Run } from "./run.ts";

const PULL_SETTINGS = /^\/etc\/(docker\/|hosts$|resolv\.conf$|systemd\/system\/docker\.)/;

/** Whether the group's images can be pulled only after its own writes. */
export function pullsLate({ steps }: Group): boolean {
  return steps.some(
    (step) =>
      altersMachine(step) && (PULL_SETTINGS.test(placeOf(step) ?? "") || placeOf(step) === DOCKER_LOGINS),
  );
}

export async function pullImages(run: Run, { actions }: Group): Promise<void> {
  const { files } = run.host;
  const read = (path: string): Bytes | undefined => bytesOf(readNode(files, files.follow(path)));
  const pending = actions.filter(({ skipped, target }) => !skipped && !run.progressOn(target, false).begun);
  for (const image of new Set(pending.flatMap(({ container }) => container?.spec?.image ?? []))) {
    run.listener.progress(`Pulling ${image}`);
    try {
      await ensureImage(systemOf(run.host).docker, image, read);
    } catch (error) {
      throw error instanceof Failure ? new Impeded(error.reason, error.message) : error;
    }
  }
}
