apiVersion: lightfoot.dev/v1
kind: Recipe
metadata: { name: timezone }
spec:
  description: The machine's time zone. cron, which reads it only at start, is restarted if it runs.
  parameters:
    name:
      type: string
      pattern: ^[A-Z][\w+-]*(/[\w+-]+)*$
      description: A zone that `timedatectl list-timezones` prints, such as Europe/Oslo.
  vars:
    # An upgrade of Debian's tzdata would respell UTC, which would then be drift.
    zone: '{% if params.name == "UTC" %}Etc/{% endif %}{{ params.name }}'
  packages: [tzdata]
  links:
    - { path: /etc/localtime, target: "/usr/share/zoneinfo/{{ vars.zone }}" }
  files:
    - { when: machine.facts.family == "debian", path: /etc/timezone, content: "{{ vars.zone }}\n" }
  commands:
    # A link to a zone that does not exist would silently mean UTC.
    - { name: zone-exists, run: [head, -c4, "/usr/share/zoneinfo/{{ vars.zone }}"], live: true }
  services:
    - name: '{% if machine.facts.family == "redhat" %}crond{% else %}cron{% endif %}'
      reads: [{ path: /etc/localtime }]
