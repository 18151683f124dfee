apiVersion: lightfoot.dev/v1
kind: Program
metadata: { name: chrony }
spec:
  description: The time daemon
  units: [chrony, chronyd]
  configFlags: [-f]
  reads:
    - path: /etc/chrony.conf
    - path: /etc/chrony/chrony.conf
    - path: /etc/chrony/conf.d
    - { path: /etc/chrony/sources.d, onChange: reload }
  validate: [chronyd, -p]
  # SIGHUP makes it exit.
  reload: [chronyc, reload, sources]
