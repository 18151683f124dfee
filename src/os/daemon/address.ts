export interface ListenAddress {
  host: string;
  port: number;
}

export const LOOPBACK = "127.0.0.1";
export const AGENT_ADDRESS: ListenAddress = { host: LOOPBACK, port: 9748 };
export const CONTROLLER_ADDRESS: ListenAddress = { host: LOOPBACK, port: 9749 };
export const DASHBOARD_ADDRESS: ListenAddress = { host: LOOPBACK, port: 9750 };

const MAX_PORT = 65_535;

/** `PORT`, `:PORT`, `HOST:PORT` or `[IPv6]:PORT`. With no host, it is on loopback. */
export function parseAddress(text: string): ListenAddress | undefined {
  const [, name, ipv6, port] = /^(?:(?:([\w.-]*)|\[([\da-f]*:[\w:.%]*)\]):)?(\d{1,5})$/i.exec(text) ?? [];
  return Number(port) <= MAX_PORT ? { host: name || ipv6 || LOOPBACK, port: Number(port) } : undefined;
}

export function spellAddress({ host, port }: ListenAddress): string {
  return `${host.includes(":") ? `[${host}]` : host}:${port}`;
}
