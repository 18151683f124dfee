// A Docker that is not docker.service with /etc/docker/daemon.json. We know neither its files nor what its restart stops.
import { DAEMON_JSON, DOCKER_TARGET, DOCKER_UNIT } from "#config/programs/docker.ts";
import { addressOf } from "#model/address.ts";
import { allClaims } from "#model/claim.ts";
import { unlessFailure } from "#model/diagnostic.ts";
import { followed, typeAt, type Disk } from "#model/disk.ts";
import { expandGlob } from "#model/glob.ts";
import type { Action } from "#model/intent.ts";
import { isWithin } from "#model/paths.ts";
import type { Obstacle } from "#model/reason.ts";
import type { PlanDraft } from "../draft.ts";
import { instanceOfUnit, type PlanInput } from "../input.ts";
import { commandLineOf } from "../service/units/command-line.ts";
import { unitFilesOf } from "../service/units/files.ts";
import { flagsFor } from "./flags.ts";

const CERTIFICATES = "/etc/docker/certs.d";
const SNAP_UNIT = "snap.docker.dockerd.service";
const SNAP = "Docker from snap, which reads /var/snap/docker/current/config/daemon.json";

/** Blocks the modules that declare a file of Docker's which this machine's Docker does not read. */
export function blockUnreadFiles(draft: PlanDraft, input: PlanInput): void {
  for (const claim of allClaims(input.revision)) {
    const path = "path" in claim ? claim.path : "/";
    if (path !== DAEMON_JSON && !isWithin(path, CERTIFICATES)) continue;
    const other =
      otherDaemon(input, draft.declaredDisk()) ??
      (path === DAEMON_JSON ? otherFile(draft.declaredDisk()) : undefined);
    if (other)
      draft.block(
        claim.origin.module,
        "UnknownDocker",
        `${path} would have no effect: this machine has ${other}`,
      );
  }
}

export function foreignObstacle(after: Disk, { target, verb, disruptions }: Action): Obstacle | undefined {
  const stopped = disruptions.flatMap((each) => (each.action === "reload" ? [] : each.target));
  const other = stopped.includes(addressOf("service", SNAP_UNIT))
    ? SNAP
    : stopped.includes(DOCKER_TARGET) && !(target === DOCKER_TARGET && verb === "stop")
      ? otherFile(after)
      : undefined;
  return other === undefined
    ? undefined
    : {
        reason: "UnknownDocker",
        message: `this machine has ${other}, so Lightfoot cannot tell which containers would stop`,
      };
}

function otherFile(disk: Disk): string | undefined {
  const file = flagsFor("config-file", commandLineOf(disk, DOCKER_UNIT)).at(-1)?.value;
  return file && followed(disk, file) !== followed(disk, DAEMON_JSON)
    ? `a Docker that is run with --config-file ${file}`
    : undefined;
}

/** Another Docker may run beside the usual one, which then still reads the files. So does one that a module starts. */
function otherDaemon({ observation: { live }, revision }: PlanInput, disk: Disk): string | undefined {
  const hasUnit = unitFilesOf(disk, DOCKER_UNIT).fragment !== undefined;
  const isUsual =
    instanceOfUnit(live?.units.get(DOCKER_UNIT)) !== undefined ||
    typeAt(disk, "/run/docker.pid") === "file" ||
    allClaims(revision).some(
      (claim) => claim.primitive === "run" && claim.service === DOCKER_UNIT && claim.running,
    );
  if (hasUnit && isUsual) return undefined;
  if (unitFilesOf(disk, SNAP_UNIT).fragment) return SNAP;
  const sockets = expandGlob(
    "/run/user/*/docker.sock",
    (folder) => unlessFailure(() => disk.list(folder)) ?? [],
  );
  const rootless = sockets.find((path) => unlessFailure(() => disk.times(path)));
  return rootless && `a rootless Docker, at ${rootless}, which reads ~/.config/docker/daemon.json`;
}
