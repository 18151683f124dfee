apiVersion: lightfoot.dev/v1
kind: Recipe
metadata: { name: kernel-module }
spec:
  description: A kernel module that is loaded now and at each boot, or that is never loaded. Lightfoot unloads none.
  parameters:
    name: { type: string, pattern: '^\w[\w-]*$', description: "As modprobe names it, such as br_netfilter." }
    options:
      type: object
      propertyNames: { pattern: '^\w[\w.-]*$' }
      additionalProperties: { type: [string, integer], pattern: '^[^\s"\\]+$' }
      default: {}
      description: Its parameters, each of one word. If it is loaded, a change needs a reboot.
    blocked:
      type: boolean
      default: false
      description: Keeps it from being loaded. If it is loaded, that needs a reboot.
  vars:
    name: '{{ params.name | replace: "-", "_" }}'
    settings: /etc/modprobe.d/zz-lightfoot-{{ vars.name }}.conf
  packages: [kmod]
  files:
    - { when: not params.blocked, path: "/etc/modules-load.d/lightfoot-{{ vars.name }}.conf", content: "{{ vars.name }}\n" }
    - when: params.blocked
      path: "{{ vars.settings }}"
      content: |
        blacklist {{ vars.name }}
        install {{ vars.name }} /bin/false
    - when: [not params.blocked, params.options != empty]
      path: "{{ vars.settings }}"
      content: |
        options {{ vars.name }}{% for option in params.options %} {{ option | join: "=" }}{% endfor %}
  commands:
    - when: not params.blocked
      name: modprobe-{{ vars.name }}
      live: true
      # A dry run prints nothing for a module that is loaded or built in.
      check: [sh, -c, 'todo=$(modprobe --dry-run --verbose "$0") && test -z "$todo"', "{{ vars.name }}"]
      run: [modprobe, "{{ vars.name }}"]
  services:
    - name: kernel-module-{{ vars.name }}
      commands: { status: [test, -e, "/sys/module/{{ vars.name }}/initstate"] }
      reads: [{ path: "{{ vars.settings }}", onChange: reboot }]
