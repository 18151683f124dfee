import { textOf, type Bytes } from "#model/bytes.ts";
import { canonicalRegistry, DOCKER_LOGINS, registryOf } from "#model/container.ts";
import { Failure } from "#model/diagnostic.ts";
import type { Reason } from "#model/reason.ts";
import type { Docker, Login } from "../../../host/docker.ts";

/** Gives undefined for a file that is not there. */
type ReadFile = (path: string) => Bytes | undefined | Promise<Bytes | undefined>;

/** Docker gives only words. The first pattern that fits decides. */
const PULL_FAILURES: [reason: Reason, words: RegExp, advice: (host: string) => string][] = [
  [
    "RegistryUntrusted",
    /HTTP response to HTTPS client|x509:|does not look like a TLS handshake/,
    (host) => `Docker does not trust ${host}. Declare it under registries, with ca or insecure`,
  ],
  [
    "RegistryUnresolved",
    /dial tcp: lookup |no such host/,
    (host) => `the name of ${host} does not resolve on this machine`,
  ],
  [
    "RegistryUnreachable",
    /dial tcp |Client\.Timeout|i\/o timeout|deadline exceeded|handshake timeout/,
    (host) => `${host} cannot be reached`,
  ],
  // Docker Hub answers so for a private image and for a misspelt one alike.
  ["ImageNotFound", /repository does not exist/, (host) => `${host} has no such image, or it needs a login`],
  [
    "RegistryLoginRefused",
    /unauthorized|no basic auth credentials|authentication required|denied|forbidden/i,
    (host) =>
      `${host} wants a login that it accepts. Declare it under registries, with username and password`,
  ],
  [
    "ImageNotFound",
    /not found|manifest unknown|name unknown|no matching manifest/,
    (host) => `${host} has no such image`,
  ],
];

/** Pulls the image unless the machine has it, so a tag that has moved is not followed. Tells whether it pulled. */
export async function ensureImage(docker: Docker, image: string, readFile: ReadFile): Promise<boolean> {
  if ((await docker.image(image)) !== undefined) return false;
  const host = registryOf(image);
  const login = loginFor(host, await readFile(DOCKER_LOGINS));
  try {
    await docker.pull(image, login);
    return true;
  } catch (error) {
    if (!(error instanceof Failure) || error.reason === "DockerUnavailable") throw error;
    const known = PULL_FAILURES.find(([, words]) => words.test(error.message));
    const why = known === undefined ? error.message : `${known[2](host)} (${error.message})`;
    throw new Failure(known?.[0] ?? "PullFailed", `cannot pull ${image}: ${why}`);
  }
}

function loginFor(host: string, config: Bytes | undefined): Login | undefined {
  const logins = Object.entries(loginsIn(config));
  // Older clients wrote a URL as the key.
  const isFor = (key: string): boolean =>
    canonicalRegistry(key.replace(/^https?:\/\//, "").split("/")[0] ?? "") === host;
  const [, entry] = logins.find(([key]) => key === host) ?? logins.find(([key]) => isFor(key)) ?? [];
  if (typeof entry?.identitytoken === "string") return { identitytoken: entry.identitytoken };
  if (typeof entry?.auth !== "string" || entry.auth === "") return undefined;
  const [username = "", ...password] = Buffer.from(entry.auth, "base64").toString("utf8").split(":");
  return { username, password: password.join(":") };
}

type Logins = Record<string, { auth?: unknown; identitytoken?: unknown } | null>;

function loginsIn(config: Bytes | undefined): Logins {
  // Trimming also drops a byte-order mark.
  const text = config === undefined ? "" : textOf(config).trim();
  if (text === "") return {};
  try {
    return (JSON.parse(text) as { auths?: Logins }).auths ?? {};
  } catch {
    // The parser's own message would quote the file.
    throw new Failure("PullFailed", `${DOCKER_LOGINS}, which holds the registry logins, is not valid JSON`);
  }
}
