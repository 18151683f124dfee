apiVersion: lightfoot.dev/v1
kind: Program
metadata: { name: caddy }
spec:
  description: The Caddy web server
  units: [caddy]
  configFlags: [--config, -c]
  reads:
    - { path: /etc/caddy, onChange: reload }
    - { path: /etc/caddy/Caddyfile, format: text, onChange: reload }
  validate:
    - sh
    - -c
    - |
      command -v caddy >/dev/null && id caddy >/dev/null || exit 127
      # It opens the log files that it finds named, which must not come to belong to root.
      cd / && exec runuser -u caddy -- caddy validate --config /etc/caddy/Caddyfile
  # After a reload that it refuses, Debian 12's Caddy never tells systemd that it is ready, so `systemctl reload` would hang.
  # This waits for the server's answer and fails with its words, so it needs no readBack.
  reload: [runuser, -u, caddy, --, caddy, reload, --force, --config, /etc/caddy/Caddyfile]
