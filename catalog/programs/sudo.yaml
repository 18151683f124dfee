apiVersion: lightfoot.dev/v1
kind: Program
metadata: { name: sudo }
spec:
  description: sudo, which reads its rules at each use
  noSecrets: true
  reads:
    - { path: /etc/sudoers, format: text, onChange: none }
    - { path: /etc/sudoers.d/*, format: text, onChange: none }
  validate:
    - sh
    - -c
    - |
      command -v visudo >/dev/null || exit 127
      # With -f it checks the syntax of the included files too, but not their modes, of which it asks more than sudo does.
      said=$(visudo -c -f /etc/sudoers 2>&1) || { echo "$said" | grep -v 'parsed OK' >&2; exit 1; }
      echo "$LIGHTFOOT_FILES" | grep . | while read -r file; do
        case ${file#/etc/sudoers.d/} in /*) ;; *.* | *~) echo "sudo would ignore $file: its name has a dot or ends in ~" >&2; exit 1 ;; esac
        [ -z "$(find -L "$file" ! -user root -o -perm /002 -o -perm /020 ! -group root)" ] ||
          { echo "sudo would ignore $file: it must be root's, and writable by nobody else" >&2; exit 1; }
      done
