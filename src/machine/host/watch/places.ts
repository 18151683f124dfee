import type { Files } from "../files.ts";
import { isRefusal } from "#os/errors.ts";
import type { Claim, Revision } from "#model/claim.ts";
import type { Ledger } from "#model/ledger.ts";
import { LinkResolver, type PathInfo } from "#model/links.ts";

export interface ManagedPath {
  path: string;
  /** Whether a link at its end is followed to the managed file, as it is for an edit. */
  followsLink?: boolean;
}

/** The declared paths, which include held ones, and the recorded ones, which include links that enable units. */
export function managedPaths({ modules }: Revision, ledger: Ledger): ManagedPath[] {
  const recorded = [...ledger.claims.values()].flatMap(({ record }) => ("path" in record ? record.path : []));
  const declared = modules.flatMap(({ claims }) => claims.flatMap(pathOf));
  const spelled = new Set(declared.map(({ path }) => path));
  return [...declared, ...recorded.filter((path) => !spelled.has(path)).map((path) => ({ path }))];
}

function pathOf(claim: Claim): ManagedPath[] {
  if (!("path" in claim)) return [];
  return [
    {
      path: claim.path,
      followsLink:
        claim.primitive === "path" ? claim.desired.type === "directory" : claim.primitive !== "artifact",
    },
  ];
}

/** Where the paths are now, and every folder and link on the way there: a change to any of them may be drift. */
export function placesOf(files: Files, self: number, paths: Iterable<ManagedPath>): Set<string> {
  const places = new Set<string>();
  const look = (place: string): PathInfo | undefined => {
    places.add(place);
    return files.stat(place);
  };
  const links = new LinkResolver(look, self);
  files.refresh();
  for (const { path, followsLink } of paths) {
    try {
      places.add(followsLink ? links.follow(path) : links.place(path));
    } catch (error) {
      // The plan reports the error. The path is still watched as far as it resolved.
      if (!isRefusal(error)) throw error;
    }
  }
  places.delete("/");
  return places;
}
