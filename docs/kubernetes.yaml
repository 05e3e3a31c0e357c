# One server with its own volume. First:
#   kubectl create secret generic linclf --from-literal=api-key=...
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: linclf}
spec:
  serviceName: linclf
  selector: {matchLabels: {app: linclf}}
  template:
    metadata: {labels: {app: linclf}}
    spec:
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext: {runAsNonRoot: true, fsGroup: 10001, fsGroupChangePolicy: OnRootMismatch}
      containers:
        - name: linclf
          image: linclf  # Build it from the Dockerfile, and push it to your registry.
          env:
            - name: LINCLF_API_KEY
              valueFrom: {secretKeyRef: {name: linclf, key: api-key}}
          resources: {limits: {memory: 1Gi}}
          securityContext: {readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          startupProbe: {httpGet: {path: /readyz, port: 8000}, timeoutSeconds: 5, failureThreshold: 30}
          # Not /readyz, which would take the pod away while its loaded models still answer.
          livenessProbe: {httpGet: {path: /healthz, port: 8000}, timeoutSeconds: 5}
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}}
---
apiVersion: v1
kind: Service
metadata: {name: linclf}
spec:
  selector: {app: linclf}
  ports: [{port: 80, targetPort: 8000}]
