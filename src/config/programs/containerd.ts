import type { Program } from "./program.ts";

/** It reads its hosts folder at each pull, and its containers survive its restart. */
export const containerd: Program = {
  name: "containerd",
  units: ["containerd.service"],
  reads: [
    { path: "/etc/containerd/config.toml", onChange: "restart" },
    { path: "/etc/containerd/conf.d", onChange: "restart" },
  ],
  configFlag: /\s(?:--config|-c)[= ](\/\S+)/,
  validate: ["containerd", "config", "dump"],
};
