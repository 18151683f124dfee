// Notices what a command writes among the files that consumers read.
import { createHash } from "node:crypto";
import { unlessFailure } from "#model/diagnostic.ts";
import { followed, typeAt, type Disk } from "#model/disk.ts";
import { expandGlob } from "#model/glob.ts";
import { lastEvent, type Progress } from "#model/intent.ts";
import { bytesOf } from "#model/node.ts";
import { childOf, isWithin, STATE_FOLDER } from "#model/paths.ts";
import type { Pass } from "../../driver/pass.ts";
import type { Run } from "../../driver/run.ts";
import type { Job } from "../../inverse.ts";
import { observeDisk } from "../../path/driver/disk.ts";

/** For each watched path. Past this many bytes, a file is known by its size and its change time. */
const MAX_READ_BYTES = 16 * 1024 * 1024;
const MAX_ENTRIES = 500_000;

type Watching = Progress & { event: "watching" };

/** What changed before the command had begun is not its doing. */
function watchingOf(pass: Pass, job: Job): Watching | undefined {
  const { run, undoing } = pass;
  if (!pass.progressOn(job).begun) return undefined;
  return lastEvent(
    run.events,
    "watching",
    (event) => event.target === job.target && event.undoing === undoing,
  );
}

/** What to record before the command begins. One that a kill cut short keeps the digests from before its first run. */
export function beforeCommand(pass: Pass, job: Job): Progress[] {
  const { run, undoing } = pass;
  const { watched } = run.intent;
  if (watched === undefined || watchingOf(pass, job)) return [];
  const disk = diskOf(run);
  const places = watched.map((path) => followed(disk, path));
  // A file that something already holds open for writing, as a log is, changes by itself.
  const busy = (run.host.system?.processes() ?? [])
    .flatMap((each) => each.writtenFiles())
    .filter((file) => places.some((place) => isWithin(file, place)));
  const digests = watched.map((path) => digestOf(run, disk, path, new Set(busy)));
  return [{ event: "watching", target: job.target, undoing, digests, busy, begunMs: run.host.clock.now() }];
}

/** Also for a command that failed, since it may have written first. */
export async function afterCommand(pass: Pass, job: Job): Promise<void> {
  const { run } = pass;
  const watching = watchingOf(pass, job);
  if (watching === undefined) return;
  const { target, digests, busy, begunMs } = watching;
  const disk = diskOf(run);
  const paths = (run.intent.watched ?? []).filter(
    (path, index) => digestOf(run, disk, path, new Set(busy)) !== digests[index],
  );
  if (paths.length > 0) await run.record({ event: "wrote", target, paths, busy, begunMs });
}

function diskOf({ host }: Run): Disk {
  return observeDisk(host.files, host.user.uid);
}

/** Of all that a program would find at the path, or by the pattern. */
function digestOf({ fingerprint }: Run, disk: Disk, pattern: string, busy: ReadonlySet<string>): string {
  const hash = createHash("sha256");
  const folders = new Set<string>();
  let [bytesLeft, entriesLeft] = [MAX_READ_BYTES, MAX_ENTRIES];
  const visit = (path: string): void => {
    const place = followed(disk, path);
    const type = busy.has(place) || place === STATE_FOLDER ? "other" : typeAt(disk, place);
    if (type === "directory" && !folders.has(place)) {
      folders.add(place);
      for (const name of disk.list(place).toSorted()) if (entriesLeft-- > 0) visit(childOf(path, name));
    } else if (type === "file") {
      const { size = 0 } = disk.outline(place);
      const bytes = size <= bytesLeft ? bytesOf(disk.node(place)) : undefined;
      if (bytes !== undefined) bytesLeft -= size;
      hash.update(`${path}\0${size}\0`).update(bytes ?? String(disk.times(place)?.changedMs), "latin1");
    }
  };
  const list = (folder: string): string[] => unlessFailure(() => disk.list(folder)) ?? [];
  for (const path of new Set([pattern, ...expandGlob(pattern, list)])) visit(path);
  return fingerprint.text(hash.digest("hex"));
}
