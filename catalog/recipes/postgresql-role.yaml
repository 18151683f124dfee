apiVersion: lightfoot.dev/v1
kind: Recipe
metadata: { name: postgresql-role }
# Runs the SQL that follows it, and succeeds if its last answer is true. psql quotes :"role" as a name, and :'role' as text.
x-sql: &sql >-
  printf '%s\n' '\set hash `printenv HASH`' "$0" |
  psql --cluster "$CLUSTER" -XAtqw -d postgres -v ON_ERROR_STOP=1 -v role="$ROLE" | tail -n 1 | grep -qx t
spec:
  description: |
    A PostgreSQL role that logs in with a password, and the server that it is in.

    The server is sent only the password's hash. A new password takes effect at once, and open
    sessions go on. A role of that name that was there first is held until you take it. A release leaves the role.
  parameters:
    name:
      description: The role's name, of up to 63 printable ASCII characters, and not starting with / or a blank
      type: string
      pattern: "^[!-.0-~][ -~]{0,62}$"
    password:
      description: Its password, in printable ASCII. Take it from a secret.
      type: string
    version: { description: "The server's major version, such as 15 on Debian 12", type: integer, minimum: 13 }

  use:
    - { recipe: std/postgresql, with: { version: "{{ params.version }}" } }
  commands:
    # A role's name may have characters that a command's may not, so a digest tells two such names apart.
    - name: "role-{{ params.name | slugify }}-{{ params.name | append: params.version | sha256 | slice: 0, 6 }}"
      after: postgresql@{{ params.version }}-main
      user: postgres
      sensitive: true
      environment:
        CLUSTER: "{{ params.version }}/main"
        ROLE: "{{ params.name }}"
        HASH: "{% assign salt = machine.name | append: params.name %}{{ params.password | scram_sha_256: salt }}"
        PGOPTIONS: -c log_statement=none -c log_min_error_statement=panic -c log_min_duration_statement=-1
      found: [sh, -c, *sql, "select true from pg_roles where rolname = :'role';"]
      check:
        - sh
        - -c
        - *sql
        - |
          select rolcanlogin and rolpassword = :'hash' and coalesce(rolvaliduntil > now(), true)
            from pg_authid where rolname = :'role';
      run:
        - sh
        - -c
        - *sql
        - |
          begin;
          select format('create role %I', :'role') where not exists (select from pg_roles where rolname = :'role') \gexec
          alter role :"role" login password :'hash';
          select format('alter role %I valid until %L', rolname, 'infinity')
            from pg_roles where rolname = :'role' and rolvaliduntil <= now() \gexec
          commit;
          select true;
