# A stack that was serving before Lightfoot came: a shop in front, and a store behind it that keeps a volume.
name: shop
services:
  store:
    image: busybox:1.36
    restart: unless-stopped
    init: true
    command: sh -c "test -e /data/since || date +%s%N >/data/since; exec httpd -f -p 80 -h /data"
    volumes: ["data:/data"]
    networks: [back]
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1/since"]
      interval: 1s
  web:
    image: busybox:1.36
    restart: unless-stopped
    init: true
    command: [httpd, -f, -p, "80", -h, /pages]
    environment: { CURRENCY: EUR }
    ports: ["${SHOP_PORT:-8080}:80"]
    volumes: ["./pages:/pages:ro"]
    networks: [default, back]
    depends_on:
      store: { condition: service_healthy }
networks:
  back:
volumes:
  data:
