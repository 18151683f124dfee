apiVersion: lightfoot.dev/v1
kind: Program
metadata: { name: cron }
spec:
  description: cron, which notices a changed table by itself
  units: [cron, crond]
  reads:
    - { path: /etc/crontab, format: text, onChange: none }
    - { path: /etc/cron.d/*, format: text, onChange: none }
    - { path: /var/spool/cron/crontabs/*, format: text, onChange: none }
    - { path: /etc/cron.hourly/*, format: text, onChange: none }
    - { path: /etc/cron.daily/*, format: text, onChange: none }
    - { path: /etc/cron.weekly/*, format: text, onChange: none }
    - { path: /etc/cron.monthly/*, format: text, onChange: none }
    - { path: /etc/cron.yearly/*, format: text, onChange: none }
  validate:
    - sh
    - -c
    - |
      command -v crontab >/dev/null || exit 127
      refuse() { echo "cron would ignore $file: $1" >&2; exit 1; }
      file=$1
      case $file in
      /etc/cron.*ly/*)
        # A hidden file, a note and Red Hat's lists of jobs are not meant to run.
        case ${file##*/} in .* | README* | jobs.allow | jobs.deny) exit 0 ;; esac
        [ -f "$file" ] || exit 0
        command -v run-parts >/dev/null || exit 127
        if ! run-parts --test "${file%/*}" 2>/dev/null | grep -qxF "$file"; then
          [ -x "$file" ] || refuse "run-parts --test does not list it, since it is not executable. Give it mode 0755"
          refuse "run-parts --test does not list it. Give it a name of only letters, digits, _ and -"
        fi
        # Debian's run-parts gives no file to a shell.
        [ "$LIGHTFOOT_UNIT" != cron.service ] || [ ! -s "$file" ] || head -c 4 "$file" | grep -qaE '^(#!|.ELF)' ||
          refuse "run-parts cannot run a script that does not start with #!"
        exit 0 ;;
      esac
      usage=$(crontab -h 2>&1)
      # Debian's crontab checks with -n. Red Hat's does with -T, and its -n means something else.
      case $usage in
      *'dry run'*) crontab -n "$file" >/dev/null || exit 1 ;;
      *' -T '*) crontab -T "$file" || exit 1 ;;
      esac
      case $file in /var/*) exit 0 ;; esac
      [ -z "$(find -L "$file" ! -user root -o -perm /022)" ] || refuse "it must be root's, and writable by nobody else"
      if [ "$LIGHTFOOT_UNIT" = cron.service ]; then
        case ${file##*/} in *[!A-Za-z0-9_-]*) refuse "its name may have only letters, digits, _ and -" ;; esac
      fi
      for user in $(awk '$1 ~ /^@/ { print $2 } $1 ~ /^[0-9*]/ { print $6 }' "$file"); do
        id -- "$user" >/dev/null 2>&1 || refuse "a line names no user after its times"
      done
    - cron
    - "{}"
