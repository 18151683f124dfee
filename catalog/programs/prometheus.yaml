apiVersion: lightfoot.dev/v1
kind: Program
metadata: { name: prometheus }
spec:
  description: The Prometheus monitoring server
  stateful: true
  units: [prometheus]
  configFlags: [--config.file]
  reads:
    - { path: /etc/prometheus/prometheus.yml, format: yaml, onChange: reload }
    - { path: /etc/prometheus/rules, onChange: reload }
    - { path: /etc/prometheus/rules.d, onChange: reload }
    - { path: /etc/prometheus/*rules*, onChange: reload }
    - { path: /etc/prometheus/*alerts*, onChange: reload }
  # It watches its lists of targets, and reads its consoles at each request.
  ignores: [/etc/prometheus/file_sd, /etc/prometheus/consoles, /etc/prometheus/console_libraries]
  validate:
    - sh
    - -c
    - exec promtool check config /etc/prometheus/prometheus.yml >&2
  readBack:
    command:
      - sh
      - -c
      - |
        # A start may replay its log for minutes, and it exits if its files are bad.
        [ "$LIGHTFOOT_ACTION" = reload ] || exit 0
        address=$(tr '\0' ' ' <"/proc/$MAINPID/cmdline" | sed -n 's/.*--web.listen-address[= ]\([^ ]*\).*/\1/p')
        address=$(echo "${address:-:9090}" | sed -E 's/^(0\.0\.0\.0|\[::\])?:/127.0.0.1:/')
        metrics=$(curl --fail --silent --noproxy '*' --max-time 10 "http://$address/metrics") || exit 127
        echo "$metrics" | awk -v since="$LIGHTFOOT_SINCE" '
          $1 == "prometheus_config_last_reload_success_timestamp_seconds" && $2 + 0 >= since + 0 { isLoaded = 1 }
          END { if (!isLoaded) print "its last good reload was before this one"; exit !isLoaded }'
    refused: Error reloading config
