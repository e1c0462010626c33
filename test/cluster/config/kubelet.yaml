apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
# Root in a container or a small VM often lacks CAP_SYS_RESOURCE.
oomScoreAdj: 0
featureGates: {KubeletInUserNamespace: true}
clusterDNS: [@NODE_IP@]
clusterDomain: cluster.local
resolvConf: "@STATE@/resolv.conf"
volumePluginDir: /var/lib/kubelet-plugins
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: 1%, imagefs.available: 1%}
