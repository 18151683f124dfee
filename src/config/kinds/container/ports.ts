import * as z from "zod";
import type { Port } from "#model/container.ts";
import { converted, Refusal } from "../fields.ts";
import { addressIn } from "./networks.ts";

const PROTOCOLS = ["tcp", "udp", "sctp"] as const;
const HINT = 'Write it like "8080:80", "127.0.0.1:8080:80", "9000-9002:9000-9002" or "53:53/udp".';

type Range = [first: number, last: number];

interface Written {
  hostIp: string;
  published: string;
  target: string;
  protocol: string;
}

function rangeOf(text: string): Range | undefined {
  const match = /^(\d{1,5})(?:-(\d{1,5}))?$/.exec(text);
  const [first, last] = [Number(match?.[1]), Number(match?.[2] ?? match?.[1])];
  return first >= 1 && first <= last && last <= 65_535 ? [first, last] : undefined;
}

function expand(written: Written): Port[] | Refusal {
  const { protocol } = written;
  const hostIp = written.hostIp === "" ? "" : addressIn(written.hostIp);
  if (hostIp === undefined) return new Refusal("must name the host by its IP address", HINT);
  if (!PROTOCOLS.some((known) => known === protocol)) return new Refusal("must use tcp, udp or sctp", HINT);
  const inside = rangeOf(written.target);
  const isAny = written.published === "" || written.published === "0";
  const outside = rangeOf(written.published);
  if (!inside || (!outside && !isAny)) return new Refusal("must have ports from 1 to 65535", HINT);

  const [first, last] = inside;
  if (first === last) {
    return [{ hostIp, published: [...new Set(outside)].join("-"), target: first, protocol }];
  }
  if (outside && outside[1] - outside[0] !== last - first) {
    return new Refusal("must have ranges of the same length on both sides", HINT);
  }
  return Array.from({ length: last - first + 1 }, (_, offset) => {
    return {
      hostIp,
      published: outside ? String(outside[0] + offset) : "",
      target: first + offset,
      protocol,
    };
  });
}

/** Split from the right, since an IPv6 address has colons of its own. */
function splitShort(text: string): Written {
  const [mapping = "", ...protocol] = text.split("/");
  const parts = mapping.split(":");
  const target = parts.pop() ?? "";
  const published = parts.pop() ?? "";
  return { hostIp: parts.join(":"), published, target, protocol: protocol.join("/").toLowerCase() || "tcp" };
}

/** Each entry gives a list, since it may be a range. */
export function ports(): z.ZodType<Port[][]> {
  const textOrNumber = z.union([z.string(), z.number()]);
  const long = z.strictObject({
    target: textOrNumber.describe("The container's port."),
    published: textOrNumber.optional().describe("The machine's port, or a range to choose one from."),
    host_ip: z.string().optional().describe("The address to listen on. The default is all of them."),
    protocol: z.enum(PROTOCOLS).optional().describe("The default is `tcp`."),
    mode: z.enum(["host", "ingress"]).optional().describe("Has no effect outside a swarm."),
    name: z.string().optional().describe("For the reader only."),
    app_protocol: z.string().optional().describe("For the reader only."),
  });
  return z.array(
    converted(z.union([z.string(), z.number(), long]), (port) => {
      if (typeof port !== "object") return expand(splitShort(String(port)));
      const { host_ip: hostIp = "", published = "", target, protocol = "tcp" } = port;
      return expand({ hostIp, published: String(published), target: String(target), protocol });
    }),
  );
}
