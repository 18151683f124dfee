# The controller's image, for `lightfoot install --image`.
FROM node:22-slim AS build
WORKDIR /source
COPY package.json package-lock.json .npmrc ./
RUN npm ci --include=dev --ignore-scripts
COPY . .
RUN node scripts/build.js /opt/lightfoot

FROM node:22-slim
COPY --from=build /opt/lightfoot /opt/lightfoot
USER 1000
ENTRYPOINT ["node", "/opt/lightfoot/lightfoot.cjs"]
CMD ["controller", "--listen", "0.0.0.0:9749"]
