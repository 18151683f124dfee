apiVersion: lightfoot.dev/v1
kind: Recipe
metadata: { name: nginx-site }
x-port: &port { type: integer, minimum: 1, maximum: 65535 }
x-secret: &secret { type: string, optional: true, pattern: '^[A-Za-z0-9][\w.-]*$' }
spec:
  description: |
    An nginx virtual host that serves a folder, or proxies to a list of servers.

    A change is a reload, and one that nginx refuses is undone. Other sites keep their names, and the default site stays
    the default unless you give `default`. The folder's contents are yours: a release leaves them.
  parameters:
    domain:
      description: The site's host name, in lower case, such as shop.example.org
      type: string
      pattern: '^[a-z\d][a-z\d-]*(\.[a-z\d-]+)*$'
      maxLength: 200
    aliases:
      description: Its other names
      type: array
      default: []
      items: { description: "A host name in lower case, which may start with *.", type: string, pattern: '^(\*\.)?[a-z\d-]+(\.[a-z\d-]+)*$' }
    root:
      description: >-
        The folder to serve, as an absolute path with no quote, $ or backslash. Without upstreams, the default is
        /var/www/DOMAIN. With them, a file that is here is served, and the rest is proxied.
      type: string
      optional: true
      pattern: '^/[^"$\\\pC]+$'
    upstreams:
      description: The servers to proxy to, in turn. A request that one of them does not take goes to the next.
      type: array
      optional: true
      minItems: 1
      items: { description: "HOST, HOST:PORT, [IPV6]:PORT or unix:PATH", type: string, pattern: '^([\w.-]+(:\d{1,5})?|\[[\da-fA-F:.]+\]:\d{1,5}|unix:/[\w./-]+)$' }
    upstreamPort: { <<: *port, default: 80, description: The port of each upstream that names none }
    certificate:
      <<: *secret
      description: Turns TLS on. The name of a Secret with tls.crt and tls.key, or of an entry of certificates.
    issuer:
      <<: *secret
      description: Turns TLS on, with a certificate for the site's names. The name of the CA in certificates that signs it.
    port: { <<: *port, default: 80, description: "The port for plain HTTP. With TLS, it only redirects." }
    tlsPort: { <<: *port, default: 443, description: The port for HTTPS }
    default:
      description: Makes it the site for names that no site has, on its ports. It fails if another is marked so, as Debian's own is.
      type: boolean
      default: false
    ipv6: { description: Whether to listen on IPv6 too, type: boolean, default: true }
    extraConfig:
      description: More directives for the server block, in nginx's own syntax, such as "client_max_body_size 50m;"
      type: string
      optional: true
  requires:
    - { that: params.certificate == nil or params.issuer == nil, message: "Give either certificate or issuer." }
  vars:
    names: "{{ params.aliases | sort | unshift: params.domain | uniq }}"
    root: "{% if params.root %}{{ params.root }}{% elsif params.upstreams == nil %}/var/www/{{ params.domain }}{% endif %}"
    secret: "{% if params.certificate %}{{ params.certificate }}{% elsif params.issuer %}{{ params.domain }}{% endif %}"
    mark: "{% if params.default %} default_server{% endif %}"
    tls: /etc/nginx/lightfoot-tls/{{ params.domain }}
    # Where no site is marked as a port's default, the first one is. So this file is read last.
    file: /etc/nginx/{% if machine.facts.family == "debian" %}sites-enabled{% else %}conf.d{% endif %}/zz-{{ params.domain }}.conf

  packages: [nginx]
  certificates:
    - { when: params.issuer, name: "{{ params.domain }}", issuer: "{{ params.issuer }}", dnsNames: "{{ vars.names }}" }
  directories:
    - { when: vars.root != empty, path: "{{ vars.root }}" }
  files:
    - { when: vars.secret != empty, path: "{{ vars.tls }}.crt", content: '{{ secrets[vars.secret]["tls.crt"] }}' }
    - { when: vars.secret != empty, path: "{{ vars.tls }}.key", content: '{{ secrets[vars.secret]["tls.key"] }}', mode: "0600" }
    - path: "{{ vars.file }}"
      content: |
        {%- if params.upstreams %}{% assign servers = params.upstreams | uniq | sort -%}
        upstream lightfoot-{{ params.domain }} {
          zone lightfoot-{{ params.domain }} 512k;
          # A server that fails is left out for ten seconds. As a backup, it is still tried when all are left out.
          {%- for server in servers %}
          {%- capture address %}{{ server }}{% unless server contains ":" %}:{{ params.upstreamPort }}{% endunless %}{% endcapture %}
          server {{ address }};
          server {{ address }} backup max_fails=0;
          {%- endfor %}
        }
        {% endif -%}
        server {
          server_name {{ vars.names | join: " " }};
          listen {{ params.port }}{{ vars.mark }};{% if params.ipv6 %} listen [::]:{{ params.port }}{{ vars.mark }};{% endif %}
        {%- if vars.secret != empty %}
          return 301 https://$host{% if params.tlsPort != 443 %}:{{ params.tlsPort }}{% endif %}$request_uri;
        }
        server {
          server_name {{ vars.names | join: " " }};
          listen {{ params.tlsPort }} ssl{{ vars.mark }};{% if params.ipv6 %} listen [::]:{{ params.tlsPort }} ssl{{ vars.mark }};{% endif %}
          ssl_protocols TLSv1.2 TLSv1.3;
          ssl_certificate {{ vars.tls }}.crt;
          ssl_certificate_key {{ vars.tls }}.key;
        {%- endif %}
        {%- if vars.root != empty %}
          root "{{ vars.root }}";
          # Keeps .git, .env and the like private.
          location ~ /\.(?!well-known/) { return 404; }
        {%- endif %}
        {%- if params.upstreams %}
          {%- if vars.root != empty %}
          location / { try_files $uri @upstreams; }
          {%- endif %}
          location {% if vars.root != empty %}@upstreams{% else %}/{% endif %} {
            proxy_pass http://lightfoot-{{ params.domain }};
            proxy_http_version 1.1;
            proxy_connect_timeout 5s;
            proxy_set_header Host $host;
            proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
            proxy_set_header X-Forwarded-Proto $scheme;
          }
        {%- endif %}
        {%- if params.extraConfig %}
          {{ params.extraConfig }}
        {%- endif %}
        }
  services:
    - name: nginx
      enabled: true
      state: running
      # nginx only warns of a name that another site has, and says nothing of a file that it does not include or cannot read.
      validate: &isServed
        - sh
        - -c
        - |
          set -f; PATH=$PATH:/usr/sbin
          # Files that nginx refuses are not loaded, and its own validator says why.
          said=$(nginx -T 2>&1) || exit 0
          printf %s "$said" | grep -qF "# configuration file $0:" || { echo "nginx.conf does not include $0" >&2; exit 1; }
          for name in $1; do ! printf %s "$said" | grep -F "conflicting server name \"$name\"" >&2 || exit 1; done
          root=${2#root=}; [ -n "$root" ] || exit 0
          set -- $(printf %s "$said" | sed -n 's/^[[:space:]]*user[[:space:]]\([^;]*\);.*/\1/p' | head -n 1 | tr -d "\"'")
          user=${1:-nobody}
          setpriv --reuid "$user" --regid "${2:-$(id -g "$user")}" --init-groups \
            sh -c 'cd "$0" && { [ ! -e index.html ] || [ -r index.html ]; }' "$root" 2>/dev/null ||
            { echo "nginx's user $user cannot enter $root, or cannot read its index.html" >&2; exit 1; }
        - "{{ vars.file }}"
        - '{{ vars.names | join: " " }}'
        - root={{ vars.root }}
  commands:
    # The validator runs only at a change, and this at each plan and status.
    - name: "site-{{ params.domain | slugify | slice: 0, 40 }}-{{ params.domain | sha256 | slice: 0, 6 }}"
      after: nginx
      check: *isServed
      run: *isServed
