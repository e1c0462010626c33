apiVersion: v2
name: kv
description: A service chart as upstream's catalogs have them, which makes up its own password
version: 1.0.0
