apiVersion: lightfoot.dev/v1
kind: Recipe
metadata: { name: apt-repository }
spec:
  description: A signed apt repository. Its key is trusted for this repository alone.
  parameters:
    name:
      type: string
      pattern: ^\w[\w.-]*$
      description: Names its files. Letters, digits, dots, hyphens and underscores.
    url:
      type: string
      pattern: ^(https?://|file:/)\S+$
      description: An http, https or file URL, such as https://packages.example.org/debian.
    key:
      type: string
      pattern: -----BEGIN PGP PUBLIC KEY BLOCK-----
      description: The text of its public key, as `gpg --armor --export` prints it.
    suite:
      type: string
      pattern: ^\S+$
      default: "{{ machine.facts.codename }}"
      description: Such as stable. For a flat repository, a folder that ends in a slash, such as ./
    components:
      type: array
      items: { type: string, pattern: ^\S+$ }
      default: [main]
      description: One word each. A flat repository has none.
    architectures:
      type: array
      items: { type: string, pattern: "^[a-z0-9-]+$" }
      default: []
      description: Only these, such as amd64. With none, all that dpkg is set up for.
  requires:
    - { that: machine.facts.family == "debian", message: apt is for Debian and its derivatives }
  vars:
    key: /etc/apt/keyrings/{{ params.name }}.asc
    suiteEnd: "{{ params.suite | slice: -1 }}"
  files:
    - path: "{{ vars.key }}"
      mode: "0644"
      content: |
        {{ params.key | remove: "\r" | strip }}
    - path: /etc/apt/sources.list.d/{{ params.name }}.sources
      content: |
        Types: deb
        URIs: {{ params.url }}
        Suites: {{ params.suite }}
        {%- if vars.suiteEnd != "/" %}
        Components: {{ params.components | join: " " }}
        {%- endif %}
        {%- if params.architectures != empty %}
        Architectures: {{ params.architectures | join: " " }}
        {%- endif %}
        Signed-By: {{ vars.key }}
