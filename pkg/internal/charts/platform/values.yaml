# Whether the namespace is ours to make.
namespace: true
# The kinds whose definitions are ours to install.
kinds: [AppChart, BuilderImage, Service]
settings: {}
# Catalog entries, whole.
catalog: []
