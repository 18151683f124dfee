# Two services read the Secret "shared", each a key of its own.
apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: orders }
spec:
  files:
    - { path: /etc/orders/env, template: true, content: "DB_PASSWORD={{ secrets.shared.DbPassword }}\n" }
  services:
    - name: orders
      state: running
      unit: |
        [Service]
        EnvironmentFile=/etc/orders/env
        ExecStart=/bin/sleep infinity
---
apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: mailer }
spec:
  files:
    - { path: /etc/mailer/env, template: true, content: "SMTP_PASSWORD={{ secrets.shared.SmtpPassword }}\n" }
  services:
    - name: mailer
      state: running
      unit: |
        [Service]
        EnvironmentFile=/etc/mailer/env
        ExecStart=/bin/sleep infinity
