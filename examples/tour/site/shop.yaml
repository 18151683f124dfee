apiVersion: lightfoot.dev/v1
kind: Module
metadata: {name: shop}
spec:
  edits:
    - path: /etc/shop/shop.json
      set: {greeting: Hello from Lightfoot}
  services:
    - name: shop
      state: running
      commands:
        start: [node, opt/shop/shop.cjs, start]
        stop: [node, opt/shop/shop.cjs, stop]
        restart: [node, opt/shop/shop.cjs, restart]
        status: [node, opt/shop/shop.cjs, status]
      reads:
        - {path: /etc/shop/shop.json, keys: [greeting]}
      validate: [node, opt/shop/shop.cjs, check]
