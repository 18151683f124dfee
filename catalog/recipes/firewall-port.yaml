apiVersion: lightfoot.dev/v1
kind: Recipe
metadata: { name: firewall-port }
spec:
  description: |
    Opens a port in std/firewall, from any module. On a machine without that firewall, it has no effect.
  parameters:
    port:
      description: A port, or a range such as 8000-8100
      type: [integer, string]
      minimum: 1
      maximum: 65535
      pattern: '^[1-9]\d{0,4}(-[1-9]\d{0,4})?$'
    protocol: { description: The port's protocol, type: string, enum: [tcp, udp], default: tcp }
    from:
      description: Who may connect. The default is everyone, and an empty list is nobody.
      type: array
      default: [0.0.0.0/0, "::/0"]
      items:
        description: An IPv4 or IPv6 address or network, such as 10.0.0.0/8
        type: string
        pattern: '^(((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)\.){3}(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:.]*)(/\d{1,3})?$'

  edits:
    - forEach: params.from
      path: /etc/lightfoot-firewall/ports.rules
      format: text
      lines: ['{% if item contains ":" %}ip6{% else %}ip{% endif %} saddr {{ item }} {{ params.protocol }} dport {{ params.port }} accept']
