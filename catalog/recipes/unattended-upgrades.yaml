apiVersion: lightfoot.dev/v1
kind: Recipe
metadata: { name: unattended-upgrades }
spec:
  description: Updates that the machine installs by itself, with unattended-upgrades or dnf-automatic. They restart services with no plan and no approval.
  parameters:
    schedule:
      type: string
      default: "06:00"
      description: When, as `systemd-analyze calendar` takes it, and at most daily. Each run starts up to an hour later.
    everything:
      type: boolean
      default: false
      description: Takes every update of every repository. Otherwise security updates, and on Debian its point releases.
    exclude:
      type: array
      items: { type: string, pattern: '^\w[\w.+*-]*$' }
      default: []
      description: Packages to leave alone. `*` stands for any text, as in `postgresql-*`.
    reboot: { type: boolean, default: false, description: Reboots afterwards if an update needs it. }
  requires:
    - that: machine.facts.family == "debian" or machine.facts.family == "redhat"
      message: it knows the updates of Debian's and Red Hat's families only
  vars:
    isDebian: '{{ machine.facts.family == "debian" }}'
  packages:
    - { when: vars.isDebian, name: unattended-upgrades }
    - { when: not vars.isDebian, name: dnf-automatic }
  files:
    # The package writes this file too. Since ours comes first, a release removes it, and the updates end.
    - when: vars.isDebian
      path: /etc/apt/apt.conf.d/20auto-upgrades
      content: |
        APT::Periodic::Update-Package-Lists "1";
        APT::Periodic::Unattended-Upgrade "1";
    - when: vars.isDebian
      path: /etc/apt/apt.conf.d/99zz-lightfoot-upgrades
      content: |
        APT::Periodic { Enable "1"; Update-Package-Lists "1"; Unattended-Upgrade "1"; };
        Unattended-Upgrade::Automatic-Reboot "{{ params.reboot }}";
        {%- if params.everything %}
        Unattended-Upgrade::Origins-Pattern:: "site=*";
        {%- endif %}
        {%- for name in params.exclude %}
        Unattended-Upgrade::Package-Blacklist:: "{{ name | regex_escape | replace: "\\*", ".*" }}$";
        {%- endfor %}
  edits:
    - when: not vars.isDebian
      path: /etc/dnf/automatic.conf
      format: ini
      dialect: plain
      set:
        commands:
          apply_updates: "yes"
          upgrade_type: "{% if params.everything %}default{% else %}security{% endif %}"
          reboot: "{% if params.reboot %}when-needed{% else %}never{% endif %}"
    - when: [not vars.isDebian, params.exclude != empty]
      path: /etc/dnf/automatic.conf
      format: ini
      dialect: plain
      set: { base: { excludepkgs: '{{ params.exclude | join: "," }}' } }
  services:
    - { when: vars.isDebian, name: apt-daily.timer, enabled: true, state: running }
    - name: "{% if vars.isDebian %}apt-daily-upgrade{% else %}dnf-automatic{% endif %}.timer"
      enabled: true
      state: running
      validate: [systemd-analyze, calendar, --, "{{ params.schedule }}"]
      dropins:
        # A persistent timer would make up at once for a run that the new schedule seems to have missed.
        zz-lightfoot: |
          [Timer]
          OnCalendar=
          OnCalendar={{ params.schedule | systemd_text }}
          RandomizedDelaySec=1h
          Persistent=false
