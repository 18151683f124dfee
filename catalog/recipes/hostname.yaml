apiVersion: lightfoot.dev/v1
kind: Recipe
metadata: { name: hostname }
spec:
  description: The machine's host name, now and at each boot.
  parameters:
    name:
      type: string
      pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$
      maxLength: 64
      description: Lower-case letters, digits and hyphens, with or without a domain.
    address:
      type: string
      default: 127.0.1.1
      description: What /etc/hosts gives for the name, since programs such as sudo look it up. "" leaves that file alone.
  vars:
    flags: ["yes", "no", "true", "false"]
  requires:
    - { that: not (vars.flags contains params.name), message: sysctl would take that name for 1 or 0 }
  files:
    - { path: /etc/hostname, content: "{{ params.name }}\n" }
  sysctl:
    kernel.hostname: "{{ params.name }}"
  edits:
    - { when: params.address != empty, path: /etc/hosts, set: { "{{ params.name }}": "{{ params.address }}" } }
