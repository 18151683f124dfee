# Hardens a fresh Debian server: a deploy user, sshd, chrony, kernel settings, and nginx with TLS.
#
# Give it your public key beside this file. Until then `deploy` is Blocked, and so is `ssh`, which could lock you out.
#
#   apiVersion: v1
#   kind: ConfigMap
#   metadata: { name: deploy }
#   data: { key: "ssh-ed25519 AAAA... you@laptop" }
#
# Then: lightfoot plan -f debian-server/
apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: deploy }
spec:
  packages: [{ name: sudo }]
  users:
    - name: deploy
      shell: /bin/bash
      groups: [adm]
      template: true
      sshAuthorizedKeys: ["{{ configs.deploy.key }}"]
  files:
    - path: /etc/sudoers.d/deploy
      content: "deploy ALL=(ALL) NOPASSWD: ALL\n"
      mode: "0440"
      validate: [visudo, -cf, "{}"]
---
apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: ssh }
spec:
  needs: [deploy]
  onDrift: revert
  packages: [{ name: openssh-server }]
  edits:
    # sshd heeds the first value that it reads, and a cloud's own drop-in is named 50-something.
    - path: /etc/ssh/sshd_config.d/10-hardening.conf
      set: { PermitRootLogin: "no", PasswordAuthentication: "no", X11Forwarding: "no", MaxAuthTries: 3 }
---
apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: time }
spec:
  # Where systemd-timesyncd runs, apt removes it for chrony. The plan says so, and waits for an approval.
  packages: [{ name: chrony }]
  files:
    - { path: /etc/chrony/conf.d/client.conf, content: "# Serves nobody, and takes no orders from the network.\nport 0\ncmdport 0\n" }
  services: [{ name: chrony, enabled: true, state: running }]
---
apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: network }
spec:
  sysctl:
    net.ipv4.conf.all.accept_redirects: 0
    net.ipv4.conf.all.send_redirects: 0
    net.ipv4.conf.all.log_martians: 1
    net.ipv4.tcp_syncookies: 1
---
apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: web }
spec:
  packages: [{ name: nginx }]
  certificates:
    - { name: ca, isCA: true }
    - { name: site, issuer: ca, dnsNames: [localhost] }
  directories: [{ path: /srv/site, owner: deploy, group: deploy }]
  files:
    - { path: /etc/nginx/sites-enabled/default, state: absent }
    - { path: /etc/nginx/tls/site.crt, template: true, content: '{{ secrets.site["tls.crt"] }}' }
    - { path: /etc/nginx/tls/site.key, template: true, content: '{{ secrets.site["tls.key"] }}' }
    - { path: /usr/local/share/ca-certificates/site-ca.crt, template: true, content: '{{ secrets.ca["ca.crt"] }}', mode: "0644" }
    - path: /etc/nginx/conf.d/site.conf
      content: |
        server {
          listen 443 ssl default_server;
          server_tokens off;
          ssl_protocols TLSv1.2 TLSv1.3;
          ssl_certificate /etc/nginx/tls/site.crt;
          ssl_certificate_key /etc/nginx/tls/site.key;
          root /srv/site;
        }
  commands:
    - { name: trust, run: [update-ca-certificates], reads: [{ path: /usr/local/share/ca-certificates }] }
  services: [{ name: nginx, enabled: true, state: running, health: { tcp: 443 } }]
