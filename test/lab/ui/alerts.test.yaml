# For `promtool test rules`. Time starts at 0.
rule_files: [../../../examples/prometheus/alerts.yaml]
tests:
  - name: a stall counts through a change of its reason, and a pause or a short stall does not
    interval: 1m
    input_series:
      - { series: 'lightfoot_pool_condition{job="c", pool="edge", condition="Stalled", reason="Held"}', values: 1x9 stale }
      - { series: 'lightfoot_pool_condition{job="c", pool="edge", condition="Stalled", reason="Halted"}', values: _x10 1x20 }
      - { series: 'lightfoot_pool_condition{job="c", pool="brief", condition="Stalled", reason="Held"}', values: 1x10 0x20 }
      - { series: 'lightfoot_pool_condition{job="c", pool="rest", condition="Stalled", reason="Paused"}', values: 1x1500 }
      - { series: 'lightfoot_pool_condition{job="c", pool="fine", condition="Updated", reason="Updated"}', values: 1x30 }
    alert_rule_test:
      - { eval_time: 14m, alertname: LightfootPoolStalled, exp_alerts: [] }
      - eval_time: 16m
        alertname: LightfootPoolStalled
        exp_alerts:
          - exp_labels: { job: c, pool: edge, severity: warning }
            exp_annotations:
              summary: Pool edge is stalled (Halted)
              description: "Nothing will move until something changes. See: lightfoot pool status edge"
      - { eval_time: 23h, alertname: LightfootPoolPaused, exp_alerts: [] }
      - eval_time: 24h1m
        alertname: LightfootPoolPaused
        exp_alerts:
          - exp_labels: { job: c, pool: rest, severity: info }
            exp_annotations:
              summary: Pool rest has been paused for a day, with machines still to update
              description: "A pause holds back renewed certificates too. To go on: lightfoot pool resume rest"

  - name: a pool is degraded until it is mended
    interval: 1m
    input_series:
      - { series: 'lightfoot_pool_condition{job="c", pool="edge", condition="Degraded", reason="Drifted"}', values: 1x9 stale }
      - { series: 'lightfoot_pool_condition{job="c", pool="edge", condition="Degraded", reason="AsExpected"}', values: _x10 0x5 }
    alert_rule_test:
      - { eval_time: 4m, alertname: LightfootPoolDegraded, exp_alerts: [] }
      - eval_time: 6m
        alertname: LightfootPoolDegraded
        exp_alerts:
          - exp_labels: { job: c, pool: edge, severity: warning }
            exp_annotations:
              summary: Pool edge is degraded (Drifted)
              description: "A machine has drifted or failed, or the modules do not render. See: lightfoot pool status edge"
      - { eval_time: 11m, alertname: LightfootPoolDegraded, exp_alerts: [] }

  - name: a change of leader is quiet, and the loss of the last is not
    interval: 1m
    input_series:
      - { series: 'lightfoot_leader{job="c", instance="a"}', values: 1x4 stale }
      - { series: 'lightfoot_leader{job="c", instance="b"}', values: 0x5 1x13 stale }
    alert_rule_test:
      - { eval_time: 15m, alertname: LightfootNoController, exp_alerts: [] }
      - eval_time: 30m
        alertname: LightfootNoController
        exp_alerts:
          - exp_labels: { job: c, severity: critical }
            exp_annotations:
              summary: No Lightfoot controller is leading
              description: No pool rolls and no Certificate is renewed, and their alerts cannot fire.

  - name: a machine's modules
    interval: 1m
    input_series:
      - { series: 'lightfoot_module_state{instance="a", module="logs", state="AwaitingApproval"}', values: 1x20 }
      - { series: 'lightfoot_module_state{instance="a", module="logs", state="Failed"}', values: 0x20 }
      - { series: 'lightfoot_module_state{instance="a", module="web", state="Drifted"}', values: 1x20 }
      - { series: 'lightfoot_module_state{instance="a", module="base", state="Ready"}', values: 1x20 }
    alert_rule_test:
      - eval_time: 16m
        alertname: LightfootModuleStalled
        exp_alerts:
          - exp_labels: { instance: a, module: logs, state: AwaitingApproval, severity: warning }
            exp_annotations:
              summary: Module logs is AwaitingApproval on a
              description: "It waits for a person. See, on that machine: lightfoot status"
      - eval_time: 6m
        alertname: LightfootModuleDegraded
        exp_alerts:
          - exp_labels: { instance: a, module: web, state: Drifted, severity: warning }
            exp_annotations:
              summary: Module web is Drifted on a
              description: "See, on that machine: lightfoot status"
      - { eval_time: 16m, alertname: LightfootNoController, exp_alerts: [] }

  - name: a certificate that is not renewed, and a short-lived one that is
    interval: 1m
    input_series:
      - { series: 'lightfoot_certificate_renewal_timestamp_seconds{name="late"}', values: 0x130 }
      - { series: 'lightfoot_certificate_expiry_timestamp_seconds{name="late"}', values: 871200x130 }
      - { series: 'lightfoot_certificate_renewal_timestamp_seconds{name="over"}', values: 0x30 stale }
      - { series: 'lightfoot_certificate_expiry_timestamp_seconds{name="over"}', values: 600x30 stale }
      - { series: 'lightfoot_certificate_renewal_timestamp_seconds{name="short"}', values: 3600x61 7400x70 }
      - { series: 'lightfoot_certificate_expiry_timestamp_seconds{name="short"}', values: 5400x61 9200x70 }
    alert_rule_test:
      - eval_time: 20m
        alertname: LightfootCertificateExpiring
        exp_alerts:
          - exp_labels: { name: over, severity: critical }
            exp_annotations:
              summary: Certificate over was not renewed, and has expired
              description: &see "See lightfoot status on its machine, or kubectl describe for a Certificate."
      - eval_time: 2h
        alertname: LightfootCertificateExpiring
        exp_alerts:
          - exp_labels: { name: late, severity: warning }
            exp_annotations:
              summary: Certificate late was not renewed, and expires in 10d 0h 0m 0s
              description: *see

  - name: a pool that holds a certificate back
    interval: 1m
    input_series:
      - { series: 'lightfoot_pool_certificate_renewal_timestamp_seconds{pool="edge"}', values: 0x500 }
      - { series: 'lightfoot_pool_certificate_expiry_timestamp_seconds{pool="edge"}', values: 284400x500 }
      - { series: 'lightfoot_pool_certificate_renewal_timestamp_seconds{pool="fine"}', values: 86400x500 }
      - { series: 'lightfoot_pool_certificate_expiry_timestamp_seconds{pool="fine"}', values: 129600x500 }
    alert_rule_test:
      - { eval_time: 5h, alertname: LightfootPoolCertificateExpiring, exp_alerts: [] }
      - eval_time: 8h
        alertname: LightfootPoolCertificateExpiring
        exp_alerts:
          - exp_labels: { pool: edge, severity: warning }
            exp_annotations: &held-back
              summary: A certificate in pool edge was not replaced, and expires in 2d 23h 0m 0s
              description: "A renewal reaches machines by a rollout. See: lightfoot pool status edge"
          - exp_labels: { pool: edge, severity: critical }
            exp_annotations: *held-back
