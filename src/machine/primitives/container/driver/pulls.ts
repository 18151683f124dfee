import type { Bytes } from "#model/bytes.ts";
import { DOCKER_LOGINS } from "#model/container.ts";
import { Failure } from "#model/diagnostic.ts";
import { bytesOf } from "#model/node.ts";
import { altersMachine, placeOf } from "#model/step.ts";
import type { Pass } from "../../driver/pass.ts";
import { Impeded } from "../../driver/run.ts";
import { readNode } from "../../path/driver/disk.ts";
import { systemOf } from "../../service/driver/controls.ts";
import { ensureImage } from "./image.ts";

const PULL_SETTINGS = /^\/etc\/(docker\/|hosts$|resolv\.conf$|systemd\/system\/docker\.)/;

/** Whether the group's images can be pulled only after its own writes. */
export function pullsLate({ steps }: Pass): boolean {
  const places = steps.flatMap((step) => (altersMachine(step) && placeOf(step)) || []);
  return places.some((place) => PULL_SETTINGS.test(place) || place === DOCKER_LOGINS);
}

export async function pullImages(pass: Pass): Promise<void> {
  const { run, jobs } = pass;
  const { files } = run.host;
  const read = (path: string): Bytes | undefined => bytesOf(readNode(files, files.follow(path)));
  const pending = jobs.filter((job) => !pass.progressOn(job).begun);
  for (const image of new Set(pending.flatMap(({ container }) => container?.spec?.image ?? []))) {
    run.listener.progress(`Pulling ${image}`);
    try {
      await ensureImage(systemOf(run.host).docker, image, read);
    } catch (error) {
      throw error instanceof Failure ? new Impeded(error.reason, error.message) : error;
    }
  }
}
