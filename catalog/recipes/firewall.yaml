apiVersion: lightfoot.dev/v1
kind: Recipe
metadata: { name: firewall }
spec:
  description: |
    Drops the connections to this machine that are not listed, with an nftables table of its own.

    Use it once on a machine. Other modules open their ports with std/firewall-port. SSH, open connections, loopback,
    ICMP and DHCP replies pass. Other tables are never touched, and what they drop stays dropped.

    A port that Docker publishes is forwarded to its container, so it stays open whatever is listed here. A container
    that connects to the machine itself is treated like any other client.
  parameters:
    allow:
      description: "The ports to open, each with the parameters of std/firewall-port, such as { port: 443 }"
      type: array
      default: []
      items: { type: object, additionalProperties: true }
    sshPort:
      description: The port that stays open for SSH. A change after which sshd would have only other ports is refused.
      type: integer
      default: 22
    sshFrom:
      description: The addresses and networks that may reach that port. The default is everyone.
      type: array
      optional: true
    trustedInterfaces:
      description: Interfaces from which everything passes. Docker's containers arrive on docker0 and br-*.
      type: array
      default: []
      items: { description: "An interface's name, which may end in *", type: string, pattern: '^[\w.-]{1,15}\*?$' }

  use:
    - { recipe: std/firewall-port, with: { port: "{{ params.sshPort }}", from: "{{ params.sshFrom }}" } }
    - { recipe: std/firewall-port, forEach: params.allow, with: "{{ item }}" }
  packages: [nftables]
  files:
    - path: /etc/lightfoot-firewall/table.nft
      content: |
        # nft loads a file as one transaction, so no packet meets half of the rules.
        table inet lightfoot
        delete table inet lightfoot
        table inet lightfoot {
          chain input {
            type filter hook input priority filter
            ct state established,related accept
            meta l4proto { icmp, ipv6-icmp } accept
            udp sport 67 udp dport 68 accept
            udp sport 547 udp dport 546 accept
            {%- assign trusted = params.trustedInterfaces | push: "lo" | uniq | sort %}
            {%- for name in trusted %}
            iifname "{{ name }}" accept
            {%- endfor %}
            include "/etc/lightfoot-firewall/*.rules"
            # A policy of drop would outlast a flush of the rules, and shut everyone out.
            drop
          }
        }
  services:
    # Debian's nftables.service flushes every table, so this unit does without it, and loads again after it.
    - name: lightfoot-firewall
      enabled: true
      state: running
      unit: |
        [Unit]
        Description=The nftables table inet lightfoot
        DefaultDependencies=no
        Wants=network-pre.target
        Before=network-pre.target
        After=nftables.service local-fs.target
        PartOf=nftables.service
        ReloadPropagatedFrom=nftables.service

        [Service]
        Type=oneshot
        RemainAfterExit=yes
        RuntimeDirectory=lightfoot-firewall
        ExecStart=nft --file /etc/lightfoot-firewall/table.nft
        ExecStart=sh -c "nft list table inet lightfoot >/run/lightfoot-firewall/loaded"
        ExecReload=nft --file /etc/lightfoot-firewall/table.nft
        ExecReload=sh -c "nft list table inet lightfoot >/run/lightfoot-firewall/loaded"
        ExecStopPost=-nft delete table inet lightfoot

        [Install]
        WantedBy=sysinit.target
      reads: [{ path: /etc/lightfoot-firewall, onChange: reload }]
      validate: [nft, --check, --file, /etc/lightfoot-firewall/table.nft]
  commands:
    # Runs before anything is loaded, and again when any module changes sshd's files.
    - name: firewall-keeps-ssh
      live: true
      reads: [{ path: /etc/ssh/sshd_config }, { path: /etc/ssh/sshd_config.d }]
      run:
        - sh
        - -c
        - |
          ports=$(PATH=$PATH:/usr/sbin sshd -T 2>/dev/null | sed -n 's/^listenaddress .*://p' | sort -u)
          [ -z "$ports" ] || echo "$ports" | grep -qx "$0" ||
            { echo "sshd has the port" $ports "and the firewall's sshPort is $0. Change them together." >&2; exit 1; }
        - "{{ params.sshPort }}"
    # The unit stays active when someone flushes or edits the table.
    - name: firewall-rules
      after: lightfoot-firewall
      check: [sh, -c, "/usr/sbin/nft list table inet lightfoot | cmp - /run/lightfoot-firewall/loaded"]
      run: [systemctl, reload, lightfoot-firewall]
