// One GET, through the proxies of the environment and with the system's CAs. It is loaded only for a download.
import fs from "node:fs";
import http, { type IncomingMessage, type OutgoingHttpHeaders } from "node:http";
import https from "node:https";
import tls from "node:tls";
import { errorCode } from "./errors.ts";
import { DownloadError, type Receiver, type Request } from "./download.ts";

const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];

/** Where Debian, Red Hat, SUSE and Alpine keep their bundles. */
const CA_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/ssl/cert.pem",
];

const CAUSES: Record<string, string> = {
  ECONNREFUSED: "the connection was refused",
  ECONNRESET: "the connection was cut",
  ENOTFOUND: "the name does not resolve",
  EAI_AGAIN: "the name does not resolve",
  EHOSTUNREACH: "there is no route to it",
  ENETUNREACH: "there is no route to it",
};

export async function download({ url, headers, timeoutMs }: Request, receiver: Receiver): Promise<void> {
  const silence = new AbortController();
  const timer = setTimeout(() => silence.abort(), timeoutMs);
  let response: IncomingMessage | undefined;
  let isReceiving = false;
  const give = (work: () => void): void => {
    isReceiving = true;
    work();
    isReceiving = false;
    timer.refresh();
  };
  try {
    const first = new URL(url);
    for (let next = first, hops = 0; ; hops++) {
      // The login and the headers are for the server that the document names.
      const own = next.origin === first.origin ? { ...loginOf(first, "authorization"), ...headers } : {};
      response = await get(next, { "user-agent": "lightfoot", ...own }, silence.signal);
      timer.refresh();
      const { statusCode = 0, headers: answer } = response;
      if (statusCode === 200) break;
      response.destroy();
      if (!REDIRECTS.includes(statusCode) || answer.location === undefined)
        throw new DownloadError(`the server answered ${statusCode}`, {
          mayPass: statusCode >= 500 || statusCode === 429,
        });
      if (hops === MAX_REDIRECTS) throw new DownloadError(`it redirects more than ${MAX_REDIRECTS} times`);
      next = redirected(answer.location, next);
    }
    const length = response.headers["content-length"];
    give(() => receiver.begin(length === undefined ? undefined : Number(length)));
    for await (const chunk of response) give(() => receiver.data(chunk as Buffer));
    // An answer with no length ends as if it were whole when its connection is closed.
    silence.signal.throwIfAborted();
  } catch (error) {
    if (isReceiving || error instanceof DownloadError) throw error;
    const why = silence.signal.aborted ? `the server was silent for ${timeoutMs / 1000}s` : causeOf(error);
    throw new DownloadError(why, { mayPass: true });
  } finally {
    clearTimeout(timer);
    response?.destroy();
  }
}

function redirected(location: string, from: URL): URL {
  const url = URL.canParse(location, from.href) ? new URL(location, from) : undefined;
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  throw new DownloadError("it redirects to something that is no http or https URL");
}

/** An error's own message may quote the URL. */
function causeOf(error: unknown): string {
  const refusal = error instanceof Error ? /^Bad response: (\d+)$/.exec(error.message)?.[1] : undefined;
  if (refusal !== undefined) return `the proxy answered ${refusal}`;
  const code = errorCode(error) ?? "no valid answer";
  if (/CERT|SIGNATURE/.test(code)) return `its certificate is not trusted (${code})`;
  return CAUSES[code] ?? `the connection failed (${code})`;
}

async function get(url: URL, given: OutgoingHttpHeaders, signal: AbortSignal): Promise<IncomingMessage> {
  const target = new URL(url.origin + url.pathname + url.search);
  const proxy = await proxyFor(target);
  const isSecure = target.protocol === "https:";
  const ca = isSecure || proxy?.protocol === "https:" ? trustedCAs() : undefined;
  let [server, options]: [URL, https.RequestOptions] = [target, { headers: given, signal, ca, agent: false }];
  if (proxy && isSecure) {
    const { HttpsProxyAgent } = await import("hpagent");
    const proxyRequestOptions = { ca, signal };
    options = { ...options, agent: new HttpsProxyAgent({ proxy, proxyRequestOptions }) };
  } else if (proxy) {
    // Proxies commonly refuse a tunnel to any port but 443, so plain HTTP is asked of the proxy itself.
    const headers = { ...given, host: target.host, ...loginOf(proxy, "proxy-authorization") };
    [server, options] = [new URL(proxy.origin), { ...options, headers, path: target.href }];
  }
  return new Promise((resolve, reject) => {
    (server.protocol === "https:" ? https : http).get(server, options, resolve).on("error", reject);
  });
}

async function proxyFor(url: URL): Promise<URL | undefined> {
  const { getProxyForUrl } = await import("proxy-from-env");
  const written = getProxyForUrl(url.href);
  if (written === "") return undefined;
  // A proxy with no scheme speaks plain HTTP, as for curl and git. The library gives it the scheme of the URL.
  const hasScheme = Object.values(process.env).includes(written);
  const address = hasScheme ? written : written.replace(/^https:/, "http:");
  if (/^https?:/i.test(address) && URL.canParse(address)) return new URL(address);
  throw new DownloadError("the proxy in the environment is no http or https URL");
}

function loginOf({ username, password }: URL, header: string): OutgoingHttpHeaders {
  if (username === "" && password === "") return {};
  return {
    [header]: `Basic ${Buffer.from(decodeURIComponent(`${username}:${password}`)).toString("base64")}`,
  };
}

/** Node 20 knows only the CAs that it was built with. Those serve only where the system has no bundle. */
function trustedCAs(): string[] {
  const { SSL_CERT_FILE, NODE_EXTRA_CA_CERTS } = process.env;
  const read = (path?: string): string[] =>
    path && fs.existsSync(path) ? [fs.readFileSync(path, "utf8")] : [];
  const system = read(SSL_CERT_FILE ?? CA_BUNDLES.find((path) => fs.existsSync(path)));
  return [...(system.length > 0 ? system : tls.rootCertificates), ...read(NODE_EXTRA_CA_CERTS)];
}
