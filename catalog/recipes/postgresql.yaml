apiVersion: lightfoot.dev/v1
kind: Recipe
metadata: { name: postgresql }
spec:
  description: |
    A running PostgreSQL server: the cluster "main", as Debian and Ubuntu package it.

    A setting is loaded by a reload, or by a restart if the server reads it only at start. A release puts the settings
    back, and leaves the package, the server and its data.
  parameters:
    version:
      description: The major version, such as 15 on Debian 12. Another version is another server, to which no data is moved.
      type: integer
      minimum: 13
    listen:
      description: The addresses to listen on. Without this, the server keeps its own, which at first is localhost.
      type: array
      optional: true
      minItems: 1
      items: { description: "An address, a host name, or * for all", type: string, pattern: '^(\*|[\w.:-]+)$' }
    settings:
      description: "Parameters of postgresql.conf, such as { shared_buffers: 2GB }"
      type: object
      optional: true
      additionalProperties: { type: [string, number, boolean] }
  requires:
    - { that: machine.facts.family == "debian", message: "It knows only the layout of Debian and Ubuntu." }
  vars:
    file: /etc/postgresql/{{ params.version }}/main/postgresql.conf

  packages: ["postgresql-{{ params.version }}"]
  edits:
    - { when: params.listen, path: "{{ vars.file }}", set: { listen_addresses: '{{ params.listen | uniq | sort | join: "," }}' } }
    - { when: params.settings, path: "{{ vars.file }}", set: "{{ params.settings }}" }
  services:
    - { name: postgresql, enabled: true }
    - name: postgresql@{{ params.version }}-main
      state: running
      health: { command: [pg_isready, --cluster, "{{ params.version }}/main"] }
