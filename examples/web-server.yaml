# Lightfoot knows nginx and sshd, so it validates and reloads each with no `services` entry.
apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: site }
spec:
  certificates:
    - { name: ca, isCA: true }
    - { name: site, issuer: ca, dnsNames: [localhost] }
  files:
    - { path: /etc/nginx/tls/site.crt, template: true, content: '{{ secrets.site["tls.crt"] }}' }
    - { path: /etc/nginx/tls/site.key, template: true, content: '{{ secrets.site["tls.key"] }}' }
    - path: /etc/nginx/conf.d/site.conf
      content: |
        server {
          listen 8443 ssl;
          ssl_certificate /etc/nginx/tls/site.crt;
          ssl_certificate_key /etc/nginx/tls/site.key;
          return 200 "hello\n";
        }
---
apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: ssh }
spec:
  onDrift: revert
  edits:
    - { path: /etc/ssh/sshd_config, set: { PasswordAuthentication: "no" } }
