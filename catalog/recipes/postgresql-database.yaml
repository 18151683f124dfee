apiVersion: lightfoot.dev/v1
kind: Recipe
metadata: { name: postgresql-database }
x-name: &name { type: string, pattern: "^[!-.0-~][ -~]{0,62}$" }
# Runs the SQL that follows it, and succeeds if its last answer is true. psql quotes :"owner" as a name, and :'owner' as text.
x-sql: &sql >-
  printf '%s\n' "$0" |
  psql --cluster "$CLUSTER" -XAtqw -d postgres -v ON_ERROR_STOP=1 -v name="$NAME" -v owner="$OWNER" | tail -n 1 | grep -qx t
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
      environment: { CLUSTER: "{{ params.version }}/main", NAME: "{{ params.name }}", OWNER: "{{ params.owner }}" }
      found: [sh, -c, *sql, "select true from pg_database where datname = :'name';"]
      check: [sh, -c, *sql, "select pg_get_userbyid(datdba) = :'owner' from pg_database where datname = :'name';"]
      run:
        - sh
        - -c
        - *sql
        - |
          select format('create database %I owner %I encoding utf8 template template0', :'name', :'owner')
            where not exists (select from pg_database where datname = :'name') \gexec
          alter database :"name" owner to :"owner";
          select true;
