apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: greeter }
spec:
  files:
    - { path: /srv/greeter/index.html, content: "Hello\n" }
    - path: /etc/greeter/httpd.conf
      content: |
        I:index.html
  services:
    - name: greeter
      state: running
      unit: |
        [Service]
        ExecStart=/bin/busybox httpd -f -p 8081 -h /srv/greeter -c /etc/greeter/httpd.conf
        ExecReload=/bin/busybox kill -HUP $MAINPID
      reads: [{ path: /etc/greeter/httpd.conf, onChange: reload }]
