replicas: 1
database: ""
apiKey: ""
