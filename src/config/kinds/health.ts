import type { Origin } from "#model/claim.ts";
import type { Health, Probe } from "#model/consumer.ts";
import { once } from "#model/once.ts";
import { argv, converted, Refusal, timeout } from "./fields.ts";
import * as z from "zod";

const DEFAULT_TIMEOUT_MS = 30_000;

function parseUrl(url: string): string | Refusal {
  if (/^https?:\/\//i.test(url) && URL.canParse(url)) return url;
  return new Refusal("must be an http or https URL", "Write it like http://127.0.0.1:8080/up.");
}

function parseAddress(address: string | number): { host: string; port: number } | Refusal {
  const match = /^(?:(?:\[([\da-f:.]+)\]|([\w.-]*)):)?(\d{1,5})$/i.exec(String(address));
  const port = Number(match?.[3]);
  if (match && port >= 1 && port <= 65_535) return { host: match[1] || match[2] || "127.0.0.1", port };
  return new Refusal("must be a port, or host:port", 'Write it like 5432, "db.mesh:5432" or "[::1]:5432".');
}

export const health = once((): z.ZodType<Health> => {
  const written = z.strictObject({
    http: converted(z.string(), parseUrl).optional().describe("A URL that must answer with success."),
    tcp: converted(z.union([z.string(), z.number()]), parseAddress)
      .optional()
      .describe("A `PORT` or `HOST:PORT` that must accept a connection."),
    command: argv().optional().describe("A command that must exit 0."),
    timeout: timeout().optional().describe("How long it may take to become healthy. The default is `30s`."),
  });
  return converted(written, ({ http, tcp, command, timeout: timeoutMs = DEFAULT_TIMEOUT_MS }) => {
    const probes: Probe[] = [
      ...(http ? [{ http }] : []),
      ...(tcp ? [{ tcp }] : []),
      ...(command ? [{ command }] : []),
    ];
    const [probe] = probes;
    if (probe && probes.length === 1) return { probe, timeoutMs };
    return new Refusal("must have exactly one of http, tcp and command");
  });
});

export function lowerHealth(declared: Health | undefined, { sensitive }: Origin): Health[] {
  if (!declared) return [];
  return [sensitive ? { ...declared, sensitive } : declared];
}
