domain: programming
description: Code review and the making of software.
entries:
  - term: MR
    expansion: merge request
    example: MR 88 approved
    notes: GitLab's word for what core calls PR.
  - term: CR
    expansion: code review
    example: CR done; 3 comments
    notes: Not a change request.
  - term: IaC
    expansion: infrastructure as code
    example: IaC plan clean
  - term: code-complete
    expansion: fully written, not yet tested
    example: T-60 code-complete
  - term: feature-flag
    expansion: feature flag
    example: remove feature-flag new_cart
  - term: dead-letter
    expansion: dead letter queue, or a message in it
    example: dead-letter count 12
  - term: fast-follow
    expansion: fix that comes soon after a release
    example: "fast-follow: empty cart text"
