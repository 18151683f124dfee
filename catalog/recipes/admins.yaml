apiVersion: lightfoot.dev/v1
kind: Recipe
metadata: { name: admins }
spec:
  description: People who log in with SSH keys and may use sudo. One who leaves the list loses keys, groups and sudo, and keeps the account and home.
  parameters:
    admins:
      type: array
      description: The people.
      items:
        type: object
        properties:
          name:
            type: string
            pattern: ^[a-z_][a-z0-9_.-]{0,31}$
            description: The account, which is made if it is missing. Lower-case letters, digits, dots, hyphens and underscores.
          keys:
            type: array
            items: { type: string }
            description: Public keys, each as a line of authorized_keys.
          sudo:
            enum: [passwordless, password, none]
            default: passwordless
            description: A new account has no password, so `password` works only once one is set.
          groups: { type: array, items: { type: string }, default: [], description: More groups to be in. }
          shell: { type: string, default: /bin/bash, description: The login shell. }
    exclusiveKeys:
      type: boolean
      default: false
      description: Also removes the keys of these accounts that are not listed.
  packages: [sudo]
  users:
    - forEach: params.admins
      name: "{{ item.name }}"
      shell: "{{ item.shell }}"
      groups: "{{ item.groups }}"
      sshAuthorizedKeys: "{{ item.keys }}"
      exclusiveKeys: "{{ params.exclusiveKeys }}"
  files:
    - forEach: params.admins
      when: item.sudo != "none"
      # sudo skips a file with a dot in its name.
      path: '/etc/sudoers.d/admin-{{ item.name | replace: ".", "+" }}'
      mode: "0440"
      content: |
        "{{ item.name }}" ALL=(ALL:ALL) {% if item.sudo == "passwordless" %}NO{% endif %}PASSWD: ALL
  commands:
    # It fails if sudoers includes no such folder, or if someone's later rule asks for a password.
    - forEach: params.admins
      when: item.sudo == "passwordless"
      name: sudo-{{ item.name }}
      live: true
      user: "{{ item.name }}"
      cwd: /
      reads: [{ path: /etc/sudoers }, { path: /etc/sudoers.d }]
      check: &sudo [sudo, --non-interactive, --reset-timestamp, "true"]
      run: *sudo
