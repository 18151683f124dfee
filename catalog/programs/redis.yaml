apiVersion: lightfoot.dev/v1
kind: Program
metadata: { name: redis }
x-script: &script |
  for file in "{file}" "{older}"; do [ ! -e "$file" ] || break; done
  # The keys that CONFIG SET changes in the same way as a restart would.
  live='maxmemory.*|save|appendonly|appendfsync|auto-aof-.*|no-appendfsync-on-rewrite|stop-writes-on-bgsave-error'
  live="$live|loglevel|timeout|tcp-keepalive|hz|slowlog-.*|latency-monitor-threshold|notify-keyspace-events|lazyfree-.*"
  live="$live|activedefrag|rdbcompression|repl-timeout|repl-backlog-.*|min-replicas-.*|client-output-buffer-limit"
  live="$live|requirepass"
  changed=$(echo "$LIGHTFOOT_KEYS" | tr 'A-Z ' 'a-z\n' | grep -xE "$live")

  lines() {
    tr -d '\r' <"$1" | while read -r key rest || [ -n "$key" ]; do
      case $key in
      '' | '#'*) ;;
      include) for each in $(echo "$rest" | tr -d "\"'"); do [ ! -f "$each" ] || lines "$each"; done ;;
      *) printf '%s %s\n' "$key" "$rest" ;;
      esac
    done
  }
  value() { lines "$file" | sed -n "s/^$1 //Ip" | tail -n 1 | unquote; }
  unquote() { sed -E -e "/^'/ { s/^'(.*)'$/\1/; s/\\\\'/'/g; b }" -e '/^"/ { s/^"(.*)"$/\1/; s/\\(.)/\1/g }'; }
  # The server's title tells where it listens. It must be the very process that the unit runs.
  connect() {
    [ -n "$MAINPID" ] || return 1
    address=$(tr '\0' ' ' <"/proc/$MAINPID/cmdline" | cut -d ' ' -f 2 | sed 's/^\*:/127.0.0.1:/')
    log_in "$(value requirepass)"
  }
  log_in() {
    if [ -n "$1" ]; then export REDISCLI_AUTH="$1"; else unset REDISCLI_AUTH; fi
    ask INFO server </dev/null | grep -qx "process_id:$MAINPID"
  }
  # While the password changes, the server still has the one that the file gave before this write, or before its undo.
  connect_as_before() {
    passwords=$(sed -n 's/^requirepass //Ip'; lines "$file" | sed -n 's/^requirepass //Ip' | unquote)
    while IFS= read -r password; do ! log_in "$password" || return 0; done <<END
  $passwords
  END
    return 1
  }
  ask() {
    case $address in
    unixsocket:*) timeout 10 redis-cli -s "${address#*:}" "$@" ;;
    *) timeout 10 redis-cli -h "${address%:*}" -p "${address##*:}" "$@" ;;
    esac 2>/dev/null | tr -d '\r'
  }
  # An empty server that is given only the changed keys tells their values as Redis spells them, and their defaults.
  start_model() {
    scratch=$(mktemp -d) || exit 1
    for key in $changed; do lines "$file" | grep -i "^$key "; done >"$scratch/conf"
    ! grep -qi '^requirepass ' "$scratch/conf" || echo 'user default on nopass ~* +@all' >>"$scratch/conf"
    redis-server "$scratch/conf" --port 0 --unixsocket "$scratch/socket" --dir "$scratch" >"$scratch/log" 2>&1 &
    model=$!
    trap 'kill -9 $model; rm -rf "$scratch"' EXIT
    until [ "$(wanted port)" = 0 ]; do kill -0 $model 2>/dev/null || { cat "$scratch/log"; exit 1; }; sleep 0.05; done
  }
  wanted() { env -u REDISCLI_AUTH redis-cli -s "$scratch/socket" CONFIG GET "$1" 2>/dev/null | sed -n 2p; }
  has_data() {
    if connect; then ask INFO keyspace | grep -q '^db' && ask INFO persistence | grep -qx aof_enabled:0
    else
      cd "$(value dir)" 2>/dev/null && [ -z "$(find . -maxdepth 2 -name '*.aof')" ] &&
        { [ -n "$MAINPID" ] || [ -n "$(find . -maxdepth 1 -name '*.rdb' -size +200c)" ]; }
    fi
  }

  case $1 in
  keys)
    connect || exit 0
    # At a start, an ACL file or a rule for the default user overrides requirepass.
    [ "$(ask CONFIG GET aclfile)" = aclfile ] && ! lines "$file" | grep -qiE '^user\s+.?default' || live=${live%|requirepass}
    ask CONFIG GET '*' | sed -n 'p;n' | grep -xE "$live" | sed 's/$/ reload/' ;;
  validate)
    command -v redis-server >/dev/null && id redis >/dev/null || exit 127
    [ -e "$file" ] || exit 0
    # Redis has no validator. It stops at the first bad line, so the file is good if that is the one added here.
    said=$(cd / && runuser -u redis -- redis-server "$file" --loglevel end-of-check 2>&1)
    case $said in *end-of-check*) ;; *) echo "$said" >&2; exit 1 ;; esac
    if [ "$LIGHTFOOT_ACTION" != reload ] && echo "$changed" | grep -qx appendonly &&
      [ "$(value appendonly)" = yes ] && has_data; then
      echo "Redis would start empty, from a log that it has not written yet." >&2
      echo "Turn appendonly on in a change of its own while Redis runs, which needs no restart." >&2
      exit 1
    fi ;;
  reload)
    connect || connect_as_before || { echo "Redis does not answer"; exit 1; }
    start_model
    for key in $changed; do
      # Other users can see a command line, so the value goes on the standard input.
      new=$(wanted "$key")
      said=$(printf %s "$new" | ask -x CONFIG SET "$key")
      [ "$said" = OK ] || { echo "$key: $said"; exit 1; }
      [ "$key" != requirepass ] || log_in "$new" || { echo "Redis refuses the new password"; exit 1; }
    done ;;
  read-back)
    connect && [ "$(ask CONFIG GET port | sed -n 1p)" = port ] || exit 127
    start_model
    for key in $changed; do
      has=$(ask CONFIG GET "$key" | sed -n 2p)
      [ "$has" != "$(wanted "$key")" ] || continue
      [ "$key" != requirepass ] || has="another one"
      echo "$key is $has"
      exit 1
    done ;;
  esac
spec:
  description: The Redis store, which takes many keys by CONFIG SET
  stateful: true
  units:
    # Debian's
    - name: redis-server
      vars: { file: /etc/redis/redis.conf, log: /var/log/redis/redis-server.log }
    - name: "redis-server@{instance}"
      vars:
        file: /etc/redis/redis-{instance}.conf
        log: /var/log/redis/redis-server-{instance}.log
    # Red Hat's. Before version 9, the file was in /etc itself.
    - name: redis
      vars:
        file: /etc/redis/redis.conf
        older: /etc/redis.conf
        log: /var/log/redis/redis.log
  configFlags: [redis-server]
  reads:
    - { path: "{file}", format: keyvalue, dialect: redis }
    - { path: "{older}", format: keyvalue, dialect: redis }
  askKeys: [sh, -c, *script, redis, keys]
  validate: [sh, -c, *script, redis, validate]
  reload: [sh, -c, *script, redis, reload]
  log: "{log}"
  readBack:
    command: [sh, -c, *script, redis, read-back]
