apiVersion: lightfoot.dev/v1
kind: Program
metadata: { name: rsyslog }
spec:
  description: The rsyslog daemon
  units: [rsyslog]
  configFlags: [-f]
  # SIGHUP only makes it open its log files again.
  reads:
    - { path: /etc/rsyslog.conf, format: text }
    - { path: /etc/rsyslog.d/*.conf, format: text }
  ignores: [/etc/rsyslog.d]
  validate: [rsyslogd, -N1]
