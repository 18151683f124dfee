apiVersion: lightfoot.dev/v1
kind: Program
metadata: { name: sshd-socket }
x-keys: &keys [Port, ListenAddress, AddressFamily]
spec:
  description: sshd's socket, where a generator makes it from sshd's files, as on Ubuntu 24.04
  units: [ssh.socket, sshd.socket]
  ifExists: /usr/lib/systemd/system-generators/sshd-socket-generator
  reads:
    - { path: /etc/ssh/sshd_config, format: sshd, keys: *keys }
    - { path: /etc/ssh/sshd_config.d, format: sshd, keys: *keys }
  listens:
    port: '^[ \t]*Port[ \t=]+"?([^\s"]+)'
