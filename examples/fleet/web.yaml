# nginx with TLS on every worker. The fleet shares one CA, and each machine has a key of its own.
apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: web, labels: { role: worker } }
spec:
  certificates: [{ name: ca, isCA: true }]
  use:
    - recipe: std/nginx-site
      with: { domain: "{{ machine.name }}", issuer: ca, tlsPort: 8443, root: /srv/web }
  files:
    - { path: /srv/web/index.html, template: true, content: "hello from {{ machine.name }}\n" }
  services:
    - { name: nginx, health: { tcp: "127.0.0.1:8443" } }
