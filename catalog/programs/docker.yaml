apiVersion: lightfoot.dev/v1
kind: Program
metadata: { name: docker }
spec:
  description: The Docker daemon
  units: [docker]
  configFlags: [--config-file]
  reads:
    - { path: /etc/docker/daemon.json, format: json }
    - path: /etc/docker/daemon.json
      onChange: reload
      keys:
        - debug
        - default-cgroupns-mode
        - default-ipc-mode
        - default-runtime
        - default-shm-size
        - insecure-registries
        - labels
        - live-restore
        - max-concurrent-downloads
        - max-concurrent-uploads
        - max-download-attempts
        - registry-mirrors
        - runtimes
        - shutdown-timeout
  # It reads these anew at each pull.
  ignores: [/etc/docker/certs.d]
  validate: [dockerd, --validate]
  # The option came with version 23.
  cannotValidate: "unknown flag: --validate"
  # There is no readBack, since Lightfoot reads a reload back through Docker's API, as it does for containers.
