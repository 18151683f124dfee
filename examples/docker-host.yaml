# For a Docker host that is already serving. Trusting the registry is a reload, and stops no container.
apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: networking }
spec:
  registries:
    - { host: "registry.mesh:5000", insecure: true }
  edits:
    - { path: /etc/hosts, set: { registry.mesh: 10.9.0.1 } }
---
# Pulls from that registry, so it is applied after the module above.
apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: shop }
spec:
  secrets:
    - { name: db, generate: { password: { length: 32 } } }
  containers:
    - name: shop
      image: registry.mesh:5000/shop:1.4
      restart: unless-stopped
      ports: ["8080:80"]
      volumes: ["uploads:/var/lib/shop"]
      template: true
      environment: { DB_PASSWORD: "{{ secrets.db.password }}" }
      health: { http: "http://127.0.0.1:8080/up" }
---
# Docker reads this key only at start. The plan names each container that would stop, and waits for an approval.
apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: logs }
spec:
  edits:
    - { path: /etc/docker/daemon.json, set: { log-driver: local } }
