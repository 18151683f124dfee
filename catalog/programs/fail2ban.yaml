apiVersion: lightfoot.dev/v1
kind: Program
metadata: { name: fail2ban }
spec:
  description: fail2ban, which bans addresses that fail to log in
  units: [fail2ban]
  configFlags: [-c]
  reads:
    - { path: /etc/fail2ban, format: ini, dialect: fail2ban, onChange: reload }
    - { path: /etc/fail2ban, keys: [socket, pidfile, dbfile] }
  validate:
    - sh
    - -c
    - |
      said=$(fail2ban-client -t 2>&1) || { code=$?; echo "$said" >&2; exit $code; }
      # It exits 0 for a value of the wrong type, and uses the default.
      ! echo "$said" | grep 'Wrong value' >&2
  reload:
    - sh
    - -c
    - |
      # A plain reload leaves a jail's firewall rules as they were. One that restarts the jails restores their bans.
      mild='maxretry|findtime|bantime.*|ignoreip|ignoreself|enabled|logpath|filter|failregex|ignoreregex|loglevel'
      if echo "$LIGHTFOOT_KEYS" | tr ' ' '\n' | grep -qvixE "$mild"; then exec fail2ban-client reload --restart; fi
      exec fail2ban-client reload
  log: /var/log/fail2ban.log
  readBack:
    # Each jail of its files must run. The unit counts as started before they do.
    command:
      - sh
      - -c
      - |
        running=$(fail2ban-client status) || exit 1
        for jail in $(fail2ban-client -d 2>/dev/null | sed -n "s/^\['start', '\(.*\)'\]$/\1/p"); do
          echo "$running" | tr -s ', \t' '\n' | grep -qxF "$jail" || { echo "the jail $jail does not run"; exit 1; }
        done
