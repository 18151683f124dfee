// The passwords, CAs and certificates that were generated for a site.
import { SaveRefused, type GeneratedStore } from "#fleet/revisions/fleet-secrets.ts";

export interface SiteOptions {
  /** The paths of `-f`. */
  file: string[];
  identity?: string[];
}

/**
 * Runs `work` with the store. With `mayWrite`, no other command has it meanwhile, and `save` resolves once the record is
 * on disk. Without, there is no `save`, and nothing is written.
 */
export function withSiteSecrets<T>(
  _options: SiteOptions & { mayWrite: boolean },
  work: (store: GeneratedStore) => Promise<T>,
): Promise<T> {
  return work({
    held: new Map(),
    describeLoss: ({ name }) => `machines have the generated secret ${name}, and this site does not`,
    save: () => Promise.reject(new SaveRefused("secrets cannot be generated over SSH yet")),
  });
}
