# The full image has the compiler that SQLite needs where no binary is published.
FROM node:22-bookworm AS build
WORKDIR /millrace
COPY . .
RUN npm ci --include=dev && npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim
COPY --from=build /millrace/package.json /millrace/package.json
COPY --from=build /millrace/node_modules /millrace/node_modules
COPY --from=build /millrace/dist /millrace/dist
RUN install -d -o node -g node -m 700 /data && install -d /config
USER node
# It reads /config/millrace.yaml, which must turn authentication on: the server listens beyond loopback.
WORKDIR /config
VOLUME /data
EXPOSE 7070
HEALTHCHECK CMD ["node", "-e", "fetch('http://127.0.0.1:7070/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
ENTRYPOINT ["node", "/millrace/dist/cli/main.js"]
CMD ["serve", "--host", "0.0.0.0", "--data", "/data"]
