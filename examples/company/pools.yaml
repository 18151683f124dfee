# The values of each group of machines. Every pool takes every module, and a module's `when` does the choosing.
apiVersion: lightfoot.dev/v1
kind: Pool
metadata: { name: lb }
spec:
  machineSelector: { matchLabels: { pool: lb } }
  moduleSelector: {}
  vars: { domain: shop.example.org }
---
apiVersion: lightfoot.dev/v1
kind: Pool
metadata: { name: web }
spec:
  machineSelector: { matchLabels: { pool: web } }
  moduleSelector: {}
  vars: { port: 8080, greeting: Welcome }
  canary: { machines: 1, soak: 10s }
---
apiVersion: lightfoot.dev/v1
kind: Pool
metadata: { name: db }
spec:
  machineSelector: { matchLabels: { pool: db } }
  moduleSelector: {}
  vars: { postgresql: 15 }
