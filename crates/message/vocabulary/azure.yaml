domain: azure
description: Identity, compliance and the Fabric data platform on Microsoft Azure.
entries:
  # Identity
  - term: Entra
    expansion: Microsoft Entra ID
    example: Entra group synced
  - term: MI
    expansion: managed identity
    example: grant MI read on vault
  - term: OBO
    expansion: on-behalf-of token flow
    example: OBO failing for guests
  - term: FIC
    expansion: federated identity credential
    example: add FIC for deploy workflow
  - term: SPN
    expansion: service principal
    example: delete old SPN
  - term: MSAL
    expansion: Microsoft Authentication Library
    example: MSAL cache cleared
  - term: JWT
    expansion: JSON Web Token
    example: JWT lifetime 15m
  - term: SSO
    expansion: single sign-on
    example: SSO live for support portal
  - term: aud
    expansion: audience claim of a JSON Web Token
    example: wrong aud in staging tokens
  # Compliance
  - term: PHI
    expansion: protected health information
    example: no PHI in test data
  - term: PII
    expansion: personally identifiable information
    example: mask PII in exports
  - term: BAA
    expansion: business associate agreement
    example: vendor BAA pending
  - term: DLP
    expansion: data loss prevention
    example: DLP rule updated
  - term: ZDR
    expansion: zero data retention
    example: ZDR confirmed for model endpoint
  - term: Purview
    expansion: Microsoft Purview governance
    example: Purview scan finished
  - term: UAL
    expansion: unified audit log
    example: search UAL for mailbox access
  # Fabric
  - term: Fabric
    expansion: Microsoft Fabric analytics platform
    example: Fabric capacity paused
  - term: OneLake
    expansion: the unified data lake of Microsoft Fabric
    example: copy invoices to OneLake
  - term: lakehouse
    expansion: lakehouse storage
    example: sales lakehouse compacted
  - term: RLS
    expansion: row-level security
    example: RLS by region enabled
  - term: CLS
    expansion: column-level security
    example: add CLS on salary
  - term: SCD2
    expansion: slowly changing dimension type 2
    example: product table now SCD2
