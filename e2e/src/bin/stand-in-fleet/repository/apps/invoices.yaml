# It waits for the ledger.
apiVersion: apps/v1
kind: Deployment
metadata: {name: invoices, namespace: payments}
spec:
  replicas: 2
  selector: {matchLabels: {app: invoices}}
  template:
    metadata: {labels: {app: invoices}}
    spec:
      containers: [{name: invoices, image: "registry.example.com/payments/invoices:2.3.4"}]
