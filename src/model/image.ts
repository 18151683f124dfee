export const DOCKER_LOGINS = "/root/.docker/config.json";

const HUB = "docker.io";
const HUB_NAMES = new Set([HUB, "index.docker.io", "registry-1.docker.io"]);

/** Docker Hub has several host names, and this picks one. */
export function canonicalRegistry(host: string): string {
  return HUB_NAMES.has(host) ? HUB : host;
}

/** The key of a registry's login in Docker's `config.json`. */
export function loginKeyOf(host: string): string {
  return HUB_NAMES.has(host) ? "https://index.docker.io/v1/" : host;
}

/** The host, with its port if it has one, that an image is pulled from. */
export function registryOf(image: string): string {
  return canonicalRegistry(splitHost(image).host);
}

/** One spelling for each image: `nginx` is `docker.io/library/nginx:latest`, and a digest beats a tag. */
export function canonicalImage(image: string): string {
  const host = registryOf(image);
  const [tagged = "", digest] = splitHost(image).rest.split("@");
  const [path = "", tag = "latest"] = tagged.split(":");
  const repository = host === HUB && !path.includes("/") ? `library/${path}` : path;
  return `${host}/${repository}${digest === undefined ? `:${tag}` : `@${digest}`}`;
}

function splitHost(image: string): { host: string; rest: string } {
  const slash = image.indexOf("/");
  const first = image.slice(0, Math.max(slash, 0));
  const isHost = first === "localhost" || /[.:A-Z]/.test(first);
  return isHost ? { host: first, rest: image.slice(slash + 1) } : { host: HUB, rest: image };
}
