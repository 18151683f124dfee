# A new password and a new key. They roll api and db, and not mailer:
#   lightfoot impact -f new-secret.yaml --from shop.yaml
apiVersion: v1
kind: Secret
metadata: { name: shared }
stringData: { DB_PASSWORD: second, MAIL_TOKEN: first, foo: bar }
