// Every path here is absolute and normalised, which makes these far cheaper than node:path.

export function parentOf(path: string): string {
  return path.slice(0, path.lastIndexOf("/")) || "/";
}

export function nameOf(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function childOf(folder: string, name: string): string {
  return folder === "/" ? `/${name}` : `${folder}/${name}`;
}

/** Also true for the folder itself. */
export function isWithin(path: string, folder: string): boolean {
  return (
    folder === "/" ||
    (path.startsWith(folder) && (path.length === folder.length || path[folder.length] === "/"))
  );
}

/** Whether they are the same, or one is under the other. */
export function overlaps(a: string, b: string): boolean {
  return isWithin(a, b) || isWithin(b, a);
}

/** Nearest first, without `/`. */
export function* ancestorsOf(path: string): Generator<string> {
  for (let folder = parentOf(path); folder !== "/"; folder = parentOf(folder)) yield folder;
}

/** Each path once, without those that are under another. */
export function outermost(paths: readonly string[]): string[] {
  const all = new Set(paths);
  return [...all].filter((path) => ![...ancestorsOf(path)].some((folder) => all.has(folder)));
}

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

/** The same for what was found where a download or a checkout now is. */
export function abandonedOriginalPath(name: string): string {
  return `${STATE_FOLDER}/abandoned/${name}`;
}

/** Where what was found at the path of a download or a checkout waits for a release. */
export function storedOriginalPath(name: string): string {
  return `${STATE_FOLDER}/content/originals/${name}`;
}
