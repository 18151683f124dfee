apiVersion: lightfoot.dev/v1
kind: Program
metadata: { name: apache }
spec:
  description: The Apache web server
  units:
    - name: apache2
      vars: { debian: /etc/apache2, server: apache2ctl, log: /var/log/apache2/error.log }
    - name: httpd
      vars: { redHat: /etc/httpd, server: httpd, log: /var/log/httpd/error_log }
  configFlags: [-f]
  reads:
    - { path: "{debian}", onChange: reload }
    - { path: "{redHat}/conf", onChange: reload }
    - { path: "{redHat}/conf.d", onChange: reload }
    - { path: "{redHat}/conf.modules.d", onChange: reload }
    # A graceful reload keeps the environment, the process model and the limits of its scoreboard.
    - path: "{debian}/envvars"
    - path: "{debian}/mods-enabled/mpm_*"
    - path: "{redHat}/conf.modules.d/*mpm*"
  # What is in use is reached through the links in the folders that end in -enabled.
  ignores: ["{debian}/sites-available", "{debian}/mods-available", "{debian}/conf-available"]
  validate: ["{server}", -t]
  log: "{log}"
  readBack:
    newWorkers: true
    refused: "not allowed during restart|no listening sockets available"
