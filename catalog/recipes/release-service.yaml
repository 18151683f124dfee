apiVersion: lightfoot.dev/v1
kind: Recipe
metadata: { name: release-service }
spec:
  description: |
    Runs a program from a release archive as a systemd service, under an account of its own.

    The archive is unpacked in /opt/NAME, where the service starts. It can write only in /var/lib/NAME and a /tmp of its
    own. A new version restarts it once, and one that does not stay up or is not healthy goes back. A release leaves the
    account and what is in /var/lib/NAME. For more, such as reads or dropins, add an entry for NAME to your services.
  parameters:
    name:
      description: Names the unit, the account and the folders. Up to 32 lower-case letters, digits, - and _.
      type: string
      pattern: '^[a-z][a-z\d_-]{0,31}$'
    url: { description: "Where the tar or zip archive is. For xz or zstd, add that program to your packages.", type: string }
    sha256: { description: "The archive's SHA-256, in hexadecimal", type: string, pattern: '^[\da-fA-F]{64}$' }
    strip: { description: How many leading folders to take off the archive's paths, type: integer, minimum: 0, default: 0 }
    headers:
      description: "Sent with the request for the archive, such as { Authorization: Bearer TOKEN }. Read a token from a secret."
      type: object
      optional: true
      additionalProperties: { type: string }
    keep:
      description: Paths in /opt/NAME, such as config.yaml or plugins, that stay from version to version. The service cannot write them.
      type: array
      optional: true
      items: { type: string }
    program:
      description: The program's path in the archive, once stripped, such as bin/shop. An absolute path names an interpreter.
      type: string
      pattern: '^/?\w[\w.+-]*(/\w[\w.+-]*)*$'
      default: "{{ params.name }}"
    args:
      description: Its arguments, each passed as it is. Every user can see them, so put secrets in environment.
      type: array
      default: []
      items: { type: [string, number] }
    environment:
      description: Its variables, which are kept in a file that only root can read
      type: object
      default: {}
      propertyNames: { pattern: '^[A-Za-z_]\w*$' }
      additionalProperties: { type: [string, number, boolean] }
    health:
      description: "A service's health check, such as { http: http://127.0.0.1:8080/up } or { tcp: 8080 }"
      type: object
      optional: true
      additionalProperties: true
  vars:
    program: '{% assign first = params.program | slice: 0 %}{% if first != "/" %}/opt/{{ params.name }}/{% endif %}{{ params.program }}'

  users:
    - { name: "{{ params.name }}", system: true, shell: /usr/sbin/nologin }
  directories:
    - { path: "/var/lib/{{ params.name }}", owner: "{{ params.name }}", mode: "0700" }
  downloads:
    - path: "/opt/{{ params.name }}"
      url: "{{ params.url }}"
      sha256: "{{ params.sha256 }}"
      headers: "{{ params.headers }}"
      extract: { strip: "{{ params.strip }}" }
      keep: "{{ params.keep }}"
  files:
    - path: /etc/opt/{{ params.name }}.env
      mode: "0600"
      content: |
        {%- for variable in params.environment -%}
        {{ variable[0] }}="{{ variable[1] | replace: '\\', '\\\\' | replace: '"', '\\"' | replace: '$', '\\$' | replace: '`', '\\`' }}"
        {% endfor -%}
  services:
    - name: "{{ params.name }}"
      enabled: true
      state: running
      unit: |
        [Unit]
        Description={{ params.name }}
        Wants=network-online.target
        After=network-online.target

        [Service]
        Type=exec
        ExecStart={{ params.args | unshift: vars.program | systemd_command }}
        EnvironmentFile=/etc/opt/{{ params.name }}.env
        Environment=HOME=/var/lib/{{ params.name }}
        WorkingDirectory=/opt/{{ params.name }}
        User={{ params.name }}
        Restart=on-failure
        RestartSec=2
        NoNewPrivileges=yes
        PrivateTmp=yes
        ProtectHome=yes
        ProtectSystem=strict
        ReadWritePaths=/var/lib/{{ params.name }}

        [Install]
        WantedBy=multi-user.target
      reads: [{ path: "/opt/{{ params.name }}" }]
      health: "{{ params.health }}"
