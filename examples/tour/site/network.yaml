# One name in a file that others write too. Every other line stays as it is.
apiVersion: lightfoot.dev/v1
kind: Module
metadata: {name: network}
spec:
  edits:
    - {path: /etc/hosts, set: {db.shop: 10.0.0.9}}
