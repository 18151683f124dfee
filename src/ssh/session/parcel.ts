import { createHash } from "node:crypto";
import { promisify } from "node:util";
import { gzip } from "node:zlib";

/** A file as it travels. All the machines that need it share one. */
export interface Parcel {
  /** Of the file, not of its gzipped bytes. */
  sha256: string;
  gzipped: Buffer;
}

/** Node takes several times as long at the usual level, for a tenth fewer bytes. */
const GZIP_LEVEL = 1;

export const sha256Of = (bytes: Buffer): string => createHash("sha256").update(bytes).digest("hex");

export async function parcelOf(bytes: Buffer): Promise<Parcel> {
  return { sha256: sha256Of(bytes), gzipped: await promisify(gzip)(bytes, { level: GZIP_LEVEL }) };
}
