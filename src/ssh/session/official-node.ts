// Node's own builds, fetched on the operator's side and checked against a pinned checksum.
import { existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { createGunzip } from "node:zlib";
import { download } from "#os/real-download.ts";
import { errorCode } from "#os/errors.ts";
import { sha256Of } from "./parcel.ts";
import { SessionError } from "./session.ts";

/** In the form of Node's SHASUMS256.txt. */
const PINNED = `
c33c39ed9c80deddde77c960d00119918b9e352426fd604ba41638d6526a4744  node-v22.22.0-linux-x64.tar.gz
25ba95dfb96871fa2ef977f11f95ea90818c8fa15c0f2110771db08d4ba423be  node-v22.22.0-linux-arm64.tar.gz
`;
const CHECKSUM_LINE = /^\s*([0-9a-f]{64}) [ *](node-(v[\d.]+)-([\w-]+)\.tar\.gz)\s*$/gm;
const USUAL_MIRROR = "https://nodejs.org/dist";
const MAX_BYTES = 256 * 1024 * 1024;
const SILENCE_MS = 60_000;

interface Build {
  sha256: string;
  file: string;
  version: string;
}

const failure = (message: string): SessionError => new SessionError("NoRuntime", message);

export function officialBuild(platform: string): Build | undefined {
  const path = process.env.LIGHTFOOT_NODE_CHECKSUMS;
  if (path && !existsSync(path)) throw failure(`LIGHTFOOT_NODE_CHECKSUMS names ${path}, which is not there`);
  const lines = `${path ? readFileSync(path, "utf8") : ""}\n${PINNED}`.matchAll(CHECKSUM_LINE);
  const [, sha256, file, version] = [...lines].find((line) => line[4] === platform) ?? [];
  return sha256 && file && version ? { sha256, file, version } : undefined;
}

/** The `node` program in the build's archive. */
export async function readOfficialNode(build: Build): Promise<Buffer> {
  const node = await fileInArchive(
    await archiveOf(build),
    `${build.file.replace(/\.tar\.gz$/, "")}/bin/node`,
  );
  if (node === undefined) throw failure(`${build.file} has no bin/node`);
  return node;
}

async function archiveOf({ sha256, file, version }: Build): Promise<Buffer> {
  const kept = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "lightfoot", file);
  const earlier = existsSync(kept) ? readFileSync(kept) : undefined;
  if (earlier && sha256Of(earlier) === sha256) return earlier;
  const mirror = process.env.LIGHTFOOT_NODE_MIRROR || USUAL_MIRROR;
  const isRemote = /^https?:\/\//.test(mirror);
  const source = isRemote ? `${mirror.replace(/\/+$/, "")}/${version}/${file}` : mirror;
  const shown = source.replace(/\/\/[^/]*@/, "//");
  const bytes = await (isRemote ? fetched(source) : readLocal(source, file)).catch((error: Error) => {
    const cause = errorCode(error) ?? error.message;
    throw failure(
      `cannot get ${file} from ${shown} (${cause}); set LIGHTFOOT_NODE_MIRROR to a mirror, a folder or the file`,
    );
  });
  if (sha256Of(bytes) !== sha256)
    throw failure(`${file} from ${shown} does not have the pinned checksum, ${sha256}`);
  if (isRemote) keep(kept, bytes);
  return bytes;
}

async function readLocal(path: string, file: string): Promise<Buffer> {
  return readFileSync(statSync(path).isDirectory() ? join(path, file) : path);
}

async function fetched(url: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  const data = (chunk: Buffer): void => {
    if ((size += chunk.length) > MAX_BYTES) throw new Error("it is too large");
    chunks.push(chunk);
  };
  await download({ url, headers: {}, timeoutMs: SILENCE_MS }, { begin: () => undefined, data });
  return Buffer.concat(chunks);
}

function keep(path: string, bytes: Buffer): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(`${path}.${process.pid}`, bytes);
    renameSync(`${path}.${process.pid}`, path);
  } catch {
    // With a home that cannot be written, it is only fetched again next time.
  }
}

/** Reads the archive as a stream, since all of it would take 200 MB. */
async function fileInArchive(archive: Buffer, path: string): Promise<Buffer | undefined> {
  const tar = (await import("tar-stream")).default.extract();
  const unzipped = createGunzip().on("error", (error) => tar.destroy(error));
  unzipped.end(archive).pipe(tar as unknown as NodeJS.WritableStream);
  for await (const member of tar) {
    const file = member.header.name === path ? Buffer.alloc(member.header.size) : undefined;
    let filled = 0;
    for await (const chunk of member as AsyncIterable<Buffer>) if (file) filled += chunk.copy(file, filled);
    if (file) return file;
  }
  return undefined;
}
