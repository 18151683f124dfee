apiVersion: lightfoot.dev/v1
kind: Recipe
metadata: { name: swap }
spec:
  description: A swap file, beside any swap that the machine has. It is made anew at each boot, so it is not for hibernation.
  parameters:
    sizeMB: { type: integer, minimum: 1, description: Its size in MiB. }
    directory:
      type: string
      pattern: ^(/[^/\\[:cntrl:]]+)+$
      default: /var
      description: An existing folder on a local disk, with no slash at its end. The file is always named lightfoot.swap, so it replaces nobody's.
  vars:
    file: "{{ params.directory }}/lightfoot.swap"
    unit: "{{ vars.file | systemd_path }}"
    quoted: '{{ vars.file | systemd_quote | replace: "$", "$$" }}'
  services:
    - name: make-{{ vars.unit }}.service
      state: running
      unit: |
        [Unit]
        Description=Makes the swap file
        DefaultDependencies=no
        RequiresMountsFor={{ params.directory | systemd_quote }}
        After=systemd-remount-fs.service
        Conflicts=umount.target
        Before=umount.target

        [Service]
        Type=oneshot
        RemainAfterExit=yes
        ExecStart=install -m 600 /dev/null {{ vars.quoted }}
        # Btrfs swaps only to a file with this attribute. Other file systems refuse it.
        ExecStart=-chattr -f +C {{ vars.quoted }}
        ExecStart=fallocate -l {{ params.sizeMB }}MiB {{ vars.quoted }}
        ExecStart=mkswap {{ vars.quoted }}
        ExecStopPost=rm -f {{ vars.quoted }}
    - name: "{{ vars.unit }}.swap"
      enabled: true
      state: running
      reads: [{ path: "/etc/systemd/system/make-{{ vars.unit }}.service" }]
      unit: |
        [Unit]
        Requires=make-{{ vars.unit }}.service
        After=make-{{ vars.unit }}.service

        [Swap]
        What={{ vars.file | systemd_text }}

        [Install]
        WantedBy=swap.target
