apiVersion: lightfoot.dev/v1
kind: Program
metadata: { name: sshd }
spec:
  # Authorized keys and the banner are read at each login. A reload keeps open sessions.
  description: The OpenSSH server
  units: [ssh, sshd]
  configFlags: [-f]
  reads:
    - { path: /etc/ssh/sshd_config, format: sshd, onChange: reload }
    - { path: /etc/ssh/sshd_config.d, format: sshd, onChange: reload }
  validate: [sshd, -t]
  runtimeFolder: /run/sshd
  listens:
    port: '^[ \t]*Port[ \t=]+"?([^\s"]+)'
    address: '^[ \t]*ListenAddress[ \t=]+"?([^\s"]+)'
    # At a reload, Debian 12's sshd forgets the socket, cannot bind the port itself, and exits.
    sockets: [ssh.socket, sshd.socket]
