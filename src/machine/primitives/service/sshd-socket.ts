// Where a socket unit listens for sshd, the socket alone decides the ports and addresses.
import { SSHD_PATHS, sshdSocket, valuesOf } from "#config/programs/sshd.ts";
import { claimsOn, type Claim, type Revision } from "#model/claim.ts";
import { followed, typeAt } from "#model/disk.ts";
import { oncePer } from "#model/once.ts";
import { isWithin } from "#model/paths.ts";
import { altersMachine, placeOf } from "#model/step.ts";
import type { PlanDraft } from "../draft.ts";
import { instanceOfUnit } from "../input.ts";
import { settingOf, unitFilesOf } from "./units/files.ts";

interface Endpoint {
  module: string;
  path: string;
  keyword: "Port" | "ListenAddress";
  value: string;
}

export function socketsToSee(revision: Revision): string[] {
  return endpointsIn(revision).length > 0 ? sshdSocket.units : [];
}

/** Blocks a module whose port or address the socket would not have. */
export function blockIgnoredEndpoints(draft: PlanDraft): void {
  const declared = draft.declaredDisk;
  const { revision, observation } = draft.input;
  for (const { module, path, keyword, value } of endpointsIn(revision)) {
    const socket = sshdSocket.units.find((name) => willRun(draft, name));
    if (socket === undefined) return;
    const streams = settingOf(unitFilesOf(declared(), socket).sections, "Socket", "ListenStream");
    const has = (stream: string): boolean =>
      keyword === "Port" ? `:${stream}`.endsWith(`:${value}`) : stream.includes(value) || isEverywhere(value);
    if (streams.some(has)) continue;
    const isGenerated = typeAt(observation.disk, sshdSocket.generator) !== "absent";
    const place = followed(declared(), path);
    if (isGenerated && draft.steps.some((step) => placeOf(step) === place && altersMachine(step))) continue;
    const way = isGenerated
      ? `run systemctl daemon-reload and restart ${socket}`
      : `declare ListenStream in a drop-in of ${socket} too`;
    draft.block(
      module,
      "Shadowed",
      `${keyword} ${value} in ${path} has no effect, since ${socket} listens for sshd; ${way}`,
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

const endpointsIn = oncePer(({ modules }: Revision): Endpoint[] =>
  modules.flatMap(({ name: module, claims }) =>
    claims.flatMap((claim) => {
      if (!("path" in claim) || !SSHD_PATHS.some((own) => isWithin(claim.path, own))) return [];
      return (["Port", "ListenAddress"] as const).flatMap((keyword) =>
        valuesOf(keyword, textOf(claim)).map((value) => ({ module, path: claim.path, keyword, value })),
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
