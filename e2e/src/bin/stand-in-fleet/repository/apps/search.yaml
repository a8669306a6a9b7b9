# It waits for its source.
apiVersion: apps/v1
kind: Deployment
metadata: {name: search, namespace: search}
spec:
  replicas: 1
  selector: {matchLabels: {app: search}}
  template:
    metadata: {labels: {app: search}}
    spec:
      containers: [{name: search, image: "registry.example.com/search/api:0.9.3"}]
