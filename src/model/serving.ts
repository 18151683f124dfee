// What is wrong with the things that run, beside their being as declared.
import type { Address, Target } from "./address.ts";
import type { Reaction } from "./consumer.ts";

/** A service or a container that should serve, and does not. */
export interface Unhealthy {
  /** A `secret` is a certificate whose file has expired. */
  target: Target | Address<"secret">;
  modules: string[];
  message: string;
}

/** A service or a container that runs on something that has changed since it was loaded. */
export interface Stale {
  target: Target;
  modules: string[];
  /** `files` are its inputs. `binaries` are its programs and their libraries. */
  kind: "files" | "binaries";
  paths: string[];
  needs: Reaction;
  /** False where the only evidence is that a file is newer than the process. */
  certain: boolean;
}

/** A file that still holds an older certificate than the stored one. */
export interface CertificateInUse {
  module: string;
  path: string;
  /** In RFC 3339. */
  expiresAt: string;
}
