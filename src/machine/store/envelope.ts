import type { Files } from "../host/files.ts";
import { bytesOfText, textOf, type Bytes } from "#model/bytes.ts";
import { checksumOf } from "#model/fingerprint.ts";
import { STATE_FOLDER } from "#model/paths.ts";
import { readPrivate, StoreError } from "./private-files.ts";

/** The version of every format in the state folder. */
const VERSION = 1;

/** A smaller body is copied into one buffer, which costs less than two more writes. */
const MIN_UNJOINED_BYTES = 64 * 1024;

const HEAD = /^\{"version":(\d+),"checksum":"([0-9a-f]{16})","body":/;

/** JSON with a version and a checksum, on one line. `body` is JSON already. */
export function seal(body: string): Bytes[] {
  return sealBytes(bytesOfText(body));
}

export function sealBytes(bytes: Bytes): Bytes[] {
  const head = `{"version":${VERSION},"checksum":"${checksumOf(bytes).slice(0, 16)}","body":`;
  return (bytes.length < MIN_UNJOINED_BYTES ? [`${head}${bytes}}\n`] : [head, bytes, "}\n"]) as Bytes[];
}

/** Undefined if the checksum does not match. */
export function unseal(sealed: string): unknown {
  const json = bodyOf(sealed);
  return json === undefined ? undefined : JSON.parse(json);
}

function bodyOf(sealed: string): string | undefined {
  const [head, version, checksum] = HEAD.exec(sealed) ?? [];
  if (head === undefined || Number(version) !== VERSION) return undefined;
  const body = sealed.slice(head.length, sealed.lastIndexOf("}")) as Bytes;
  return checksumOf(body).slice(0, 16) === checksum ? textOf(body) : undefined;
}

/** Undefined where the file is missing. The checksum vouches for its shape, since only we write it. */
export function readSealed(files: Files, path: string, advice?: string): unknown {
  const json = readSealedText(files, path, advice);
  return json === undefined ? undefined : JSON.parse(json);
}

export function readSealedText(files: Files, path: string, advice?: string): string | undefined {
  const sealed = readPrivate(files, path);
  if (sealed === undefined) return undefined;
  const body = bodyOf(sealed);
  if (body !== undefined) return body;
  const version = Number(/^\s*\{\s*"version"\s*:\s*(\d+)/.exec(sealed)?.[1]);
  if (!(version > VERSION)) throw damaged(files, path, "is damaged", advice);
  throw new StoreError(
    `${files.root}${path} has format version ${version}, and this Lightfoot reads up to ${VERSION}. ` +
      "Nothing was changed.\nRun the newer Lightfoot that wrote it.",
  );
}

export function damaged(files: Files, path: string, problem: string, advice?: string): StoreError {
  const folder = files.root + STATE_FOLDER;
  const startAgain =
    `Restore it from a backup, or start again: mv ${folder} ${folder}.damaged, then apply your documents. ` +
    "What matches them is adopted and what differs is held. Copy its folder secrets/generated back first, " +
    "to keep your passwords and keys.";
  return new StoreError(`${files.root}${path} ${problem}. Nothing was changed.\n${advice ?? startAgain}`);
}
