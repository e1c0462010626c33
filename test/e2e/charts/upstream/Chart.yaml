apiVersion: v2
name: stateful
description: An app chart that knows only upstream's values contract, and has a subchart
version: 1.0.0
dependencies: [{name: extra, version: 1.0.0}]
