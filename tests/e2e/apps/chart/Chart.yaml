apiVersion: v2
name: library
version: 1.0.0
