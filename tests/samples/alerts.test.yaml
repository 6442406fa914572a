rule_files: [../../config/monitoring/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'reviewrun_troubled_runs{condition="CleanedUp", reason="CleaningUp"}', values: 3x40}
      - {series: 'reviewrun_troubled_runs{condition="CleanedUp", reason="SandboxStuck"}', values: 0x20 1x20}
      - {series: 'reviewrun_troubled_runs{condition="Authorized", reason="AccessDenied"}', values: 0x20 1x20}
      - {series: 'reviewrun_troubled_runs{condition="Published", reason="RateLimited"}', values: 0x20 1x20}
      - {series: 'reviewrun_inconclusive_total{reason="NetworkPolicyNotEnforced"}', values: 0x30 1x10}
    promql_expr_test:
      - expr: count(ALERTS)
        eval_time: 19m
        exp_samples: []
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples: [{labels: "{}", value: 4}]
