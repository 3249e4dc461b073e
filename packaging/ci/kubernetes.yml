# Three shards as an Indexed Job. Each pod's log is its report, so no shared volume and no access
# to the API is needed. Replace the image with one that holds holdproof and the sandbox under test.
#
#   kubectl create configmap holdproof --from-file=sandbox.json --from-file=policy.json
#   kubectl apply -f kubernetes.yml
#   kubectl wait --for=condition=complete --timeout=30m job/holdproof
#   for pod in $(kubectl get pods -l job-name=holdproof -o name); do
#     kubectl logs "$pod" > "shard-${pod#pod/}.json"
#   done
#   holdproof merge shard-*.json --out holdproof-report --format text
#
# The cluster must support hostUsers and procMount. Pod Security's baseline level refuses the two
# Unconfined profiles, so use a namespace that is exempt, or Localhost profiles that allow user
# namespaces and mounts.
apiVersion: batch/v1
kind: Job
metadata:
  name: holdproof
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  backoffLimit: 0
  activeDeadlineSeconds: 1800
  ttlSecondsAfterFinished: 3600
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      hostUsers: false
      containers:
        - name: shard
          image: holdproof:local
          workingDir: /settings
          env:
            - {name: SHARDS, value: "3"}  # as completions
            - {name: HOME, value: /home/tester}
          command: [sh, -c]
          # Kubernetes counts from 0, and holdproof from 1.
          args:
            - |
              out=$(mktemp -d)
              shard=$((JOB_COMPLETION_INDEX + 1))
              holdproof run sandbox.json --shard "$shard/$SHARDS" --jobs 2 --out "$out" \
                > "$out/log" 2>&1 || true
              cat "$out/report.json" || { cat "$out/log"; exit 1; }
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            runAsGroup: 1000
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            # The default profiles forbid user namespaces and mounts, and a lab cannot mount its
            # own /proc while parts of this one are masked.
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
            procMount: Unmasked
          volumeMounts:
            - {name: settings, mountPath: /settings, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: settings, configMap: {name: holdproof}}
        - {name: scratch, emptyDir: {}}
