apiVersion: v2
name: epinio-app
description: Runs an image as a web process, with workers and scheduled tasks beside it
version: 1.0.0
