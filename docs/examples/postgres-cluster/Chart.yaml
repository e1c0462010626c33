apiVersion: v2
name: postgres-cluster
version: 1.0.0
description: One CloudNativePG Cluster
