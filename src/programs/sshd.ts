import type { Program } from "./program.ts";

/** Authorized keys and the banner are read at each login. A reload keeps open sessions. */
export const sshd: Program = {
  name: "sshd",
  units: ["ssh.service", "sshd.service"],
  reads: [
    { path: "/etc/ssh/sshd_config", onChange: "reload" },
    { path: "/etc/ssh/sshd_config.d", onChange: "reload" },
  ],
  configFlag: /\s-f\s*(\/\S+)/,
  validate: ["sshd", "-t"],
};
