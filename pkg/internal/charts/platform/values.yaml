# Whether the namespace is ours to make.
namespace: true
# The kinds whose definitions are ours to install.
kinds: [AppChart, BuilderImage, Service]
# Whether every user may list the routes of all namespaces.
listRoutes: true
settings: {}
# Catalog entries, whole.
catalog: []
