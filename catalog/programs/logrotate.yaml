apiVersion: lightfoot.dev/v1
kind: Program
metadata: { name: logrotate }
spec:
  description: logrotate, which reads its rules at each run
  reads:
    - { path: /etc/logrotate.conf, format: text, onChange: none }
    - { path: /etc/logrotate.d/*, format: text, onChange: none }
  validate:
    - sh
    - -c
    - |
      command -v logrotate >/dev/null || exit 127
      # A dry run also complains of logs that are not there yet. Only what it says as it reads the rules counts.
      ! logrotate --debug /etc/logrotate.conf 2>&1 | sed '/^Handling [0-9]* logs/,$d' |
        grep -E '^error: |^warning: .*(unknown option|ignoring)|^Ignoring .* because of bad file mode' >&2
