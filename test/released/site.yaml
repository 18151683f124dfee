apiVersion: v1
kind: Secret
metadata: { name: shared }
stringData: { token: first-token }
---
apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: app }
spec:
  secrets: [{ name: db, generate: { password: { length: 16 } } }]
  files:
    - { path: /etc/app/app.conf, template: true, content: "{{ secrets.shared.token }} {{ secrets.db.password }}\n" }
  links: [{ path: /etc/app/current, target: v1 }]
  edits: [{ path: /etc/hosts, set: { db: 10.0.1.1 } }]
  services:
    - name: app
      commands: { restart: [sh, -c, echo restart app >> log] }
      reads: [{ path: /etc/app }, { path: /etc/hosts, keys: [db] }]
---
apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: base }
spec:
  onFound: take
  files: [{ path: /etc/motd, content: "Managed\n" }]
  services:
    - name: worker
      unit: "[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n"
      enabled: true
      state: running
  containers: [{ name: web, image: "registry.mesh:5000/web:1" }]
