apiVersion: v2
name: epinio-platform
description: Shared settings, the catalog's kinds and roles for kubectl epinio. It starts no pod.
version: 1.0.0
