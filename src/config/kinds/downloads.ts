import * as z from "zod";
import { isCommit, type ArtifactClaim } from "#model/artifact.ts";
import { MIB } from "#model/bytes.ts";
import type { Permissions } from "#model/claim.ts";
import { byteSize } from "./container/resources.ts";
import { anyText, converted, entry, flag, flagOf, managedPath, Refusal, timeout } from "./fields.ts";
import type { Complain, Kind, Lowering } from "./kind.ts";
import { permissionFields, permissionsOf } from "./permissions.ts";

const MAX_BYTES = 4096 * MIB;
const MAX_ENTRIES = 100_000;
const SILENCE_MS = 30_000;

interface Shared extends Permissions {
  path: string;
  keep?: string[];
  exclusive?: boolean;
  timeout?: number;
}

interface DownloadEntry extends Shared {
  url: string;
  sha256: string;
  headers?: Record<string, string>;
  extract?: false | { strip?: number; maxEntries?: number };
  maxSize?: number;
}

function sharedFields(): {
  [Field in keyof Omit<Shared, "path">]-?: z.ZodOptional<z.ZodType<Shared[Field]>>;
} {
  const { mode, owner, group } = permissionFields();
  return {
    mode: mode.describe('That of the file, `"0644"` by default, or of the top folder, `"0755"` by default.'),
    owner: owner.describe("The user's name or id, for all that is installed."),
    group: group.describe("The group's name or id, for all that is installed."),
    keep: z
      .array(converted(anyText(), parsePattern))
      .optional()
      .describe(
        "Paths in the folder, such as `data` or `**/*.log`, that stay as they are from version to version, and are never drift.",
      ),
    exclusive: flag().optional().describe("Whatever else someone adds to the folder is drift."),
    timeout: timeout().optional().describe("How long the server may be silent. The default is `30s`."),
  };
}

function parsePattern(pattern: string): string | Refusal {
  const names = pattern.split("/").filter((name) => name !== "" && name !== ".");
  const isInside = !pattern.startsWith("/") && !names.includes("..") && !/\p{Cc}/u.test(pattern);
  if (isInside && names.length > 0 && names.lastIndexOf("**") <= 0 && names.at(-1) !== "**")
    return `/${names.join("/")}`;
  return new Refusal("must be a path inside the folder", "Write it like data, logs/*.log or **/cache.");
}

function claim(written: Shared, source: ArtifactClaim["source"], lowering: Lowering): void {
  const { path, keep = [], exclusive = false } = written;
  const { origin } = lowering;
  const permissions = permissionsOf(written);
  lowering.claim({ primitive: "artifact", origin, path, source, permissions, keep, exclusive });
}

function parseUrl(url: string): string | Refusal {
  if (!/^https?:\/\/\S+$/i.test(url) || !URL.canParse(url))
    return new Refusal(
      "must be an http or https URL",
      "For a file beside the document, use files with source.",
    );
  const { username, password } = new URL(url);
  try {
    if (!/\p{Cc}/u.test(decodeURIComponent(username + password))) return url;
  } catch {
    // A lone % is refused like a control character.
  }
  return new Refusal("has a login that cannot be sent", "Write % as %25, and leave out control characters.");
}

function parseChecksum(text: string): string | Refusal {
  const digits = /^(?:sha256:)?([0-9a-f]{64})$/.exec(text.trim().toLowerCase())?.[1];
  return digits ?? new Refusal("must be 64 hex digits", "sha256sum FILE prints them.");
}

function parseHeaders(headers: Record<string, string>): Record<string, string> | Refusal {
  const trimmed = Object.entries(headers).map(([name, value]): [string, string] => [name, value.trim()]);
  return trimmed.every(([name, value]) => /^[\w!#$%&'*+.^`|~-]+$/.test(name) && /^[\t -~]*$/.test(value))
    ? Object.fromEntries(trimmed)
    : new Refusal("must be HTTP headers, each with one line of ASCII as its value");
}

function extractField(): z.ZodType<DownloadEntry["extract"]> {
  const options = z.strictObject({
    strip: z.int().min(0).optional().describe("How many leading folders to drop from each name."),
    maxEntries: z.int().min(1).optional().describe("The most that it may hold. The default is 100000."),
  });
  return z.preprocess(
    (value) => (flagOf(value) === true ? {} : (flagOf(value) ?? value)),
    z.union([options, converted(z.boolean(), () => false as const)]),
  );
}

function refuseTreeFields(download: DownloadEntry, refuse: Complain): void {
  for (const field of download.extract ? [] : (["keep", "exclusive"] as const))
    if (download[field] !== undefined) refuse([field], "is only for a folder", "Add extract, or remove it.");
}

export const downloads: Kind<DownloadEntry> = {
  description: "Files and archives to fetch. Each is checked before anything stops, and replaced whole.",
  identity: "path",
  schema: () =>
    entry({
      path: managedPath().describe("The file, or with `extract` the folder. Missing parents are made."),
      url: converted(z.string(), parseUrl).describe("An http or https URL. It may hold a login."),
      sha256: converted(z.string(), parseChecksum).describe("The checksum of what the URL gives."),
      headers: converted(z.record(z.string(), anyText()), parseHeaders)
        .optional()
        .describe("Sent with the request, but not after a redirect to another server."),
      extract: extractField()
        .optional()
        .describe("`true`, or these options, to unpack a tar (plain, gzip, xz or zstd) or a zip."),
      maxSize: byteSize()
        .optional()
        .describe("The most that is fetched, and the most that it may unpack to. The default is `4g`."),
      ...sharedFields(),
    }),
  check: refuseTreeFields,
  lower(download, lowering) {
    const { url, sha256, headers = {}, extract, maxSize = MAX_BYTES, timeout = SILENCE_MS } = download;
    const limits = { maxBytes: maxSize, timeoutMs: timeout };
    const unpacking = extract
      ? { extract: { strip: extract.strip ?? 0, maxEntries: extract.maxEntries ?? MAX_ENTRIES } }
      : {};
    claim(download, { type: "download", url, sha256, headers, ...unpacking, ...limits }, lowering);
  },
};

/** Anything else could be one of git's options, or name a helper program for git to run. */
function parseRepository(repository: string): string | Refusal {
  if (/^https?:/i.test(repository)) return parseUrl(repository);
  const forms = [
    /^(?:ssh|git):\/\/(?:\w[\w.+-]*@)?[\w[][^\s@/]*\/\S+$/,
    /^(?:file:\/\/)?\/\P{Cc}+$/u,
    /^(?:\w[\w.+-]*@)?\w[\w.-]*:(?![:-]|\/\/)\S+$/,
  ];
  if (forms.some((form) => form.test(repository)) && !/\p{Cc}/u.test(repository)) return repository;
  return new Refusal(
    "must be an https, http, ssh, git or file URL, user@host:path, or an absolute path",
    "A password goes only in an https or http URL.",
  );
}

/** As git-check-ref-format(1) has it, and nothing that looks like an option. */
function parseRef(ref: string): string | Refusal {
  if (isCommit(ref.toLowerCase())) return ref.toLowerCase();
  return ref === "" || /^[-+/.]|[\s\p{Cc}~^:?*[\\]|\.\.|@\{|\/[/.]|[/.]$/u.test(ref)
    ? new Refusal("must be the name of a tag or a branch, or a commit")
    : ref;
}

export const checkouts: Kind<Shared & { repository: string; ref?: string }> = {
  description: "Git checkouts. Each is fetched before anything stops, and replaced whole.",
  identity: "path",
  schema: () =>
    entry({
      path: managedPath().describe("The folder. Missing parents are made."),
      repository: converted(z.string(), parseRepository).describe("As `git clone` takes it."),
      ref: converted(z.string(), parseRef)
        .optional()
        .describe("A tag, a branch or a commit. If you leave it out, the repository's default branch."),
      ...sharedFields(),
    }),
  lower(checkout, lowering) {
    const { repository, ref = "HEAD", timeout = SILENCE_MS } = checkout;
    claim(checkout, { type: "checkout", repository, ref, timeoutMs: timeout }, lowering);
  },
};
