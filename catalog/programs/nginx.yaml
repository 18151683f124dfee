apiVersion: lightfoot.dev/v1
kind: Program
metadata: { name: nginx }
spec:
  description: The nginx web server
  units: [nginx]
  configFlags: [-c]
  reads:
    - { path: /etc/nginx, onChange: reload }
  # What is in use is reached through the links in sites-enabled and modules-enabled.
  ignores: [/etc/nginx/sites-available, /etc/nginx/modules-available]
  validate: [nginx, -t, -q]
  log: /var/log/nginx/error.log
  readBack:
    newWorkers: true
    # It tries several times to bind a port. Any other complaint is its last word.
    refused: '\[emerg\] \d+#\d+: (?!bind\(\) to )'
