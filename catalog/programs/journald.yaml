apiVersion: lightfoot.dev/v1
kind: Program
metadata: { name: journald }
spec:
  # systemd holds its sockets through a restart, so no service loses its log.
  description: systemd's journal
  units: [systemd-journald]
  reads:
    - { path: /etc/systemd/journald.conf, format: ini, dialect: systemd }
    - { path: /etc/systemd/journald.conf.d, format: ini, dialect: systemd }
  validate:
    - sh
    - -c
    - |
      # journald has no validator, and ignores a bad line. One that finds /run empty and read-only reads its files and exits.
      start='mount -t tmpfs -o ro none /run && SYSTEMD_LOG_TARGET=console exec timeout 10 /lib/systemd/systemd-journald'
      unshare --mount --net true 2>/dev/null || exit 127
      echo "$LIGHTFOOT_FILES" | grep -q . || exit 0
      ! unshare --mount --net sh -c "$start" 2>&1 | grep -F "$(echo "$LIGHTFOOT_FILES" | sed 's/$/:/')" >&2
