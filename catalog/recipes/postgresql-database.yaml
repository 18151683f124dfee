apiVersion: lightfoot.dev/v1
kind: Recipe
metadata: { name: postgresql-database }
x-name: &name { type: string, pattern: "^[!-.0-~][ -~]{0,62}$" }
# Runs the SQL that follows it, and succeeds if its last answer is true. psql quotes :"owner" as a name, and :'owner' as text.
x-sql: &sql >-
  printf '%s\n' "$0" |
  psql --cluster "$CLUSTER" -XAtqw -v ON_ERROR_STOP=1 -v name="$NAME" -v owner="$OWNER"
  -v code="$ENCODING" -v locale="$LOCALE" -v extension="$EXTENSION" | tail -n 1 | grep -qx t
spec:
  description: |
    A PostgreSQL database, the role that owns it, and the server that they are in.

    A database of that name with another owner is held until you take it. A release closes it to the clients again, and
    leaves the database, the role and the server.
  parameters:
    name: { <<: *name, description: "The database's name, of up to 63 printable ASCII characters, and not starting with / or a blank" }
    owner: { <<: *name, description: "The role that owns it, of up to 63 printable ASCII characters, and not starting with / or a blank", default: "{{ params.name }}" }
    password: { description: "The owner's password, in printable ASCII. Take it from a secret.", type: string }
    version: { description: "The server's major version, such as 15 on Debian 12", type: integer, minimum: 13 }
    clients:
      description: Where the owner may connect from, besides this machine. The server must listen where they can reach it.
      type: array
      default: []
      items:
        description: An IPv4 or IPv6 address or network, such as 10.0.0.0/8
        type: string
        pattern: '^(\d{1,3}(\.\d{1,3}){3}|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:.]*)(/\d{1,3})?$'
    before:
      description: A pattern for the line of pg_hba.conf that the clients' rules go above, where it would decide first
      type: string
      optional: true
    encoding:
      description: Its encoding, such as LATIN1. Without this, a new database gets UTF8. It cannot be changed later.
      type: string
      optional: true
      pattern: '^[\w-]+$'
    locale:
      description: Its collation and character classes, such as C or de_DE.UTF-8. The default is the server's. It cannot be changed later.
      type: string
      optional: true
      pattern: '^[\w.@-]+$'
    extensions:
      description: Extensions to create in it. One that leaves the list stays, since tables may use it.
      type: array
      default: []
      items: { description: "An extension's name, such as pg_trgm", type: string, pattern: '^[\w-]{1,63}$' }
    listen:
      description: The server's addresses, or * for all, as for std/postgresql. A change restarts the server.
      type: array
      optional: true
      items: { type: string }

  use:
    - { recipe: std/postgresql, with: { version: "{{ params.version }}", listen: "{{ params.listen }}" } }
    - recipe: std/postgresql-role
      with: { name: "{{ params.owner }}", password: "{{ params.password }}", version: "{{ params.version }}" }
  edits:
    - forEach: params.clients
      path: /etc/postgresql/{{ params.version }}/main/pg_hba.conf
      before: "{{ params.before }}"
      lines:
        - >-
          host "{{ params.name | replace: '"', '""' }}" "{{ params.owner | replace: '"', '""' }}"
          {{ item }}{% unless item contains "/" %}/{% if item contains ":" %}128{% else %}32{% endif %}{% endunless %}
          scram-sha-256
  commands:
    # A database's name may have characters that a command's may not, so a digest tells two such names apart.
    - name: "database-{{ params.name | slugify }}-{{ params.name | append: params.version | sha256 | slice: 0, 6 }}"
      after: postgresql@{{ params.version }}-main
      user: postgres
      environment:
        CLUSTER: "{{ params.version }}/main"
        PGDATABASE: postgres
        NAME: "{{ params.name }}"
        OWNER: "{{ params.owner }}"
        ENCODING: "{% if params.encoding %}{{ params.encoding }}{% endif %}"
        LOCALE: "{% if params.locale %}{{ params.locale }}{% endif %}"
      found: [sh, -c, *sql, "select true from pg_database where datname = :'name';"]
      check:
        - sh
        - -c
        - *sql
        - |
          select pg_get_userbyid(datdba) = :'owner' and (:'code' = '' or encoding = pg_char_to_encoding(:'code'))
            and (:'locale' = '' or (datcollate = :'locale' and datctype = :'locale'))
            from pg_database where datname = :'name';
      run:
        - sh
        - -c
        - *sql
        - |
          select format('create database %I owner %I encoding %L template template0', :'name', :'owner', coalesce(nullif(:'code', ''), 'utf8'))
              || case :'locale' when '' then '' else format(' locale %L', :'locale') end
            where not exists (select from pg_database where datname = :'name') \gexec
          select 'do $$ begin raise $m$the database has another encoding or locale, which only a dump and a restore can change$m$; end $$'
            from pg_database where datname = :'name' and ((:'code' <> '' and encoding <> pg_char_to_encoding(:'code'))
              or (:'locale' <> '' and (datcollate <> :'locale' or datctype <> :'locale'))) \gexec
          alter database :"name" owner to :"owner";
          select true;
    - forEach: params.extensions
      name: "extension-{{ item | slugify }}-{{ params.name | append: params.version | append: item | sha256 | slice: 0, 6 }}"
      after: postgresql@{{ params.version }}-main
      user: postgres
      environment:
        CLUSTER: "{{ params.version }}/main"
        PGDATABASE: "{{ params.name }}"
        EXTENSION: "{{ item }}"
      check: [sh, -c, *sql, "select true from pg_catalog.pg_extension where extname operator(pg_catalog.=) :'extension';"]
      run: [sh, -c, *sql, 'create extension if not exists :"extension" cascade; select true;']
