apiVersion: lightfoot.dev/v1
kind: Program
metadata: { name: dnsmasq }
spec:
  description: The dnsmasq DNS and DHCP server
  units: [dnsmasq]
  configFlags: [--conf-file, -C]
  reads:
    # SIGHUP does not make it read its configuration.
    - { path: /etc/dnsmasq.conf, format: text }
    - { path: /etc/dnsmasq.d, format: text }
    - path: /etc/default/dnsmasq
    - { path: /etc/hosts, onChange: reload, shared: true }
    - { path: /etc/ethers, onChange: reload, shared: true }
  validate:
    - sh
    - -c
    - |
      # Debian names the folder on the command line, and Red Hat in the file. No file is read twice.
      [ -d /etc/dnsmasq.d ] || exec dnsmasq --test
      exec dnsmasq --test --conf-dir=/etc/dnsmasq.d,.dpkg-dist,.dpkg-old,.dpkg-new,.rpmnew,.rpmsave,.rpmorig
