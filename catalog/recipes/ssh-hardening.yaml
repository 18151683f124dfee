apiVersion: lightfoot.dev/v1
kind: Recipe
metadata: { name: ssh-hardening }
x-user: &user { type: string, pattern: '^[A-Za-z_][\w.-]{0,31}$' }
# Looks for the admin's keys where sshd will. A key with a forced command, as clouds give root, opens no shell.
x-has-key: &hasKey
  - sh
  - -c
  - |
    PATH=$PATH:/usr/sbin
    home=$(getent passwd "$0" | cut -d: -f6)
    login="user=$0,host=localhost,addr=127.0.0.1"
    # -T needs a folder that is gone while sshd waits behind its socket, and -G needs OpenSSH 9.3.
    said=$(sshd -T -C "$login" 2>/dev/null || sshd -G -C "$login" 2>/dev/null) ||
      said="authorizedkeysfile .ssh/authorized_keys .ssh/authorized_keys2"
    files=$(echo "$said" | sed -n "s|%h|$home|g; s|%u|$0|g; s|%U|$(id -u "$0" 2>/dev/null)|g; s/^authorizedkeysfile //p")
    [ -n "$home" ] && cd "$home" && grep -hsv 'command="' $files /dev/null | ssh-keygen -lf - >/dev/null 2>&1 ||
      { echo "$0 has no authorized key, and would be locked out. Give it one, or name another admin." >&2; exit 1; }
  - "{{ params.admin }}"
spec:
  description: |
    Lets people log in over SSH with keys only.

    sshd takes the first value that it reads, so the settings go in a drop-in that sorts first. The module is Blocked if
    an earlier line overrides one all the same. Exceptions that others make in Match blocks stay in force.
  parameters:
    admin:
      <<: *user
      description: >-
        The account that you log in as. It must have an authorized key, and no module may take its last one away. If another
        module gives it the key, name that module in needs.
    keysElsewhere:
      description: Skips the check of the admin's key, where keys come from AuthorizedKeysCommand or a certificate authority.
      type: boolean
      default: false
    rootLogin:
      description: Whether root may log in, with a key. It always may if it is the admin.
      type: boolean
      default: false
    allowUsers:
      description: If there are any, only these, the admin and those of others' AllowUsers lines may log in.
      type: array
      default: []
      items: { <<: *user, description: A user's name }
    settings:
      description: "More keywords of sshd_config, such as { MaxAuthTries: 4 }. One that the recipe sets too, such as X11Forwarding, replaces its value."
      type: object
      default: {}
      additionalProperties: { type: [string, integer, boolean] }
  vars:
    file: /etc/ssh/sshd_config.d/00-lightfoot.conf
    settings:
      PubkeyAuthentication: "yes"
      PasswordAuthentication: "no"
      # PAM would ask for the password this way too.
      KbdInteractiveAuthentication: "no"
      HostbasedAuthentication: "no"
      PermitEmptyPasswords: "no"
      PermitRootLogin: '{% if params.rootLogin or params.admin == "root" %}prohibit-password{% else %}no{% endif %}'
      X11Forwarding: "no"

  packages: [openssh-server]
  edits:
    - path: "{{ vars.file }}"
      set: "{{ vars.settings | merge: params.settings }}"
    - when: params.allowUsers != empty
      path: "{{ vars.file }}"
      add: { AllowUsers: "{{ params.allowUsers | push: params.admin | uniq | sort }}" }
  services:
    - when: params.keysElsewhere == false
      name: '{% if machine.facts.family == "debian" %}ssh{% else %}sshd{% endif %}'
      validate: *hasKey
  commands:
    - when: params.keysElsewhere == false
      name: admin-has-key
      live: true
      keysOf: "{{ params.admin }}"
      check: *hasKey
      run: *hasKey
