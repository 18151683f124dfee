import type { Program } from "./program.ts";

/** systemd holds its sockets through a restart, so no service loses its log. */
export const journald: Program = {
  name: "journald",
  units: ["systemd-journald.service"],
  reads: [
    { path: "/etc/systemd/journald.conf", onChange: "restart" },
    { path: "/etc/systemd/journald.conf.d", onChange: "restart" },
  ],
};
