import type { Program } from "./program.ts";

export const SSHD_PATHS = ["/etc/ssh/sshd_config", "/etc/ssh/sshd_config.d"];

/** Ubuntu, from 24.04 on, makes the socket's addresses from sshd's own files. */
export const sshdSocket = {
  name: "sshd-socket",
  units: ["ssh.socket", "sshd.socket"],
  reads: SSHD_PATHS.map((path) => ({
    path,
    format: "sshd",
    keys: ["Port", "ListenAddress", "AddressFamily"],
    onChange: "restart",
  })),
  generator: "/usr/lib/systemd/system-generators/sshd-socket-generator",
  portsIn,
} satisfies Program;

/** Authorized keys and the banner are read at each login. A reload keeps open sessions. */
export const sshd: Program = {
  name: "sshd",
  units: ["ssh.service", "sshd.service"],
  reads: SSHD_PATHS.map((path) => ({ path, onChange: "reload" })),
  configFlag: /\s-f\s*(\/\S+)/,
  validate: ["sshd", "-t"],
  runtimeFolder: "/run/sshd",
  // Debian 12's sshd forgets the socket at a reload, cannot bind the port itself, and exits.
  reloadFailsUnder: sshdSocket.units,
  portsIn,
};

function portsIn(text: string): number[] {
  return valuesOf("Port", text).map(Number).filter(Number.isInteger);
}

/** The first argument of each line that has the keyword. */
export function valuesOf(keyword: "Port" | "ListenAddress", text: string): string[] {
  const lines = text.matchAll(new RegExp(String.raw`^[ \t]*${keyword}[ \t=]+"?([^\s"]+)`, "gim"));
  return Array.from(lines, ([, value]) => value!);
}
