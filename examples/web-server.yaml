# Three virtual hosts from one list. Lightfoot knows nginx and sshd, so it validates and reloads each.
apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: site }
spec:
  certificates: [{ name: ca, isCA: true }]
  use:
    - recipe: std/nginx-site
      forEach:
        - &site { domain: localhost, issuer: ca, port: 8080, tlsPort: 8443 }
        - { <<: *site, domain: docs.example.org }
        - { <<: *site, domain: api.example.org, upstreams: ["127.0.0.1:3000"] }
      with: "{{ item }}"
  files:
    - { path: /var/www/localhost/index.html, content: "hello\n" }
---
apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: ssh }
spec:
  onDrift: revert
  edits:
    - { path: /etc/ssh/sshd_config, set: { PasswordAuthentication: "no" } }
