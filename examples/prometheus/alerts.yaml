# Prometheus alert rules for Lightfoot's controller and agents. List this file under rule_files.
# The pools' rules leave the reason out of an alert's labels: it changes while a pool stays stuck, and would reset `for`.
groups:
  - name: lightfoot-pools
    rules:
      - alert: LightfootPoolStalled
        expr: max by (job, pool) (lightfoot_pool_condition{condition="Stalled", reason!="Paused"}) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: >-
            Pool {{ $labels.pool }} is stalled
            {{- range printf "lightfoot_pool_condition{condition='Stalled', job=%q, pool=%q} == 1" $labels.job $labels.pool | query }}
            ({{ .Labels.reason }}){{ end }}
          description: "Nothing will move until something changes. See: lightfoot pool status {{ $labels.pool }}"
      - alert: LightfootPoolPaused
        expr: max by (job, pool) (lightfoot_pool_condition{condition="Stalled", reason="Paused"}) == 1
        for: 1d
        labels: { severity: info }
        annotations:
          summary: Pool {{ $labels.pool }} has been paused for a day, with machines still to update
          description: "A pause holds back renewed certificates too. To go on: lightfoot pool resume {{ $labels.pool }}"
      - alert: LightfootPoolDegraded
        expr: max by (job, pool) (lightfoot_pool_condition{condition="Degraded"}) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: >-
            Pool {{ $labels.pool }} is degraded
            {{- range printf "lightfoot_pool_condition{condition='Degraded', job=%q, pool=%q} == 1" $labels.job $labels.pool | query }}
            ({{ .Labels.reason }}){{ end }}
          description: "A machine has drifted or failed, or the modules do not render. See: lightfoot pool status {{ $labels.pool }}"
      # Only the leader exports pools and Certificates, so without one their alerts would end in silence.
      - alert: LightfootNoController
        expr: max by (job) (max_over_time(lightfoot_leader[1d])) unless max by (job) (lightfoot_leader) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No Lightfoot controller is leading
          description: No pool rolls and no Certificate is renewed, and their alerts cannot fire.

  # From the agents. In a fleet, the pools' rules tell of the same troubles once, and this group can go.
  - name: lightfoot-machines
    rules:
      - alert: LightfootModuleStalled
        expr: lightfoot_module_state{state=~"Held|Blocked|AwaitingApproval"} == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Module {{ $labels.module }} is {{ $labels.state }} on {{ $labels.instance }}
          description: "It waits for a person. See, on that machine: lightfoot status"
      - alert: LightfootModuleDegraded
        expr: lightfoot_module_state{state=~"Drifted|Failed"} == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Module {{ $labels.module }} is {{ $labels.state }} on {{ $labels.instance }}
          description: "See, on that machine: lightfoot status"

  # Only a certificate that is past its renewal counts as expiring, so a short-lived one is quiet while it is renewed.
  - name: lightfoot-certificates
    rules:
      - alert: LightfootCertificateExpiring
        expr: lightfoot_certificate_expiry_timestamp_seconds - time() and lightfoot_certificate_renewal_timestamp_seconds < time()
        for: 1h
        labels: { severity: warning }
        annotations: &certificate
          summary: >-
            Certificate {{ $labels.name }} was not renewed, and
            {{ if gt $value 0.0 }}expires in {{ humanizeDuration $value }}{{ else }}has expired{{ end }}
          description: "See lightfoot status on its machine, or kubectl describe for a Certificate."
      - alert: LightfootCertificateExpiring
        expr: lightfoot_certificate_expiry_timestamp_seconds - time() < 3 * 86400 and lightfoot_certificate_renewal_timestamp_seconds < time()
        for: 10m
        labels: { severity: critical }
        annotations: *certificate
      - alert: LightfootPoolCertificateExpiring
        expr: lightfoot_pool_certificate_expiry_timestamp_seconds - time() and lightfoot_pool_certificate_renewal_timestamp_seconds < time()
        for: 6h
        labels: { severity: warning }
        annotations: &pool-certificate
          summary: >-
            A certificate in pool {{ $labels.pool }} was not replaced, and
            {{ if gt $value 0.0 }}expires in {{ humanizeDuration $value }}{{ else }}has expired{{ end }}
          description: "A renewal reaches machines by a rollout. See: lightfoot pool status {{ $labels.pool }}"
      - alert: LightfootPoolCertificateExpiring
        expr: lightfoot_pool_certificate_expiry_timestamp_seconds - time() < 3 * 86400 and lightfoot_pool_certificate_renewal_timestamp_seconds < time()
        for: 10m
        labels: { severity: critical }
        annotations: *pool-certificate
