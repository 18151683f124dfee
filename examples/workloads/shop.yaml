# Three workloads that share one Secret, and a certificate for one of them.
apiVersion: v1
kind: Secret
metadata: { name: shared }
stringData: { DB_PASSWORD: first, MAIL_TOKEN: first }
---
apiVersion: lightfoot.dev/v1
kind: Certificate
metadata: { name: ca }
spec: { isCA: true }
---
apiVersion: lightfoot.dev/v1
kind: Certificate
metadata: { name: api-tls }
spec: { issuer: ca, dnsNames: [api.shop.example], duration: 90d }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  annotations: { lightfoot.dev/reload: "true" }
spec:
  selector: { matchLabels: { app: api } }
  template:
    metadata: { labels: { app: api } }
    spec:
      containers:
        - name: api
          image: registry.example/shop/api:1
          env:
            - name: DB_PASSWORD
              valueFrom: { secretKeyRef: { name: shared, key: DB_PASSWORD } }
          volumeMounts: [{ name: tls, mountPath: /etc/tls }]
      volumes: [{ name: tls, secret: { secretName: api-tls } }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
  annotations: { lightfoot.dev/reload: "true" }
spec:
  selector: { matchLabels: { app: db } }
  template:
    metadata: { labels: { app: db } }
    spec:
      containers:
        - name: db
          image: registry.example/shop/db:1
          volumeMounts: [{ name: shared, mountPath: /etc/db/password, subPath: DB_PASSWORD }]
      volumes: [{ name: shared, secret: { secretName: shared } }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mailer
  annotations:
    lightfoot.dev/reload: "true"
    # It takes the whole Secret, and reads only this key.
    lightfoot.dev/keys: secret/shared=MAIL_TOKEN
spec:
  selector: { matchLabels: { app: mailer } }
  template:
    metadata: { labels: { app: mailer } }
    spec:
      containers:
        - name: mailer
          image: registry.example/shop/mailer:1
          envFrom: [{ secretRef: { name: shared } }]
