apiVersion: lightfoot.dev/v1
kind: Program
metadata: { name: mariadb }
x-script: &script |
  PATH=$PATH:/usr/libexec
  sql() { printf '%s\n' "$1" | mariadb --protocol=socket --host=localhost --connect-timeout=5 --batch --skip-column-names; }
  # It must be the very process that the unit runs.
  connect() { [ -n "$MAINPID" ] && [ "$(cat "$(sql 'select @@pid_file')")" = "$MAINPID" ]; } 2>/dev/null
  # What SET GLOBAL changes in the same way as a restart would. At a start, the server's character set also becomes
  # the default of connections. The buffer pool grows only up to a limit that is fixed at the start, and older versions round it.
  live() {
    sql "select lower(variable_name) from information_schema.system_variables
      where read_only = 'NO' and variable_scope != 'SESSION ONLY' and command_line_argument is not null
      and variable_type regexp 'INT|DOUBLE|BOOLEAN|ENUM|^SET'
      and variable_name not regexp '^(wsrep|gtid|character_set|collation|innodb_(buffer_pool_size|log_file_size))'
      union select 'init_connect'
      union select 'innodb_buffer_pool_size' from information_schema.global_variables
      where variable_name = 'innodb_buffer_pool_size_max' and variable_value >= pow(2, 40)"
  }
  # The server's help checks the files, and lists the value that each variable would have at a start.
  read_files() {
    scratch=$(mktemp -d) && chown mysql "$scratch" || exit 1
    trap 'rm -rf "$scratch"' EXIT
    help=$(mariadbd --help --verbose --user=mysql --datadir="$scratch" 2>&1) && return
    echo "$help" | grep -v '^ ' | grep -i 'error.*:\|\[ERROR\]' | tail -n 5 >&2
    exit 1
  }
  wanted() {
    # Its text may have quotes and several lines, so it goes in hexadecimal.
    if [ "$1" = init_connect ]; then
      text=$(printf '%s\n' "$help" | sed '1,/^-----/d' | sed -n '/^init-connect/,/^init-file/p' | sed '1s/^init-connect *//; $d')
      echo "convert(x'$(printf %s "$text" | od -An -v -tx1 | tr -d ' \n')' using utf8)"
      return
    fi
    echo "$help" | sed '1,/^-----/d' | awk -v name="$(echo "$1" | tr _ -)" '$1 == name {
      print ($2 ~ /^([0-9.-]+|TRUE|FALSE)$/ ? $2 : "\047" $2 "\047"); exit }'
  }
  keys=$(echo "$LIGHTFOOT_KEYS" | tr 'A-Z -' 'a-z\n_')

  case $1 in
  keys)
    connect || exit 0
    live | sed 's/$/ reload/' ;;
  validate)
    command -v mariadbd >/dev/null || exit 127
    read_files
    # It would start, but with another value than the one that was declared.
    for key in $keys; do ! echo "$help" | grep -F "option '$key':" | grep ' adjusted to ' >&2 || exit 1; done ;;
  reload)
    connect || { echo "MariaDB does not answer"; exit 1; }
    read_files
    for key in $(live | grep -xF "$keys"); do sql "set global $key = $(wanted "$key")" || exit 1; done ;;
  read-back)
    connect || exit 127
    [ "$LIGHTFOOT_ACTION" = reload ] || exit 0
    read_files
    for key in $(live | grep -xF "$keys"); do
      has=$(sql "select @@global.$key from dual where not @@global.$key <=> $(wanted "$key")") || exit 1
      [ -z "$has" ] || { echo "$key is $has"; exit 1; }
    done ;;
  esac
# The sections of other programs, which read them at each run.
x-others: &others
  - client
  - client-mariadb
  - mariadb-client
  - mysql
  - mysqladmin
  - mariadb-admin
  - mysqldump
  - mariadb-dump
  - mysqlcheck
  - mariadb-check
  - mysqlbinlog
  - mariadb-binlog
  - mysql_upgrade
  - mariadb-upgrade
  - mariabackup
  - mariadb-backup
  - mysqld_safe
  - mariadb-safe
  - embedded
spec:
  description: The MariaDB database, which takes many keys by SET GLOBAL
  stateful: true
  units: [mariadb]
  configFlags: [--defaults-file]
  reads:
    # Debian's. my.cnf is a link to mariadb.cnf.
    - { path: /etc/mysql/m*.cnf, format: ini, dialect: mysql }
    - { path: /etc/mysql/m*.cnf, keys: *others, onChange: none }
    - { path: /etc/mysql/conf.d/*.cnf, format: ini, dialect: mysql }
    - { path: /etc/mysql/conf.d/*.cnf, keys: *others, onChange: none }
    - { path: /etc/mysql/mariadb.conf.d/*.cnf, format: ini, dialect: mysql }
    - { path: /etc/mysql/mariadb.conf.d/*.cnf, keys: *others, onChange: none }
    # Red Hat's
    - { path: /etc/my.cnf, format: ini, dialect: mysql }
    - { path: /etc/my.cnf, keys: *others, onChange: none }
    - { path: /etc/my.cnf.d/*.cnf, format: ini, dialect: mysql }
    - { path: /etc/my.cnf.d/*.cnf, keys: *others, onChange: none }
  ignores: [/etc/mysql/debian.cnf, /etc/mysql/debian-start]
  askKeys: [sh, -c, *script, mariadb, keys]
  validate: [sh, -c, *script, mariadb, validate]
  reload: [sh, -c, *script, mariadb, reload]
  readBack:
    command: [sh, -c, *script, mariadb, read-back]
    timeout: 10s
