# It crashes. Remove the annotation and reconcile it, and the chain behind it goes on.
apiVersion: apps/v1
kind: Deployment
metadata: {name: ledger, namespace: payments}
spec:
  replicas: 1
  selector: {matchLabels: {app: ledger}}
  template:
    metadata: {labels: {app: ledger}, annotations: {test/crash: "true"}}
    spec:
      containers: [{name: ledger, image: "registry.example.com/payments/ledger:5.2.0"}]
