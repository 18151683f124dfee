import * as z from "zod";
import type { Attachment } from "#model/container.ts";
import { once } from "#model/once.ts";
import { converted, Refusal } from "../fields.ts";

const ipAddress = once(() => z.union([z.ipv4(), z.ipv6()]));

/** An IP address without the brackets that may enclose it, or undefined for anything else. */
export function addressIn(text: string): string | undefined {
  return ipAddress().safeParse(text.replace(/^\[(.*)]$/, "$1")).data;
}

export const HOST_NAME = /^\w[\w.-]{0,252}$/;

function refusalOf({ name, aliases, ipv4, ipv6 }: Attachment): Refusal | undefined {
  if (!HOST_NAME.test(name))
    return new Refusal("must name each network with letters, digits, '-', '_' and '.'");
  if (name === "host" || name === "none") {
    return new Refusal("cannot hold host or none", "Write network_mode: host, or network_mode: none.");
  }
  if (name === "default") {
    const hint = "Give the network a name of its own, or write bridge for the one that Docker starts with.";
    return new Refusal("cannot hold default, since there is no Compose project to have one", hint);
  }
  if (name !== "bridge" || (aliases.length === 0 && !ipv4 && !ipv6)) return undefined;
  return new Refusal("cannot have aliases or fixed addresses on bridge", "Use a network of your own.");
}

export function networks(): z.ZodType<Attachment[]> {
  const alias = converted(z.string(), (text) =>
    HOST_NAME.test(text) ? text : new Refusal("must be a host name"),
  );
  const settings = z.strictObject({
    aliases: z.array(alias).optional().describe("More names for the container on this network."),
    ipv4_address: z.ipv4().optional().describe("A fixed address. Make the network, with its subnet, first."),
    ipv6_address: z.ipv6().optional().describe("The same, for IPv6."),
  });
  return converted(z.union([z.array(z.string()), z.record(z.string(), settings.nullable())]), (written) => {
    const attachments = Array.isArray(written)
      ? [...new Set(written)].map((name) => ({ name, aliases: [] }))
      : Object.entries(written).map(([name, on]) => {
          return { name, aliases: on?.aliases ?? [], ipv4: on?.ipv4_address, ipv6: on?.ipv6_address };
        });
    return attachments.map(refusalOf).find((refusal) => refusal !== undefined) ?? attachments;
  });
}

function hostLineOf(name: string, written: string): string | undefined {
  const address = written === "host-gateway" ? written : addressIn(written);
  return address !== undefined && HOST_NAME.test(name) ? `${name}:${address}` : undefined;
}

/** Each as `name:address`. */
export function extraHosts(): z.ZodType<string[]> {
  const map = z.record(z.string(), z.union([z.string(), z.array(z.string())]));
  return converted(z.union([z.array(z.string()), map]), (written) => {
    const lines = Array.isArray(written)
      ? written.map((item) => {
          const [name = ""] = item.split(/[=:]/, 1);
          return hostLineOf(name, item.slice(name.length + 1));
        })
      : Object.entries(written).flatMap(([name, all]) => [all].flat().map((each) => hostLineOf(name, each)));
    if (lines.every((line) => line !== undefined)) return lines;
    return new Refusal(
      "must give each host name an IP address or host-gateway",
      "Write it like db.mesh=10.9.0.2.",
    );
  });
}
