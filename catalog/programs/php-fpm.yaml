apiVersion: lightfoot.dev/v1
kind: Program
metadata: { name: php-fpm }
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
    - { path: "{debian}/fpm/conf.d/*.ini", format: ini, dialect: php, onChange: reload }
    - { path: "{redHat}/php-fpm.conf", format: ini, dialect: php, onChange: reload }
    - { path: "{redHat}/php-fpm.d/*.conf", format: ini, dialect: php, onChange: reload }
    - { path: "{redHat}/php.ini", format: ini, dialect: php, onChange: reload }
    - { path: "{redHat}/php.d/*.ini", format: ini, dialect: php, onChange: reload }
  # What is in use is reached through the links in conf.d.
  ignores: ["{debian}/mods-available", "{debian}/cli"]
  validate:
    - sh
    - -c
    - |
      said=$({server} -t 2>&1) || { code=$?; echo "$said" >&2; exit $code; }
      # It exits 0 after a mistake in an ini file, and ignores the rest of that file.
      ! echo "$said" | grep 'syntax error' >&2
  log: "{log}"
  readBack:
    newWorkers: true
    refused: "ERROR: FPM initialization failed"
