# The servers. A label puts each in a pool, and a group says what it runs.
apiVersion: lightfoot.dev/v1
kind: Machine
metadata: { name: lb-1, labels: { pool: lb } }
spec: { address: 10.0.0.11, groups: [lb], facts: { family: debian } }
---
apiVersion: lightfoot.dev/v1
kind: Machine
metadata: { name: web-1, labels: { pool: web } }
spec: { address: 10.0.0.12, groups: [web], facts: { family: debian } }
---
apiVersion: lightfoot.dev/v1
kind: Machine
metadata: { name: web-2, labels: { pool: web } }
spec:
  address: 10.0.0.13
  groups: [web]
  facts: { family: debian }
  # A machine's own value wins over its pool's.
  vars: { greeting: Hello }
---
apiVersion: lightfoot.dev/v1
kind: Machine
metadata: { name: db-1, labels: { pool: db } }
spec: { address: 10.0.0.14, groups: [db], facts: { family: debian } }
