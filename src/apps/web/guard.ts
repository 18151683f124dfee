// Access control for the dashboard, which runs as root on a port that every local user and web page can reach.
import { timingSafeEqual } from "node:crypto";
import { isIP } from "node:net";
import type { MiddlewareHandler } from "hono";

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
];

const HEADERS = {
  "content-security-policy": POLICY.join("; "),
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
  "cache-control": "no-store",
};

/**
 * The token is in every URL, and never in a cookie: a browser sends a cookie to every port of the host, and another
 * user may listen on one. `names` are the accepted Host names.
 */
export function guard(token: string, names: readonly string[]): MiddlewareHandler {
  return async (context, next) => {
    for (const [name, value] of Object.entries(HEADERS)) context.header(name, value);
    const { req: request } = context;
    const [host = "", origin] = [request.header("host"), request.header("origin")];
    if (!isOurs(host, names))
      return context.text(
        "Lightfoot does not answer to this host name. Use its IP address, or localhost.\n",
        403,
      );
    if (origin !== undefined && origin !== `http://${host}`)
      return context.text("Lightfoot does not answer other sites' pages.\n", 403);
    if (!isSame(request.query("token") ?? "", token))
      return context.text(
        "Open the whole address that lightfoot ui printed. Its token is new at each start.\n",
        401,
      );
    if (request.method !== "GET" && request.method !== "HEAD")
      return context.text("The dashboard is read-only.\n", 405, { allow: "GET, HEAD" });
    return next();
  };
}

/**
 * Prevents DNS rebinding: an attacker's name can be pointed here, but an IP address cannot. The port is ignored, since
 * a tunnel may change it.
 */
function isOurs(host: string, names: readonly string[]): boolean {
  const [, ipv6, name] = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d+)?$/.exec(host.toLowerCase()) ?? [];
  return isIP(ipv6 ?? name ?? "") !== 0 || names.some((each) => each.toLowerCase() === name);
}

function isSame(given: string, token: string): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(token)];
  return a.length === b.length && timingSafeEqual(a, b);
}
