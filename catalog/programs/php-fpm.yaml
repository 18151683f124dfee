apiVersion: lightfoot.dev/v1
kind: Program
metadata: { name: php-fpm }
# Naming keys has each key of a file followed on its own, so the validator learns which ones change.
x-extensions: &extensions [extension, zend_extension]
spec:
  description: PHP's FastCGI process manager
  units:
    - name: "php{version}-fpm"
      vars:
        debian: /etc/php/{version}
        server: php-fpm{version}
        log: /var/log/php{version}-fpm.log
    - name: php-fpm
      vars: { redHat: /etc, server: php-fpm, log: /var/log/php-fpm/error.log }
  configFlags: [--fpm-config, -y]
  reads:
    - { path: "{debian}/fpm/php-fpm.conf", format: ini, dialect: php, onChange: reload }
    - { path: "{debian}/fpm/pool.d/*.conf", format: ini, dialect: php, onChange: reload }
    - { path: "{debian}/fpm/php.ini", format: ini, dialect: php, onChange: reload }
    - { path: "{debian}/fpm/php.ini", keys: *extensions, onChange: reload }
    - { path: "{debian}/fpm/conf.d/*.ini", format: ini, dialect: php, onChange: reload }
    - { path: "{debian}/fpm/conf.d/*.ini", keys: *extensions, onChange: reload }
    - { path: "{redHat}/php-fpm.conf", format: ini, dialect: php, onChange: reload }
    - { path: "{redHat}/php-fpm.d/*.conf", format: ini, dialect: php, onChange: reload }
    - { path: "{redHat}/php.ini", format: ini, dialect: php, onChange: reload }
    - { path: "{redHat}/php.ini", keys: *extensions, onChange: reload }
    - { path: "{redHat}/php.d/*.ini", format: ini, dialect: php, onChange: reload }
    - { path: "{redHat}/php.d/*.ini", keys: *extensions, onChange: reload }
  # What is in use is reached through the links in conf.d.
  ignores: ["{debian}/mods-available", "{debian}/cli"]
  validate:
    - sh
    - -c
    - |
      said=$({server} -t -d log_errors=On -d error_log= -d error_reporting=-1 2>&1) || { code=$?; echo "$said" >&2; exit $code; }
      # It exits 0 after a mistake in an ini file, and ignores the rest of that file.
      ! echo "$said" | grep 'syntax error' >&2 || exit 1
      # It only warns of a value that it cannot use. A warning counts if it is about a key that changes.
      warnings=$(echo "$said" | grep -o 'PHP Warning: .*')
      loading="(Unable to load dynamic library|Failed loading Zend extension) '"
      written=$(echo "$LIGHTFOOT_FILES" | grep . | while read -r file; do sed 's/;.*//' "$file"; done)
      keys=$LIGHTFOOT_KEYS
      case $keys in *UNKNOWN*) keys="$keys $(echo "$written" | sed -nE 's/^\s*([A-Za-z0-9_.]+)\s*=.*/\1/p')" ;; esac
      ! for key in $keys; do
        case $key in
        extension_dir) echo "$warnings" | grep -E "$loading" ;;
        extension | zend_extension)
          echo "$written" | tr -d "\"'" | sed -nE "s/^\s*$key\s*=\s*(\S+).*/'\1'/p" | while read -r name; do
            echo "$warnings" | grep -E "$loading" | grep -F "$name"
          done ;;
        *) echo "$warnings" | grep -vE "$loading" | grep -w "$(echo "$key" | sed 's/_/[_ ]/g')" ;;
        esac
      done | sort -u | grep . >&2
  log: "{log}"
  readBack:
    newWorkers: true
    refused: "ERROR: FPM initialization failed"
