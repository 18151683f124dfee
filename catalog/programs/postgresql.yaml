apiVersion: lightfoot.dev/v1
kind: Program
metadata: { name: postgresql }
x-script: &script |
  cd /
  owner=$(stat -c %U "{folder}" 2>/dev/null)
  [ "${owner:-root}" != root ] || owner=postgres
  postgres() { runuser -u "$owner" -- "{bin}/postgres" "$@"; }
  # The running server's lock file tells its port and the folder of its socket.
  lock() { sed -n "$1p" "/proc/$MAINPID/cwd/postmaster.pid"; }
  sql() {
    PGCONNECT_TIMEOUT=5 runuser -u "$owner" -- "{bin}/psql" -XAtqw -v ON_ERROR_STOP=1 -U "$owner" -d postgres \
      -h "$(lock 5)" -p "$(lock 4)" -v keys="$LIGHTFOOT_KEYS" -v since="$LIGHTFOOT_SINCE"
  }
  answers() { [ -n "$MAINPID" ] && echo "select 1" | sql >/dev/null 2>&1; }
  # Fails if the query gives a row.
  none() { faults=$(sql) && [ -z "$faults" ] || { echo "$faults" >&2; exit 1; }; }
  changes() { echo "$LIGHTFOOT_KEYS" | grep -qiwE "$1"; }
  start_log() {
    if [ -f "{log}" ]; then tac "{log}"; else journalctl --quiet --reverse --output=cat --boot "_PID=$MAINPID"; fi |
      sed '/LOG: .*starting PostgreSQL/q' | tac | sed '1 { /starting PostgreSQL/!Q }; /database system/q'
  }
  # It starts if it gets any one of its sockets. Only those that the change is about count.
  missed_sockets() {
    absent='Cannot assign requested address|not supported'
    said=$(start_log)
    if changes listen_addresses; then
      # A machine with no IPv6 lacks the second address of localhost and of *.
      echo "$said" | grep -E 'could not (bind IPv|listen on IPv|create IPv|translate host)' | grep -vE "\"::1?\": ($absent|Address family)"
    elif changes 'port|include\w*|UNKNOWN'; then
      echo "$said" | grep -E 'could not (bind|listen on) IPv' | grep -vE "$absent"
    fi
    ! changes unix_socket_directories || echo "$said" | grep -E 'could not .* Unix'
  }

  case $1 in
  keys)
    if answers; then echo "select name || ' restart' from pg_settings where context = 'postmaster'" | sql
    else postgres --describe-config | awk -F '\t' '$2 == "postmaster" { print $1, "restart" }'; fi ;;
  validate)
    [ -x "{bin}/postgres" ] || exit 127
    postgres -D "{folder}" -C max_connections >/dev/null || exit 1
    # Only a running server can check the other two files. Its views show them as they are on disk.
    [ -n "$MAINPID" ] || exit 0
    answers || exit 127
    none <<'SQL' ;;
  select format('pg_hba.conf, line %s: %s', line_number, error) from pg_hba_file_rules where type is null;
  select 'pg_hba.conf has no entries' where not exists (select from pg_hba_file_rules);
  select to_regclass('pg_ident_file_mappings') is not null as has_view \gset
  \if :has_view
  select format('pg_ident.conf, line %s: %s', line_number, error) from pg_ident_file_mappings where error is not null;
  \endif
  SQL
  read-back)
    [ "$LIGHTFOOT_ACTION" = reload ] || ! missed_sockets | grep . >&2 || exit 1
    answers || exit 127
    none <<'SQL' ;;
  select 'it has not loaded its files again' where pg_conf_load_time() < to_timestamp(:since);
  with faults as (
    select name, format('%s:%s: %s: %s', sourcefile, sourceline, name, error) as fault
      from pg_file_settings where error is not null
    -- For a key that was removed. The flag alone is not cleared when a key that never took effect goes again.
    union all select name, name || ' waits for a restart' from pg_settings
      where pending_restart and source = 'configuration file'
  ) select fault from faults where lower(name) = any (string_to_array(lower(:'keys'), ' ')) or :'keys' ~ '\minclude|UNKNOWN';
  SQL
  esac
# A plan that has no server to ask goes by these.
x-read-at-start: &readAtStart
  [data_directory, listen_addresses, port, max_connections, shared_buffers, shared_preload_libraries, wal_level]
spec:
  description: The PostgreSQL database, which is asked what each key needs
  stateful: true
  units:
    # Debian's
    - name: "postgresql@{version}-{cluster}"
      vars:
        folder: /etc/postgresql/{version}/{cluster}
        data: /var/lib/postgresql/{version}/{cluster}
        bin: /usr/lib/postgresql/{version}/bin
        log: /var/log/postgresql/postgresql-{version}-{cluster}.log
    # Red Hat's
    - name: postgresql
      vars: { folder: /var/lib/pgsql/data, bin: /usr/bin }
    # postgresql.org's, for Red Hat
    - name: "postgresql-{version}"
      vars: { folder: "/var/lib/pgsql/{version}/data", bin: "/usr/pgsql-{version}/bin" }
  reads:
    - { path: "{folder}/postgresql.conf", format: postgresql, onChange: reload }
    - { path: "{folder}/postgresql.conf", keys: *readAtStart }
    - { path: "{folder}/conf.d/*.conf", format: postgresql, onChange: reload }
    - { path: "{folder}/conf.d/*.conf", keys: *readAtStart }
    - { path: "{folder}/postgresql.auto.conf", format: postgresql, onChange: reload }
    - { path: "{data}/postgresql.auto.conf", format: postgresql, onChange: reload }
    - { path: "{folder}/pg_hba.conf", format: text, dialect: pg-hba, onChange: reload }
    - { path: "{folder}/pg_ident.conf", format: text, onChange: reload }
    - path: "{folder}/environment"
    - path: "{folder}/pg_ctl.conf"
  ignores: ["{folder}/conf.d", "{folder}/start.conf"]
  askKeys: [sh, -c, *script, postgresql, keys]
  validate: [sh, -c, *script, postgresql, validate]
  log: "{log}"
  readBack:
    command: [sh, -c, *script, postgresql, read-back]
    refused: 'LOG: .*(\.conf|SSL configuration) was not reloaded'
    timeout: 15s
