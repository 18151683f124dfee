import type { Foreign, LocalFiles } from "../documents/foreign.ts";

export interface ImportRequest {
  documents: Foreign[];
  files: LocalFiles;
  skipUnsupported: boolean;
  /** Of the module, or of the Compose project. */
  name?: string;
  compose: {
    /** The caller's environment, which Compose interpolates. */
    environment: Record<string, string | undefined>;
    /** Absolute. In place of the project's `.env`. */
    envFiles: string[];
    services: string[];
    profiles: string[];
    /** Containers are named as Compose 1 did, with underscores. */
    compatibility: boolean;
  };
}
