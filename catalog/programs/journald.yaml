apiVersion: lightfoot.dev/v1
kind: Program
metadata: { name: journald }
spec:
  # systemd holds its sockets through a restart, so no service loses its log.
  description: systemd's journal
  units: [systemd-journald]
  reads:
    - path: /etc/systemd/journald.conf
    - path: /etc/systemd/journald.conf.d
