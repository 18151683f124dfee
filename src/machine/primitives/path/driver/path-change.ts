// What the path writer is asked to do, and what it asks of its caller.
import type { Files } from "../../../host/files.ts";
import type { Bytes } from "#model/bytes.ts";
import type { Node } from "#model/node.ts";

export interface PathChange {
  path: string;
  from: Node;
  to: Node;
}

/** Whoever asked for the changes, and decides what a failure means for the rest. */
export interface Writing<Change extends PathChange> {
  files: Files;
  /** Names the staging folders, so that a later run finds them. */
  sequence: number;
  isWanted(change: Change): boolean;
  failed(change: Change, error: unknown): void;
  /** It holds neither what it should nor what it did. */
  changedByOthers(change: Change, there: Node): void;
  /** An earlier write in place was cut short, so whatever the file holds is ours. */
  isTorn(path: string): boolean;
  /** The file itself is mounted somewhere, as in a container, which would keep the old one after a rename. */
  isMounted(path: string): boolean;
  inPlace(path: string, from: Bytes, to: Bytes, write: () => Promise<void>): Promise<void>;
}
