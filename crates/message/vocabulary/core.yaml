domain: core
description: States, actions, severities and abbreviations that every agent loads.
entries:
  # States
  - term: done
    expansion: done, with nothing left to do
    example: T-41 done; docs updated
  - term: complete
    expansion: complete
    example: backfill complete
  - term: finished
    expansion: finished
    example: load test finished; report attached
  - term: shipped
    expansion: shipped to production
    example: search filters shipped
  - term: deployed
    expansion: deployed
    example: mailer 2.3 deployed
  - term: merged
    expansion: merged into its target branch
    example: fix/retry-cap merged
  - term: released
    expansion: released
    example: sdk 4.1 released
  - term: passed
    expansion: passed
    example: smoke test passed
  - term: passing
    expansion: passing
    example: nightly suite passing again
  - term: ok
    expansion: ok
    example: lint ok; types ok
  - term: green
    expansion: passing
    example: pipeline green
  - term: healthy
    expansion: healthy
    example: 3/3 replicas healthy
  - term: working
    expansion: working as it should
    example: webhook retries working
  - term: ready
    expansion: ready for the next step
    example: T-44 ready; review?
  - term: pending
    expansion: pending
    example: schema change pending
  - term: waiting
    expansion: waiting for something else
    example: T-45 waiting on vendor key
  - term: queued
    expansion: queued
    example: reindex queued
  - term: started
    expansion: started
    example: T-46 started
  - term: active
    expansion: in progress
    example: migration active
  - term: paused
    expansion: paused
    example: rollout paused -- error rate up
  - term: stalled
    expansion: stalled, with no progress
    example: import stalled at row 9000
  - term: deferred
    expansion: deferred until later
    example: dark mode deferred -- no design
  - term: blocked
    expansion: blocked by something else
    example: "T-47 blocked: no staging account"
  - term: failed
    expansion: failed
    example: restore drill failed
  - term: failing
    expansion: failing
    example: checkout e2e failing
  - term: broken
    expansion: broken
    example: login link broken
  - term: red
    expansion: failing
    example: nightly red -- disk full
  - term: yellow
    expansion: in a warning state
    example: cluster yellow -- 1 replica lost
  - term: PARTIAL
    expansion: partly complete
    example: T-48 PARTIAL -- 2/5 endpoints moved
  - term: WITHDRAWN
    expansion: withdrawn or cancelled
    example: proposal P-3 WITHDRAWN
  - term: superseded
    expansion: replaced by a newer one
    example: plan v1 superseded
  # Actions
  - term: merge
    expansion: merge a branch
    example: merge fix/retry-cap
  - term: ship
    expansion: ship to production
    example: ship 2.3 today
  - term: deploy
    expansion: deploy
    example: deploy mailer to staging
  - term: release
    expansion: release
    example: release sdk 4.2
  - term: push
    expansion: push commits
    example: push tag v2.3
  - term: pull
    expansion: pull the latest commits
    example: pull before next run
  - term: revert
    expansion: revert a commit
    example: revert 4c1e9aa
  - term: rollback
    expansion: roll back a deployment
    example: rollback mailer -- bounces doubled
  - term: review
    expansion: review
    example: review T-44
  - term: approve
    expansion: approve
    example: approve budget B-2
  - term: reject
    expansion: reject
    example: reject T-50 -- no tests
  - term: sign-off
    expansion: formal sign-off
    example: T-44 sign-off?
  - term: block
    expansion: mark as blocked
    example: block T-51 -- license unclear
  - term: unblock
    expansion: unblock
    example: unblock T-47 -- account created
  - term: defer
    expansion: defer until later
    example: defer T-52
  - term: escalate
    expansion: escalate to a higher authority
    example: escalate INC-9 -- no owner
  - term: assign
    expansion: assign work
    example: assign T-53 to reviewer
  - term: claim
    expansion: take on a task
    example: claim T-54
  - term: test
    expansion: run tests
    example: test refund flow
  - term: verify
    expansion: verify
    example: verify backup restores
  - term: validate
    expansion: validate
    example: validate feed against schema
  - term: implement
    expansion: implement
    example: implement T-55 paging
  - term: fix
    expansion: fix
    example: fix off-by-one in pager.rs
  - term: patch
    expansion: patch
    example: patch base image
  - term: refactor
    expansion: refactor
    example: refactor billing client
  - term: document
    expansion: document
    example: document rate limits
  - term: add
    expansion: add
    example: add index on orders.created_at
  - term: remove
    expansion: remove
    example: remove legacy SMTP pool
  - term: modify
    expansion: modify
    example: modify timeout 5s -> 8s
  # Coordination
  - term: ack
    expansion: acknowledged
    example: ack T-41
  - term: endorse
    expansion: approve, perhaps with conditions
    example: endorse plan P-4 -- if load test passes
  - term: supersede
    expansion: replace with a newer one
    example: supersede note n-17
  - term: heads-up
    expansion: notice, with no action needed
    example: "heads-up: staging resets tonight"
  - term: gate
    expansion: check that must pass first
    example: coverage gate failed
  - term: spike
    expansion: timeboxed investigation
    example: queue spike done -- 2 days
  - term: hotfix
    expansion: urgent fix in production
    example: hotfix 2.3.1 deployed
  # Severities
  - term: crit
    expansion: critical
    example: "crit: payments down"
  - term: high
    expansion: high severity
    example: "high: tokens in access log"
  - term: med
    expansion: medium severity
    example: "med: slow export"
  - term: low
    expansion: low severity
    example: "low: typo in footer"
  - term: info
    expansion: for information
    example: "info: certificate renews Friday"
  # Abbreviations
  - term: PR
    expansion: pull request
    example: PR 212 merged
  - term: AC
    expansion: acceptance criteria
    example: AC 4/4 met
  - term: CI
    expansion: continuous integration
    example: CI red -- cache miss
  - term: CD
    expansion: continuous delivery
    example: CD paused for freeze
  - term: DQ
    expansion: data quality
    example: DQ checks 18/18
  - term: PM
    expansion: project manager
    example: "PM: pick date for launch"
  - term: QA
    expansion: quality assurance
    example: QA done; 2 bugs open
  - term: DEV
    expansion: developer
    example: "DEV: rebase T-44"
  - term: SEC
    expansion: security
    example: "SEC: review upload handler"
  - term: DEVOPS
    expansion: devops
    example: "DEVOPS: rotate staging keys"
  - term: ARCH
    expansion: architect
    example: "ARCH: approve queue design"
  - term: PMO
    expansion: program management office
    example: PMO report due Monday
  - term: API
    expansion: application programming interface
    example: billing API down
  - term: SDK
    expansion: software development kit
    example: mobile SDK updated
  - term: CLI
    expansion: command line interface
    example: CLI flags frozen
