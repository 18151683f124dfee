import type { Program } from "./program.ts";

export const chrony: Program = {
  name: "chrony",
  units: ["chrony.service", "chronyd.service"],
  reads: [
    { path: "/etc/chrony.conf", onChange: "restart" },
    { path: "/etc/chrony/chrony.conf", onChange: "restart" },
    { path: "/etc/chrony/conf.d", onChange: "restart" },
    { path: "/etc/chrony/sources.d", onChange: "reload" },
  ],
  configFlag: /\s-f\s*(\/\S+)/,
  validate: ["chronyd", "-p"],
  // SIGHUP makes it exit.
  reload: ["chronyc", "reload", "sources"],
};
