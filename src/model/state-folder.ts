export const STATE_FOLDER = "/var/lib/lightfoot";
/** Names the process of an entry of `commands` while that runs. */
export const RUNNING_NOTE = `${STATE_FOLDER}/running`;
export const FORCE_FILE = "/run/lightfoot-force";

/** Where an intent keeps what it forces over. Pruned with the history. */
export function savedPath(sequence: number, path = ""): string {
  return `${STATE_FOLDER}/saved/${sequence}${path}`;
}

/** Where an original goes when a release cannot put it back. Never pruned. */
export function abandonedPath(sequence: number, path: string): string {
  return `${STATE_FOLDER}/abandoned/${sequence}${path}`;
}
