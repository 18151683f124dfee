apiVersion: lightfoot.dev/v1
kind: Pool
metadata: { name: worker }
spec:
  moduleSelector: { matchLabels: { role: worker } }
  machineSelector: { matchLabels: { role: worker } }
  maxUnavailable: 10%
  canary: { machines: 1, soak: 10s }
