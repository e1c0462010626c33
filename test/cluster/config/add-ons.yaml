# Volumes are root-owned and 0755, as a cloud's block storage is: a pod that forgets fsGroup fails here too.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: local
  annotations:
    storageclass.kubernetes.io/is-default-class: "true"
    defaultVolumeType: local
provisioner: rancher.io/local-path
volumeBindingMode: WaitForFirstConsumer
parameters: {nodePath: /var/lib/volumes}
---
# Claims of this class may ask for more. Nothing limits them anyway.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: growing
  annotations: {defaultVolumeType: local}
provisioner: rancher.io/local-path
volumeBindingMode: WaitForFirstConsumer
allowVolumeExpansion: true
parameters: {nodePath: /var/lib/volumes}
---
# All volumes of this class share 8 MiB.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: cramped
  annotations: {defaultVolumeType: local}
provisioner: rancher.io/local-path
volumeBindingMode: WaitForFirstConsumer
parameters: {nodePath: /var/lib/cramped-volumes}
---
# All volumes of this class share 400 MiB, which is enough for one PostgreSQL.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: small
  annotations: {defaultVolumeType: local}
provisioner: rancher.io/local-path
volumeBindingMode: WaitForFirstConsumer
parameters: {nodePath: /var/lib/small-volumes}
---
# The kubelet does not apply fsGroup to a hostPath.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: root-only
  annotations: {defaultVolumeType: hostPath}
provisioner: rancher.io/local-path
volumeBindingMode: WaitForFirstConsumer
parameters: {nodePath: /var/lib/volumes}
---
# The open registry, under a name for which no client assumes plain HTTP.
apiVersion: v1
kind: Service
metadata: {name: images, namespace: kube-system}
spec:
  ports: [{port: 80}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: images
  namespace: kube-system
  labels: {kubernetes.io/service-name: images}
addressType: IPv4
endpoints: [{addresses: [@NODE_IP@]}]
ports: [{name: "", port: @REGISTRY_PORT@}]
---
# A registry that answers toomanyrequests.
apiVersion: v1
kind: Service
metadata: {name: limited, namespace: kube-system}
spec:
  ports: [{port: 80}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: limited
  namespace: kube-system
  labels: {kubernetes.io/service-name: limited}
addressType: IPv4
endpoints: [{addresses: [@NODE_IP@]}]
ports: [{name: "", port: 5429}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: local-path, namespace: kube-system}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: local-path-config, namespace: kube-system}
data:
  config.json: '{"nodePathMap": [{"node": "DEFAULT_PATH_FOR_NON_LISTED_NODES", "paths": ["/var/lib/volumes", "/var/lib/cramped-volumes", "/var/lib/small-volumes"]}]}'
  setup: mkdir -m 0755 -p "$VOL_DIR"
  teardown: rm -rf "${VOL_DIR:?}"
  helperPod.yaml: |
    apiVersion: v1
    kind: Pod
    metadata: {name: helper}
    spec:
      containers: [{name: helper-pod, image: "@IMAGES@/busybox:1"}]
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: traefik
  annotations: {ingressclass.kubernetes.io/is-default-class: "true"}
spec: {controller: traefik.io/ingress-controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: traefik}
spec: {controllerName: traefik.io/gateway-controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: shared, namespace: kube-system}
spec:
  gatewayClassName: traefik
  listeners:
    - name: web
      protocol: HTTP
      port: @INGRESS_PORT@
      allowedRoutes: {namespaces: {from: All}}
