# Hardens a fresh Debian server: a deploy user, sshd, chrony, a firewall, kernel settings, and nginx with TLS.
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
  use:
    - { recipe: std/admins, with: { admins: [{ name: deploy, groups: [adm], keys: ["{{ configs.deploy.key }}"] }] } }
---
apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: ssh }
spec:
  needs: [deploy]
  onDrift: revert
  use:
    - { recipe: std/ssh-hardening, with: { admin: deploy, settings: { MaxAuthTries: 3 } } }
---
apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: time }
spec:
  # Where systemd-timesyncd runs, apt removes it for chrony. The plan says so, and waits for an approval.
  packages: [chrony]
  files:
    - { path: /etc/chrony/conf.d/client.conf, content: "# Serves nobody, and takes no orders from the network.\nport 0\ncmdport 0\n" }
  services: [{ name: chrony, enabled: true, state: running }]
---
apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: network }
spec:
  use:
    - { recipe: std/firewall, with: { allow: [{ port: 80 }, { port: 443 }] } }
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
  certificates: [{ name: ca, isCA: true }]
  use:
    - { recipe: std/nginx-site, with: { domain: localhost, root: /srv/site, issuer: ca, extraConfig: "server_tokens off;" } }
  directories: [{ path: /srv/site, owner: deploy, group: deploy }]
  files:
    - { path: /etc/nginx/sites-enabled/default, state: absent }
    - { path: /usr/local/share/ca-certificates/site-ca.crt, template: true, content: '{{ secrets.ca["ca.crt"] }}', mode: "0644" }
  commands:
    - { name: trust, run: [update-ca-certificates], live: true, reads: [{ path: /usr/local/share/ca-certificates }] }
