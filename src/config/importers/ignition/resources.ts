import { createHash } from "node:crypto";
import { posix } from "node:path";
import { gunzipSync } from "node:zlib";
import type { Bytes } from "#model/bytes.ts";
import { bufferOf, bytesOfBuffer, bytesOfText, inMebibytes, MAX_FILE_BYTES } from "#model/bytes.ts";
import { isWithin } from "#model/paths.ts";
import { Allowance } from "../../documents/limits.ts";
import type { LocalFiles, TreeEntry } from "../../documents/foreign.ts";
import { decodeBase64 } from "../../kinds/fields.ts";
import type { Field } from "../field.ts";

const URL_HINT = "Write it like data:,text%0A or data:;base64,dGV4dAo=. An empty file is data:, alone.";

/** Whether a resource names any contents. */
export function hasContents(resource: Field): boolean {
  const given = (resource.value ?? {}) as Record<string, unknown>;
  return ["source", "inline", "local"].some((key) => given[key] !== undefined && given[key] !== null);
}

/** Turns Ignition's resources into bytes. They all end up in one file of documents, and so share a limit. */
export class Resources {
  /** For the configs that resources hold. */
  readonly allowance = new Allowance();
  readonly #files: LocalFiles;
  #room = MAX_FILE_BYTES;

  constructor(files: LocalFiles) {
    this.#files = files;
  }

  /** Undefined if it has no contents, or if an error was reported. */
  bytesOf(resource: Field, filesFolder: string | undefined): Bytes | undefined {
    const names = filesFolder === undefined ? ["source"] : ["source", "inline", "local"];
    const [given, second] = names.map((name) => resource.get(name)).filter((each) => each.isGiven);
    const [compression, verification] = [resource.get("compression"), resource.get("verification")];
    const hash = verification.get("hash");
    resource.ignore("httpHeaders");
    resource.finish();
    verification.finish();
    if (second) return second.refuse(`cannot be given with ${given!.key}`, "Remove one of the two.");
    const packed = given && this.#fetch(given, filesFolder);
    const bytes = packed === undefined ? undefined : this.#unpack(packed, compression);
    return bytes !== undefined && isVerified(bytes, hash) ? this.#admit(bytes, resource) : undefined;
  }

  /** `within` is a path below the field's own, for a file of a tree. */
  local(field: Field, filesFolder: string, within = ""): Bytes | undefined {
    const bytes = this.#readLocal(field, filesFolder, within);
    return bytes === undefined ? undefined : this.#admit(bytes, field);
  }

  tree(field: Field, filesFolder: string): TreeEntry[] {
    const path = localPath(field, filesFolder);
    const entries = path === undefined ? [] : this.#files.tree(path);
    return Array.isArray(entries) ? entries : (field.refuse(`names ${path}, which ${entries.message}`) ?? []);
  }

  #readLocal(field: Field, filesFolder: string, within = ""): Bytes | undefined {
    const base = localPath(field, filesFolder);
    if (base === undefined) return undefined;
    const path = posix.join(base, within);
    const bytes = this.#files.bytes(path);
    if (typeof bytes === "string") return bytes;
    return field.refuse(
      `names ${path}, which ${bytes.message}`,
      "Give the folder of local files with --dir.",
    );
  }

  #fetch(field: Field, filesFolder: string | undefined): Bytes | undefined {
    if (field.key === "local") return this.#readLocal(field, filesFolder!);
    const text = field.text();
    if (text === undefined) return undefined;
    if (field.key === "inline") return bytesOfText(text);
    if (/^(https?|tftp|s3|arn|gs|oem):/i.test(text))
      return field.unsupported("it is remote", "Fetch it, and add it to the module with source:.");
    return decodeDataUrl(text, field);
  }

  #unpack(packed: Bytes, compression: Field): Bytes | undefined {
    if (compression.isEmpty) return packed;
    if (compression.value !== "gzip") return compression.refuse("must be gzip, or empty");
    try {
      return bytesOfBuffer(gunzipSync(bufferOf(packed), { maxOutputLength: Math.max(this.#room, 1) }));
    } catch (error) {
      if (error instanceof RangeError) return this.#overflow(compression);
      return compression.refuse("is gzip, but the contents are not, or are cut short");
    }
  }

  #admit(bytes: Bytes, field: Field): Bytes | undefined {
    if (bytes.length > this.#room) return this.#overflow(field);
    this.#room -= bytes.length;
    return bytes;
  }

  #overflow(field: Field): undefined {
    // Each further resource is then refused at its first byte.
    this.#room = 0;
    const hint = "Import fewer files at once, or ship large ones by other means.";
    return field.refuse(`takes the imported contents past ${inMebibytes(MAX_FILE_BYTES)}`, hint);
  }
}

function localPath(field: Field, filesFolder: string): string | undefined {
  const written = field.required();
  if (written === undefined) return undefined;
  const path = posix.join(filesFolder, written, ".");
  if (isWithin(path, filesFolder)) return path;
  return field.refuse(`leads out of ${filesFolder}`, "Give the folder of local files with --dir.");
}

/** Byte by byte, since `%FF` is no text, and with `+` left as it is. */
function decodeDataUrl(url: string, field: Field): Bytes | undefined {
  const header = /^data:([^,]*),/i.exec(url);
  if (!header) return field.refuse(url === "" ? "is empty" : "must be a URL", URL_HINT);
  const escaped = bytesOfText(url.slice(header[0].length));
  if (/%(?![0-9a-f]{2})/i.test(escaped))
    return field.refuse("has a % that two hexadecimal digits do not follow", "Write a percent sign as %25.");
  const data = escaped.replace(/%(..)/g, (_all, digits: string) =>
    String.fromCharCode(Number.parseInt(digits, 16)),
  );
  if (!/;base64$/i.test(header[1]!)) return data as Bytes;
  return decodeBase64(data) ?? field.refuse("is not base64", URL_HINT);
}

function isVerified(bytes: Bytes, hash: Field): boolean {
  if (hash.isEmpty) return true;
  const [, algorithm, digest] = /^(sha256|sha512)-([0-9a-f]+)$/.exec(hash.text()?.toLowerCase() ?? "") ?? [];
  if (algorithm === undefined) hash.refuse("must be sha256-DIGEST or sha512-DIGEST");
  else if (createHash(algorithm).update(bufferOf(bytes)).digest("hex") === digest) return true;
  else
    hash.refuse(
      "does not match the contents",
      "It is the digest of the contents once they are decompressed.",
    );
  return false;
}
