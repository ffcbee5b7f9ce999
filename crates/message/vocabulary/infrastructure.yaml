domain: infrastructure
description: Clouds, clusters and data pipelines.
entries:
  - term: DAG
    expansion: directed acyclic graph
    example: orders DAG paused
  - term: ETL
    expansion: extract, transform, load
    example: nightly ETL passed
  - term: ELT
    expansion: extract, load, transform
    example: move billing feed to ELT
  - term: DB
    expansion: database
    example: DB failover done
  - term: k8s
    expansion: Kubernetes
    example: k8s upgrade queued
  - term: AWS
    expansion: Amazon Web Services
    example: AWS quota raised
  - term: Azure
    expansion: Microsoft Azure
    example: Azure bill up 8%
  - term: GCP
    expansion: Google Cloud Platform
    example: GCP project created
  - term: VPC
    expansion: virtual private cloud
    example: VPC flow logs enabled
  - term: VNet
    expansion: virtual network
    example: VNet address range full
