// Where a socket unit listens for a known program, the socket alone decides the ports and addresses.
import { catalogOf } from "#config/programs/index.ts";
import { capturedBy } from "#config/programs/patterns.ts";
import { covers } from "#config/programs/program.ts";
import { allClaims, claimsOn, type Claim, type Revision } from "#model/claim.ts";
import { followed, typeAt } from "#model/disk.ts";
import { distinctBy } from "#model/distinct.ts";
import { oncePer } from "#model/once.ts";
import { altersMachine, placeOf } from "#model/step.ts";
import type { PlanDraft } from "../draft.ts";
import { instanceOfUnit } from "../input.ts";
import { settingOf, unitFilesOf } from "./units/files.ts";

interface Endpoint {
  module: string;
  path: string;
  type: "port" | "address";
  /** The setting, as in `Port 22`, and its value. */
  words: string;
  value: string;
  program: string;
  sockets: string[];
}

export function socketsToSee(revision: Revision): string[] {
  return [...new Set(endpointsIn(revision).flatMap(({ sockets }) => sockets))];
}

/** Blocks a module whose port or address the socket would not have. */
export function blockIgnoredEndpoints(draft: PlanDraft): void {
  const declared = draft.declaredDisk;
  const { revision, observation } = draft.input;
  for (const { module, path, type, words, value, program, sockets } of endpointsIn(revision)) {
    const socket = sockets.find((name) => willRun(draft, name));
    if (socket === undefined) continue;
    const streams = settingOf(unitFilesOf(declared(), socket).sections, "Socket", "ListenStream");
    const has = (stream: string): boolean =>
      type === "port" ? `:${stream}`.endsWith(`:${value}`) : stream.includes(value) || isEverywhere(value);
    if (streams.some(has)) continue;
    // A socket that is a known program itself is made from the files, by a systemd generator.
    const maker = catalogOf(revision).programOf(socket);
    const isGenerated = maker && (!maker.ifExists || typeAt(observation.disk, maker.ifExists) !== "absent");
    const place = followed(declared(), path);
    if (isGenerated && draft.steps.some((step) => placeOf(step) === place && altersMachine(step))) continue;
    const way = isGenerated
      ? `run systemctl daemon-reload and restart ${socket}`
      : `declare ListenStream in a drop-in of ${socket} too`;
    draft.block(
      module,
      "Shadowed",
      `${words} in ${path} has no effect, since ${socket} listens for ${program}; ${way}`,
    );
  }
}

function isEverywhere(address: string): boolean {
  return address === "0.0.0.0" || address === "::";
}

function willRun({ input: { revision, observation } }: PlanDraft, socket: string): boolean {
  for (const claim of claimsOn(revision, "run")) if (claim.service === socket) return claim.running;
  return instanceOfUnit(observation.live?.units.get(socket)) !== undefined;
}

const endpointsIn = oncePer((revision: Revision): Endpoint[] =>
  distinctBy(catalogOf(revision).withSockets(), ({ name }) => name).flatMap(
    ({ name: program, reads, listens }) =>
      allClaims(revision).flatMap((claim) => {
        if (!("path" in claim) || !reads.some((read) => covers(read, claim.path))) return [];
        const where = {
          module: claim.origin.module,
          path: claim.path,
          program,
          sockets: listens?.sockets ?? [],
        };
        return (["port", "address"] as const).flatMap((type) =>
          capturedBy(listens?.[type], textOf(claim)).map((found) => ({ ...where, type, ...found })),
        );
      }),
  ),
);

function textOf(claim: Claim): string {
  if (claim.primitive === "path") return claim.desired.type === "file" ? claim.desired.bytes : "";
  if (claim.primitive !== "part") return "";
  const { part, value } = claim;
  if (part.type === "line") return part.line;
  if (part.type === "match") return part.lines.join("\n");
  if (part.type === "block") return typeof value === "string" ? value : "";
  const values = [part.type === "item" ? part.item : value].flat();
  return values.map((each) => `${part.path[0]} ${JSON.stringify(each)}`).join("\n");
}
