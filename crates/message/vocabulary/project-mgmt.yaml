domain: project-mgmt
description: Roles, service levels and incidents.
entries:
  - term: EM
    expansion: engineering manager
    example: "EM: approve on-call swap"
  - term: TPM
    expansion: technical program manager
    example: TPM owns launch list
    notes: Not tokens per minute.
  - term: SRE
    expansion: site reliability engineer
    example: SRE paged 02:10
  - term: SLA
    expansion: service level agreement
    example: SLA met in March
  - term: SLO
    expansion: service level objective
    example: latency SLO missed
  - term: SLI
    expansion: service level indicator
    example: add SLI for queue age
  - term: MTTR
    expansion: mean time to recovery
    example: MTTR 42m
  - term: RCA
    expansion: root cause analysis
    example: INC-9 RCA ready
