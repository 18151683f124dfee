apiVersion: lightfoot.dev/v1
kind: Program
metadata: { name: nftables }
spec:
  description: The firewall's rules, whose loading may flush those of Docker and others
  units: [nftables]
  configFlags: [-f]
  reads:
    - { path: /etc/nftables.conf, format: text, onChange: reload }
    - { path: /etc/sysconfig/nftables.conf, format: text, onChange: reload }
    - { path: /etc/nftables, format: text, onChange: reload }
    - { path: /etc/nftables.d, format: text, onChange: reload }
  destroys:
    - sh
    - -c
    - |
      new=$(sed 's/#.*//')
      old=$(cat /etc/nftables.conf /etc/sysconfig/nftables.conf /etc/nftables/* /etc/nftables.d/* 2>/dev/null | sed 's/#.*//')
      # Debian's file flushes every table, and so do its unit's stop and Red Hat's reload.
      case $LIGHTFOOT_ACTION in start) job=ExecStart ;; reload) job=ExecReload ;; *) job=ExecStop ;; esac
      { echo "$new"; systemctl show --property=$job "$LIGHTFOOT_UNIT"; } | grep -qE 'flush\s+ruleset' || exit 0
      command -v nft >/dev/null || exit 0
      tables=$(nft list tables) || exit 1
      defines() { printf '%s\n' "$new" "$old" | grep -qE "(^|[;[:space:]])table\s+$1(\s|[{;]|$)"; }
      echo "$tables" | while read -r _ family name; do
        rules=$(nft list table "$family" "$name" 2>/dev/null) || continue
        case $rules in *DOCKER*) whose=" (Docker's, until it restarts)" ;; *) whose= ;; esac
        # A table of the files' own is made again, but without what Docker has added to it.
        if [ -z "$whose" ] && { defines "$family\s+$name" || { [ "$family" = ip ] && defines "$name"; }; }; then continue; fi
        echo "the table $family $name$whose"
      done
  validate:
    - sh
    - -c
    - |
      # Red Hat's unit flushes the rules before it loads them, so they must not be checked against those in force.
      [ ! -e /etc/sysconfig/nftables.conf ] || exec nft -c 'flush ruleset; include "/etc/sysconfig/nftables.conf";'
      [ ! -e /etc/nftables.conf ] || exec nft -c -f /etc/nftables.conf
  # There is no readBack, since the kernel takes all the rules or none, and the reload fails with its words.
