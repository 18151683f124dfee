import type { Program } from "./program.ts";

export const NGINX_ERROR_LOG = "/var/log/nginx/error.log";

export const nginx: Program = {
  name: "nginx",
  units: ["nginx.service"],
  reads: [
    { path: "/etc/nginx", onChange: "reload" },
    // What is in use is reached through the links in sites-enabled and modules-enabled.
    { path: "/etc/nginx/sites-available", onChange: "none" },
    { path: "/etc/nginx/modules-available", onChange: "none" },
  ],
  configFlag: /\s-c\s*(\/\S+)/,
  validate: ["nginx", "-t", "-q"],
};
