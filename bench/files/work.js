// The files that every tool must write, and the check that it did.
import * as fs from "node:fs";

const FOLDERS = 20;
export const MODE = "0640";

/** Each is sixteen lines of 64 bytes. */
export function filesOf(count) {
  return Array.from({ length: count }, (_, file) => ({
    path: `/etc/bench/d${file % FOLDERS}/f${file}.conf`,
    content: Array.from(
      { length: 16 },
      (__, line) => `${`key${line} = value-${file}-`.padEnd(63, "x")}\n`,
    ).join(""),
  }));
}

export function foldersOf(files) {
  const own = new Set(files.map(({ path }) => path.slice(0, path.lastIndexOf("/"))));
  return ["/etc", "/etc/bench", ...own];
}

/** The same, but for the contents of the one in the middle. */
export function withOneChanged(files) {
  const middle = files.length >> 1;
  return files.with(middle, { ...files[middle], content: files[middle].content.replace("value", "other") });
}

/** Throws unless each is as declared. Gives what tells whether each is written again. */
export function checked(root, files) {
  return files.map(({ path, content }) => {
    const { mode, ino, mtimeMs } = fs.statSync(root + path);
    if (fs.readFileSync(root + path, "utf8") !== content || (mode & 0o777) !== Number.parseInt(MODE, 8))
      throw new Error(`${path} is not as declared`);
    return `${ino} ${mtimeMs}`;
  });
}

export function requireWritten(count, before, after) {
  const written = after.filter((mark, index) => mark !== before[index]).length;
  if (written !== count) throw new Error(`${written} files were written, where ${count} should have been`);
}
