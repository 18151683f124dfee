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
  readBack:
    # It stays up if it gets any one of its addresses.
    command:
      - sh
      - -c
      - |
        set -f
        # A socket unit decides the addresses itself, and fails unless it gets them all.
        [ "${MAINPID:-0}" != 0 ] && ! systemctl --quiet is-active ssh.socket sshd.socket || exit 0
        command -v ss >/dev/null || exit 127
        # Flags such as -p and -4 override the files.
        flags=$(tr '\0' ' ' <"/proc/$MAINPID/cmdline" | sed 's/^sshd: //; s/ \[listener\].*//; s/^[^ ]*//')
        said=$(sshd -T $flags) || exit 127
        unscoped() { sed 's/%[^]:]*//'; }
        named=$(echo "$said" | awk '$1 == "listenaddress" { print $2 }' | unscoped)
        open=$(ss -Hltnp | grep -F "pid=$MAINPID," | awk '{ print $4 }' | unscoped)
        for address in $named; do
          case $address in
          \[*) grep -qs . /proc/net/if_inet6 || continue; any="[::]:${address##*:}" ;;
          *) any="0.0.0.0:${address##*:}" ;;
          esac
          echo "$open" | grep -qxF "$address" || { echo "$named" | grep -qxF "$any" && echo "$open" | grep -qxF "$any"; } ||
            { echo "sshd does not listen on $address: another program has it, or it is not this machine's" >&2; exit 1; }
        done
    timeout: 10s
