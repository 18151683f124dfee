import { Refusal } from "../fields.ts";

const LABEL = String.raw`[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?`;
const HOST = String.raw`(?:${LABEL}(?:\.${LABEL})*|\[[a-fA-F0-9:]+\])(?::\d{1,5})?`;
const COMPONENT = String.raw`[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*`;
const IMAGE = String.raw`(?:${HOST}/)?${COMPONENT}(?:/${COMPONENT})*(?::\w[\w.-]{0,127})?(?:@sha256:[a-f0-9]{64})?`;
const MAX_IMAGE_LENGTH = 512;
const MAX_HOST_LENGTH = 255;

export function parseContainerName(name: string): string | Refusal {
  if (name.includes(".lightfoot-")) {
    return new Refusal("must not hold '.lightfoot-', which marks the containers that Lightfoot sets aside");
  }
  if (/^[A-Za-z0-9][\w.-]{1,199}$/.test(name)) return name;
  return new Refusal("must be 2 to 200 letters, digits, '-', '_' and '.', starting with a letter or a digit");
}

export function parseImage(image: string): string | Refusal {
  if (/^(sha256:)?[a-f0-9]{64}$/.test(image)) {
    return new Refusal("must be a name, since an id cannot be pulled", "Pin it as NAME@sha256:DIGEST.");
  }
  if (image.length <= MAX_IMAGE_LENGTH && new RegExp(`^${IMAGE}$`).test(image)) return image;
  const hint = "Write it like nginx:1.27 or registry.mesh:5000/web:1.4, in lower case and with no http://.";
  return new Refusal("must be an image's name", hint);
}

export function parseRegistryHost(host: string): string | Refusal {
  const hint = "Write it as an image's name begins, like registry.mesh:5000, with no http:// and no path.";
  const isHost = host.length <= MAX_HOST_LENGTH && new RegExp(`^${HOST}$`).test(host);
  const port = Number(/:(\d+)$/.exec(host)?.[1] ?? 443);
  if (!isHost || port < 1 || port > 65_535) return new Refusal("must be a host, or host:port", hint);
  if (host === "localhost" || /[.:]/.test(host)) return host;
  return new Refusal("must have a dot or a port, or Docker takes it for an account on Docker Hub", hint);
}
