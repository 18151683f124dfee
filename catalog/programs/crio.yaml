apiVersion: lightfoot.dev/v1
kind: Program
metadata: { name: crio }
x-reloaded: &reloaded
  - crio.runtime.log_level
  - crio.runtime.log_filter
  - crio.runtime.default_runtime
  - crio.runtime.runtimes
  - crio.image.pause_image
  - crio.image.pause_image_auth_file
  - crio.image.pause_command
spec:
  description: CRI-O, the container runtime
  units: [crio]
  configFlags: [--config, -c]
  reads:
    - { path: /etc/crio/crio.conf, format: toml }
    - { path: /etc/crio/crio.conf, keys: *reloaded, onChange: reload }
    - { path: /etc/crio/crio.conf.d, format: toml }
    - { path: /etc/crio/crio.conf.d, keys: *reloaded, onChange: reload }
    - { path: /etc/containers/registries.conf, onChange: reload }
    - { path: /etc/containers/registries.conf.d, onChange: reload }
    - path: /etc/containers/storage.conf
  validate: [crio, config]
