export const FAMILIES = ["ipv4", "ipv6"];

const OCTET = "(?:25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)";
const IPV4 = new RegExp(`^${OCTET}(?:\\.${OCTET}){3}$`);
const IPV6 = /^([\da-f.]*:[\da-f:.]*)(%[\w.-]+)?$/i;

/** The one spelling of an address that has many. Undefined for what is no address. */
export function canonicalAddress(text: string): string | undefined {
  if (IPV4.test(text)) return text;
  const [, address, zone = ""] = IPV6.exec(text) ?? [];
  const url = `http://[${address}]`;
  return address !== undefined && URL.canParse(url) ? new URL(url).hostname.slice(1, -1) + zone : undefined;
}

export function familyOf(address: string): string {
  return address.includes(":") ? "ipv6" : "ipv4";
}
