apiVersion: lightfoot.dev/v1
kind: Recipe
metadata: { name: scheduled-job }
spec:
  description: A command that a systemd timer runs, never two at once. `journalctl -u job-NAME` has its output.
  parameters:
    name:
      type: string
      pattern: ^\w[\w-]*$
      description: Letters, digits, hyphens and underscores. The units are job-NAME.service and job-NAME.timer.
    command:
      type: array
      items: { type: [string, integer] }
      minItems: 1
      description: The program and its arguments. For a pipeline, write [sh, -c, TEXT].
    schedule:
      type: string
      description: When it runs, as `systemd-analyze calendar` takes it, such as hourly, 03:30 or "Mon..Fri *:0/15".
    user: { type: string, pattern: '^\w[\w.-]*$', default: root, description: The account that it runs as. }
    cwd: { type: string, pattern: ^/, default: /, description: "The folder that it runs in, as an absolute path." }
    environment:
      type: object
      additionalProperties: { type: [string, integer, boolean] }
      default: {}
      description: Its variables, each of one line. Only root can read their file, so they may be secrets.
    timeout:
      type: string
      pattern: ^((\d+[smhd])+|infinity)$
      default: infinity
      description: How long a run may take before it is stopped, such as 1h30m.
    randomDelay:
      type: string
      pattern: ^(\d+[smhd])+$
      default: 0s
      description: Each run starts up to this much later, such as 10m, so that machines do not all start at once.
    catchUp:
      type: boolean
      default: false
      description: If the machine was off when a run was due, it runs after the boot.
  edits:
    - when: params.environment != empty
      path: /etc/default/job-{{ params.name }}
      mode: "0600"
      set: "{{ params.environment }}"
  services:
    - name: job-{{ params.name }}.service
      validate: [sh, -c, 'id "$0" && type "$1"', "{{ params.user }}", "{{ params.command | first }}"]
      unit: |
        [Unit]
        Description=Scheduled job {{ params.name }}

        [Service]
        Type=oneshot
        ExecStart={{ params.command | systemd_command }}
        User={{ params.user }}
        WorkingDirectory={{ params.cwd | systemd_text }}
        EnvironmentFile=-/etc/default/job-{{ params.name }}
        TimeoutStartSec={{ params.timeout }}
    - name: job-{{ params.name }}.timer
      enabled: true
      state: running
      validate: [systemd-analyze, calendar, --, "{{ params.schedule }}"]
      unit: |
        [Timer]
        OnCalendar={{ params.schedule | systemd_text }}
        AccuracySec=1s
        RandomizedDelaySec={{ params.randomDelay }}
        Persistent={{ params.catchUp }}

        [Install]
        WantedBy=timers.target
  commands:
    # A timer with no run ahead of it is active all the same.
    - name: job-{{ params.name }}-has-next-run
      live: true
      check: &hasNextRun
        - sh
        - -c
        - |
          ! systemd-analyze calendar -- "$0" 2>/dev/null | grep -q 'Next elapse: never' ||
            { echo "the schedule $0 has no next run" >&2; exit 1; }
        - "{{ params.schedule }}"
      run: *hasNextRun
