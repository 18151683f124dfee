apiVersion: lightfoot.dev/v1
kind: Program
metadata: { name: containerd }
spec:
  description: The container runtime, whose containers survive its restart
  units: [containerd]
  configFlags: [--config, -c]
  reads:
    - { path: /etc/containerd/config.toml, format: toml }
    - path: /etc/containerd/conf.d
  # It reads these anew at each pull.
  ignores: [/etc/containerd/certs.d]
  validate: [containerd, config, dump]
