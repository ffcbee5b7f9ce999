domain: shipyard
description: The terms of one team, beside the built-in ones.
entries:
  - term: RC
    expansion: release candidate
    example: RC 2.3 deployed to staging
  - term: soak
    expansion: run under production load before release
    example: soak RC 2.3 overnight
    notes: At least eight hours.
