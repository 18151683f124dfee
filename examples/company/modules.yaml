apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: access }
spec:
  use:
    - { recipe: std/admins, with: { admins: [{ name: deploy, keys: ["{{ configs.deploy.key }}"] }] } }
    - { recipe: std/ssh-hardening, with: { admin: deploy, rootLogin: true } }
---
apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: firewall }
spec:
  use: [{ recipe: std/firewall }]
---
apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: database }
spec:
  when: machine.groups contains "db"
  needs: [firewall]
  use:
    - recipe: std/postgresql-database
      with:
        name: shop
        password: "{{ secrets.db.password }}"
        version: "{{ machine.vars.postgresql }}"
        listen: ["*"]
        clients: &web "{{ machines | in_group: 'web' | map: 'address' }}"
    - { recipe: std/firewall-port, with: { port: 5432, from: *web } }
---
apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: shop }
spec:
  when: machine.groups contains "web"
  needs: [firewall]
  packages: [python3, python3-psycopg2]
  use:
    - recipe: std/release-service
      with:
        name: shop
        url: "{{ configs.release.url }}"
        sha256: "{{ configs.release.sha256 }}"
        program: shop.py
        args: ["{{ machine.vars.port }}", "{{ machine.vars.greeting }}"]
        environment:
          PGHOST: "{{ machines | in_group: 'db' | map: 'address' | first }}"
          PGDATABASE: shop
          PGUSER: shop
          PGPASSWORD: "{{ secrets.db.password }}"
        health: { http: "http://127.0.0.1:{{ machine.vars.port }}/up", timeout: 10s }
    - recipe: std/firewall-port
      with:
        port: "{{ machine.vars.port }}"
        from: "{{ machines | in_group: 'lb' | map: 'address' }}"
---
apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: balancer }
spec:
  when: machine.groups contains "lb"
  certificates: [{ name: ca, isCA: true }]
  use:
    - recipe: std/nginx-site
      with:
        domain: "{{ machine.vars.domain }}"
        issuer: ca
        upstreams: "{{ machines | in_group: 'web' | map: 'address' }}"
        upstreamPort: "{{ machines | in_group: 'web' | map: 'vars.port' | first }}"
    - { recipe: std/firewall-port, forEach: [80, 443], with: { port: "{{ item }}" } }
