groups:
  - name: reviewrun
    rules:
      - alert: ReviewrunCleanupStuck
        expr: sum(reviewrun_troubled_runs{condition="CleanedUp", reason!="CleaningUp"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A sandbox is not going away. Its run's CleanedUp condition names what holds it.
      - alert: ReviewrunAccessDenied
        expr: sum(reviewrun_troubled_runs{condition="Authorized"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The operator lacks a right, so no review starts. Run reviewrun doctor.
      - alert: ReviewrunIsolationUnproven
        expr: sum(increase(reviewrun_inconclusive_total{reason=~"NetworkPolicyNotEnforced|CanaryDown"}[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: A sandbox did not see its NetworkPolicy enforced, so its code was not run. Run reviewrun doctor.
      - alert: ReviewrunPublishingBehind
        expr: sum(reviewrun_troubled_runs{condition="Published"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A verdict has not reached its forge. Its run's Published condition says why.
