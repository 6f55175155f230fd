# Kafka's address comes from KAFKA_BOOTSTRAP_SERVER_HOST.
edges:
  anuvaad: { workflows: workflows.yml, tools: tools.yml, trustGateway: true }
