apiVersion: v2
name: cloud
description: A service chart that only asks an operator for something
version: 1.0.0
