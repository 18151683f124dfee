import type { ArtifactOperation, ArtifactRecord } from "#model/artifact.ts";
import { listed } from "#model/wording.ts";
import { WAS_FIRST, type Primitive } from "../primitive.ts";
import { spareMountedArtifacts } from "./mounts.ts";

/** Artifacts are judged along with the files, since they share their paths. Their mounts wait for the containers' steps. */
export const artifactPrimitive: Primitive<ArtifactOperation, ArtifactRecord> = {
  judge: spareMountedArtifacts,
  describe({ path, drift = [] }, { sensitive }) {
    return drift.length === 0 || sensitive ? path : listed(drift.map(([inside]) => path + inside));
  },
  identify: ({ before, after, drift }) => [before, after, drift],
  overwritten: ({ before, drift = [] }) => ({
    hadFile: drift.some(([, how]) => how !== "removed" && !how.startsWith("mode")),
    was: before.type === "found" ? before.what : undefined,
  }),
  staying: ({ path, adopted }) => (adopted ? { what: path, because: WAS_FIRST } : undefined),
};
