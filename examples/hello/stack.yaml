# Without this file Cairn would find the root by itself, and name it after its folder.
apiVersion: cairn/v1
kind: InfrastructureStack
metadata:
  name: hello
spec:
  type: OPENTOFU
  git:
    folder: .
  variables:
    audience: Cairn
