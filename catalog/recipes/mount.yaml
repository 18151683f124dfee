apiVersion: lightfoot.dev/v1
kind: Recipe
metadata: { name: mount }
spec:
  description: A file system that is mounted now and, by a line of /etc/fstab, at each boot. It formats nothing.
  parameters:
    path:
      type: string
      pattern: ^(/[^/\\[:cntrl:]]+)+$
      description: The mount point, as an absolute path with no backslash, and no slash at its end.
    device:
      type: string
      pattern: ^[^#\\[:cntrl:]][^\\[:cntrl:]]*$
      description: What to mount, such as UUID=..., /dev/vg/data or nas:/export. With the option bind, a folder.
    type:
      type: string
      pattern: ^[\w.]+$
      default: auto
      description: The type of file system, such as ext4, nfs or tmpfs.
    options:
      type: array
      items: { type: string, pattern: '^[^\s,\\]+$' }
      default: []
      description: One in each item, such as [noatime, size=1g]. A disk on the network needs _netdev.
  vars:
    unit: "{{ params.path | systemd_path }}.mount"
    point: '{{ params.path | replace: " ", "\\040" }}'
    source: '{{ params.device | replace: " ", "\\040" }}'
    isRemote: '{{ params.device contains ":" or params.device contains "//" or params.options contains "_netdev" }}'
    # Without nofail, a disk that is missing would leave the machine in emergency mode, with no SSH.
    # Services still wait for it.
    boot: nofail{% unless vars.isRemote %},x-systemd.before=local-fs.target{% endunless %}
    fsck: '{% if params.device contains "/dev/" or params.device contains "=" %}2{% else %}0{% endif %}'
    access: '{% if params.options contains "ro" %}ro{% else %}rw{% endif %}'
  commands:
    # Under `directories`, the mode of what is mounted there would count as drift.
    - name: 'mount-point-{{ vars.unit | remove: "\\" | remove: ":" }}'
      live: true
      check: [test, -e, "{{ params.path }}"]
      run: [mkdir, -p, -m, "755", "{{ params.path }}"]
      onRelease: [rmdir, --ignore-fail-on-non-empty, "{{ params.path }}"]
  files:
    # It would override the line.
    - { path: "/etc/systemd/system/{{ vars.unit }}", state: absent }
  edits:
    - path: /etc/fstab
      format: text
      replace:
        - match: ^\s*[^#\s]\S*\s+{{ vars.point | regex_escape }}/?\s
          line: '{{ vars.source }} {{ vars.point }} {{ params.type }} {{ params.options | push: vars.boot | join: "," }} 0 {{ vars.fsck }}'
  services:
    - name: "{{ vars.unit }}"
      state: running
      health: { command: [findmnt, --mountpoint, "{{ params.path }}", --options, "{{ vars.access }}"], timeout: 3s }
