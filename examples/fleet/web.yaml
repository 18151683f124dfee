# nginx with TLS on every worker. The fleet shares one CA, and each machine has a key of its own.
apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: web, labels: { role: worker } }
spec:
  certificates:
    - { name: ca, isCA: true }
    - { name: web, issuer: ca, template: true, dnsNames: ["{{ machine.name }}"] }
  files:
    - { path: /etc/nginx/tls/web.crt, template: true, content: '{{ secrets.web["tls.crt"] }}' }
    - { path: /etc/nginx/tls/web.key, template: true, content: '{{ secrets.web["tls.key"] }}' }
    - path: /etc/nginx/conf.d/web.conf
      template: true
      content: |
        server {
          listen 8443 ssl;
          ssl_certificate /etc/nginx/tls/web.crt;
          ssl_certificate_key /etc/nginx/tls/web.key;
          return 200 "hello from {{ machine.name }}\n";
        }
  services:
    - name: nginx.service
      reads:
        - { path: /etc/nginx/tls, onChange: reload }
        - { path: /etc/nginx/conf.d, onChange: reload }
      health: { tcp: "127.0.0.1:8443" }
