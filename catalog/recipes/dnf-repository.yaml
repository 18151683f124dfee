apiVersion: lightfoot.dev/v1
kind: Recipe
metadata: { name: dnf-repository }
spec:
  description: A dnf repository, whose packages must be signed.
  parameters:
    name:
      type: string
      pattern: ^\w[\w.-]*$
      description: Its ID. Letters, digits, dots, hyphens and underscores.
    url:
      type: string
      pattern: ^(https?|file)://[^\s,]+$
      description: An http, https or file URL. dnf fills in $releasever and $basearch.
    key:
      type: string
      pattern: -----BEGIN PGP PUBLIC KEY BLOCK-----
      description: The text of its public key, as `gpg --armor --export` prints it.
    signedMetadata:
      type: boolean
      default: false
      description: Its lists must be signed with that key too. Many repositories sign only their packages.
  requires:
    - { that: machine.facts.family == "redhat", message: dnf is for Red Hat's family }
  vars:
    key: /etc/pki/rpm-gpg/RPM-GPG-KEY-{{ params.name }}
  files:
    - path: "{{ vars.key }}"
      mode: "0644"
      content: |
        {{ params.key | remove: "\r" | strip }}
    - path: /etc/yum.repos.d/{{ params.name }}.repo
      content: |
        [{{ params.name }}]
        name={{ params.name }}
        baseurl={{ params.url }}
        enabled=true
        gpgcheck=true
        repo_gpgcheck={{ params.signedMetadata }}
        gpgkey=file://{{ vars.key }}
