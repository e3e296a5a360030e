# A stack's outputs and a Secret reach plain manifests and a Helm chart. With no clusterRef, both
# services go to the cluster that your kubectl points at.
apiVersion: cairn/v1
kind: InfrastructureStack
metadata: {name: database}
spec:
  type: OPENTOFU
  git: {folder: database}
  publishContext: {name: platform, outputs: [zones]}
---
apiVersion: v1
kind: Secret
metadata: {name: shop-keys}
stringData:
  api-key: "not a real key #1"
---
apiVersion: cairn/v1
kind: ServiceDeployment
metadata: {name: settings}
spec:
  namespace: shop
  git: {folder: settings}
  imports: [database]
  contexts: [platform]
  configuration: {tier: small}
  configurationRef: {name: shop-keys}
---
apiVersion: cairn/v1
kind: ServiceDeployment
metadata: {name: web}
spec:
  namespace: shop
  git: {folder: web}
  imports: [database]
  configurationRef: {name: shop-keys}
  dependencies: [{name: settings}]
  helm:
    chart: ./chart
    valuesFiles: [web.yaml.liquid]
