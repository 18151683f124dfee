// Reads the members of an archive, one by one and as streams. Its type is told from its first bytes.
import { isUtf8 } from "node:buffer";
import { spawn } from "node:child_process";
import fs from "node:fs";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { Failure } from "#model/diagnostic.ts";
import { errorCode } from "#os/errors.ts";

export interface Member {
  name: string;
  type: "file" | "directory" | "link" | "hardLink" | "other";
  mode: number;
  size: number;
  target?: string;
  data: AsyncIterable<Buffer>;
}

/** Throws once the archive is known to hold too much. */
export interface Limits {
  /** With what a zip's directory says, before any of it is inflated. */
  announced(entries: number, bytes: number): void;
  /** With the length of a tar so far, since its headers and its padding can be made to inflate too. */
  streamed(bytes: number): void;
}

const MAGIC = {
  zip: /^504b(?:0304|0506)/,
  gzip: /^1f8b/,
  xz: /^fd377a585a00/,
  zstd: /^(?:28b52ffd|5.2a4d18)/,
  tar: /^.{514}7573746172/,
};

const TAR_TYPES: Record<string, Member["type"]> = {
  file: "file",
  "contiguous-file": "file",
  directory: "directory",
  symlink: "link",
  link: "hardLink",
};

const MADE_ON_UNIX = [3, 19];
const ZIP_TYPES: Record<number, Member["type"]> = {
  0: "file",
  0o10: "file",
  0o04: "directory",
  0o12: "link",
};
const MAX_TARGET_BYTES = 4095;

export function refused(why: string): Failure {
  return new Failure("ArchiveRefused", why);
}

export async function* membersOf(file: string, limits: Limits): AsyncGenerator<Member> {
  const head = Buffer.alloc(512);
  const descriptor = fs.openSync(file, "r");
  try {
    fs.readSync(descriptor, head, 0, head.length, 0);
    const hex = head.toString("hex");
    // The name of a tar's first member could look like another format's magic, so tar is asked first.
    const format = (["tar", "zip", "gzip", "xz", "zstd"] as const).find((each) => MAGIC[each].test(hex));
    if (format === undefined) throw refused("it is no zip, and no tar that is plain or has gzip, xz or zstd");
    if (format === "zip") yield* zipMembers(file, limits);
    else if (format === "xz" || format === "zstd")
      yield* tarMembers(decompressedBy(format, descriptor), limits);
    else yield* tarMembers(format === "gzip" ? gunzipped(file) : fs.createReadStream(file), limits);
  } finally {
    fs.closeSync(descriptor);
  }
}

function gunzipped(file: string): Readable {
  const gunzip = createGunzip({ chunkSize: 64 * 1024 });
  pipeline(fs.createReadStream(file), gunzip).catch(() => undefined);
  return gunzip;
}

async function* decompressedBy(tool: "xz" | "zstd", descriptor: number): AsyncGenerator<Buffer> {
  // The archive says how much memory it takes. zstd has a limit of its own, of 128 MiB.
  const limit = tool === "xz" ? ["--memlimit-decompress=128MiB"] : [];
  const child = spawn(tool, ["-d", "-c", ...limit], { stdio: [descriptor, "pipe", "ignore"] });
  const ended = new Promise<unknown>((resolve) => child.on("error", resolve).on("close", resolve));
  try {
    yield* child.stdout ?? [];
    const result = await ended;
    if (errorCode(result) === "ENOENT") {
      const name = tool === "xz" ? "xz-utils (xz on Red Hat)" : tool;
      throw new Failure(
        "ToolMissing",
        `it needs ${tool}, which is not installed; add ${name} to the module's packages`,
      );
    }
    if (result !== 0)
      throw refused(`${tool} cannot read it: it is damaged, or needs more than 128 MiB of memory`);
  } finally {
    child.kill("SIGKILL");
  }
}

async function* tarMembers(source: AsyncIterable<Buffer>, limits: Limits): AsyncGenerator<Member> {
  const tar = (await import("tar-stream")).default.extract();
  const feed = async (): Promise<void> => {
    let bytes = 0;
    for await (const chunk of source) {
      limits.streamed((bytes += chunk.length));
      if (tar.destroyed) return;
      if (!tar.write(chunk)) await drained(tar);
    }
    tar.end(undefined);
  };
  feed().catch((error: unknown) => tar.destroy(error as Error));
  try {
    for await (const data of tar) {
      const { name, type, mode, size, linkname } = data.header;
      // A sparse file's data is not its contents.
      const { pax } = data.header as { pax?: object | null };
      const isSparse = Object.keys(pax ?? {}).some((key) => key.startsWith("GNU.sparse"));
      const kind = (!isSparse && TAR_TYPES[type ?? ""]) || "other";
      yield {
        name,
        type: kind,
        mode,
        size,
        target: linkname ?? undefined,
        data: data as AsyncIterable<Buffer>,
      };
      data.resume();
    }
  } finally {
    tar.destroy();
  }
}

function drained(stream: NodeJS.EventEmitter): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      stream.off("drain", done).off("close", done);
      resolve();
    };
    stream.on("drain", done).on("close", done);
  });
}

async function* zipMembers(file: string, limits: Limits): AsyncGenerator<Member> {
  const yauzl = (await import("yauzl")).default;
  const open = (): ReturnType<typeof yauzl.openPromise> => yauzl.openPromise(file, { decodeStrings: false });
  let [entries, bytes] = [0, 0];
  for await (const { uncompressedSize } of (await open()).eachEntry())
    limits.announced(++entries, (bytes += uncompressedSize));

  const zip = await open();
  for await (const entry of zip.eachEntry()) {
    const { fileNameRaw, generalPurposeBitFlag, extraFields, uncompressedSize: size } = entry;
    const isUnix = MADE_ON_UNIX.includes(entry.versionMadeBy >> 8);
    // Tools on Unix write names in UTF-8 without saying so.
    const name =
      isUnix && isUtf8(fileNameRaw)
        ? fileNameRaw.toString()
        : yauzl.getFileNameLowLevel(generalPurposeBitFlag, fileNameRaw, extraFields, false);
    const bits = isUnix ? entry.externalFileAttributes >>> 16 : 0;
    const type = name.endsWith("/") ? "directory" : (ZIP_TYPES[bits >> 12] ?? "other");
    const mode = bits & 0o777 || (type === "directory" ? 0o755 : 0o644);
    const data = (async function* (): AsyncGenerator<Buffer> {
      yield* await zip.openReadStreamPromise(entry);
    })();
    const chunks: Buffer[] = [];
    if (type === "link" && size <= MAX_TARGET_BYTES) for await (const chunk of data) chunks.push(chunk);
    yield { name, type, mode, size, target: Buffer.concat(chunks).toString(), data };
  }
}
