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

/** Nearest first, without `/`. */
export function* ancestorsOf(path: string): Generator<string> {
  for (let folder = parentOf(path); folder !== "/"; folder = parentOf(folder)) yield folder;
}
