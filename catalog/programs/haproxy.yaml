apiVersion: lightfoot.dev/v1
kind: Program
metadata: { name: haproxy }
spec:
  description: The HAProxy load balancer
  units: [haproxy]
  configFlags: [-f]
  reads:
    - { path: /etc/haproxy, onChange: reload }
    - { path: /etc/haproxy/haproxy.cfg, format: text, onChange: reload }
  validate:
    - sh
    - -c
    - |
      # Red Hat's unit loads conf.d. Debian's does only if it is told to.
      more=/etc/haproxy/conf.d
      case "$CFGDIR $CONFIG $EXTRAOPTS $OPTIONS $(systemctl show --property=ExecStart "$LIGHTFOOT_UNIT")" in
      *$more*) exec haproxy -c -f /etc/haproxy/haproxy.cfg -f $more ;;
      esac
      haproxy -c -f /etc/haproxy/haproxy.cfg || exit
      echo "$LIGHTFOOT_FILES" | grep -q "^$more/.*\.cfg$" || exit 0
      echo "$LIGHTFOOT_UNIT does not load $more. Add -f $more to its options." >&2
      exit 1
  readBack:
    newWorkers: true
    refused: "Loading failure|failed to start their listeners|cannot bind socket"
