# Edits the shop's own file, but no key that the shop reads, so the shop is not restarted.
apiVersion: lightfoot.dev/v1
kind: Module
metadata: {name: reports}
spec:
  secrets:
    - {name: reports, generate: {password: {length: 24}}}
  files:
    - path: /etc/shop/reports.env
      template: true
      content: |
        DB_PASSWORD={{ secrets.reports.password }}
  edits:
    - path: /etc/shop/shop.json
      set: {reports: {database: db.shop}}
