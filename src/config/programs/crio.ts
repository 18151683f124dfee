import type { Program, ProgramRead } from "./program.ts";

const RELOADED_KEYS = [
  ["crio", "runtime", "log_level"],
  ["crio", "runtime", "log_filter"],
  ["crio", "runtime", "default_runtime"],
  ["crio", "runtime", "runtimes"],
  ["crio", "image", "pause_image"],
  ["crio", "image", "pause_image_auth_file"],
  ["crio", "image", "pause_command"],
];

const settings = (path: string): ProgramRead[] => [
  { path, format: "toml", keys: RELOADED_KEYS, onChange: "reload" },
  { path, format: "toml", onChange: "restart" },
];

export const crio: Program = {
  name: "crio",
  units: ["crio.service"],
  reads: [
    ...settings("/etc/crio/crio.conf"),
    ...settings("/etc/crio/crio.conf.d"),
    { path: "/etc/containers/registries.conf", onChange: "reload" },
    { path: "/etc/containers/registries.conf.d", onChange: "reload" },
    { path: "/etc/containers/storage.conf", onChange: "restart" },
  ],
  configFlag: /\s(?:--config|-c)[= ](\/\S+)/,
  validate: ["crio", "config"],
};
