apiVersion: lightfoot.dev/v1
kind: Recipe
metadata: { name: locale }
spec:
  description: The default locale of new logins, and more that programs may ask for.
  parameters:
    name:
      type: string
      pattern: &locale ^([a-z]{2,3}_[A-Z]{2}|C)\.UTF-8$
      description: A UTF-8 locale, such as en_GB.UTF-8 or C.UTF-8.
    others:
      type: array
      items: { type: string, pattern: *locale }
      default: []
      description: More UTF-8 locales to install, such as [de_DE.UTF-8].
  requires:
    - that: machine.facts.family == "debian" or machine.facts.family == "redhat"
      message: it knows the locales of Debian's and Red Hat's families only
  vars:
    isDebian: '{{ machine.facts.family == "debian" }}'
    # C.UTF-8 comes with the C library.
    locales: "{{ params.others | push: params.name | uniq | reject_exp: 'each', 'each == \"C.UTF-8\"' }}"
  packages:
    - { forEach: vars.locales, when: vars.isDebian, name: locales }
    - { forEach: vars.locales, when: not vars.isDebian, name: 'glibc-langpack-{{ item | split: "_" | first }}' }
  edits:
    - path: "{% if vars.isDebian %}/etc/default/locale{% else %}/etc/locale.conf{% endif %}"
      format: env
      set: { LANG: "{{ params.name }}" }
      # It would override LANG.
      remove: [LC_ALL]
    # An upgrade of the C library keeps only the locales that this file lists.
    - { forEach: vars.locales, when: vars.isDebian, path: /etc/locale.gen, format: text, lines: ["{{ item }} UTF-8"] }
  commands:
    # locale-gen would first delete every locale, from under the programs that use them.
    - forEach: vars.locales
      when: vars.isDebian
      name: locale-{{ item }}
      live: true
      check: [sh, -c, 'locale -a | grep -qxF "$0"', '{{ item | replace: "UTF-8", "utf8" }}']
      run: [localedef, -f, UTF-8, -i, '{{ item | remove: ".UTF-8" }}', "{{ item }}"]
      onRelease: [localedef, --delete-from-archive, '{{ item | replace: "UTF-8", "utf8" }}']
